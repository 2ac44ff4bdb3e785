"""A run that is made from another with no training: it has other rules, or more items."""

import os
import shutil
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.rules import Rules
from recsys_core.models.base.contract import Model
from recsys_core.store import weights
from recsys_core.store.datasets import write_dataset
from recsys_core.store.files import atomically, refuse_existing
from recsys_core.store.record import FORMAT, write_record
from recsys_core.store.runs import (
    ADDED,
    AUDIT,
    DATA,
    EPOCHS,
    SNAPSHOTS,
    UNTRAINED,
    StoredRun,
    ranks_file,
    write_evaluation,
)

UNJUDGED = "This run has learned from every event, so its figures are from before its rules or its items changed."


def write_steered(run: StoredRun, folder: Path, rules: Rules, **facts: Any) -> None:
    """It shares its weights and its data with the run that it came from. `facts` join its record."""
    refuse_existing(folder)
    with atomically(folder.resolve()) as draft:
        shutil.copytree(run.folder / DATA, draft / DATA, copy_function=_share)
        _share_all([run.folder / weights.FILE, run.folder / AUDIT], draft)
        _finish(run, draft, run.model, facts | {"rules": rules})


def write_grown(
    run: StoredRun, folder: Path, data: Dataset, model: Model[Any], added: pd.DataFrame, **facts: Any
) -> None:
    """`model` has the items of `data`, and `added` tells of those that are new or changed."""
    with atomically(folder.resolve()) as draft:
        draft.mkdir()
        write_dataset(data, draft / DATA)
        weights.write_weights(draft, model.state_dict(), model.vocabularies, undivided=model.data is not data)
        added.to_parquet(draft / ADDED, index=False)
        _finish(run, draft, model, facts | {"fingerprint": data.fingerprint})


def _finish(run: StoredRun, draft: Path, model: Model[Any], changes: dict[str, Any]) -> None:
    record = run.record.model_copy(update={"note": "", "created": datetime.now(UTC), **changes})
    _share_all([run.folder / EPOCHS, run.folder / SNAPSHOTS], draft)
    if run.model.data is run.data:
        _share_all([ranks_file(run.folder, UNTRAINED)], draft)
        judged = {"format": FORMAT, "valid": write_evaluation(draft, model, record.rules)}
    else:
        _share_all(run.folder.glob("evaluation-*.json"), draft)
        judged = {"warnings": list(dict.fromkeys([*record.warnings, UNJUDGED]))}
    write_record(draft, record.model_copy(update=judged))


def _share_all(paths: Iterable[Path], draft: Path) -> None:
    for path in filter(Path.exists, paths):
        _share(path, draft / path.name)


def _share(source: str | Path, target: str | Path) -> None:
    """Heed replaces a file and never writes into one, so a hard link is as safe as a copy."""
    try:
        os.link(source, target)
    except OSError:  # another disk, or one that has no links
        shutil.copyfile(source, target)
