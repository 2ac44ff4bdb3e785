"""A run with other rules, which shares its weights and its data with the run that it came from."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from recsys_core.data.rules import Rules
from recsys_core.store import weights
from recsys_core.store.files import atomically, refuse_existing
from recsys_core.store.record import FORMAT, write_record
from recsys_core.store.runs import AUDIT, DATA, EPOCHS, SNAPSHOTS, UNTRAINED, StoredRun, ranks_file, write_evaluation

UNJUDGED = "This run has learned from every event, so its figures are from before these rules were set."


def write_steered(run: StoredRun, folder: Path, rules: Rules, name: str, origin: str) -> None:
    refuse_existing(folder)
    record, can_judge = run.record, run.model.data is run.data
    figures = [ranks_file(run.folder, UNTRAINED)] if can_judge else run.folder.glob("evaluation-*.json")
    with atomically(folder.resolve()) as draft:
        shutil.copytree(run.folder / DATA, draft / DATA, copy_function=_share)
        for path in (*(run.folder / file for file in (weights.FILE, EPOCHS, SNAPSHOTS, AUDIT)), *figures):
            if path.exists():
                _share(path, draft / path.name)
        changes = {"name": name, "note": "", "rules": rules, "created": datetime.now(UTC), "started_from": origin}
        if can_judge:
            changes |= {"format": FORMAT, "valid": write_evaluation(draft, run.model, rules)}
        elif UNJUDGED not in record.warnings:
            changes["warnings"] = [*record.warnings, UNJUDGED]
        write_record(draft, record.model_copy(update=changes))


def _share(source: str | Path, target: str | Path) -> None:
    """Heed replaces a file and never writes into one, so a hard link is as safe as a copy."""
    try:
        os.link(source, target)
    except OSError:  # another disk, or one that has no links
        shutil.copyfile(source, target)
