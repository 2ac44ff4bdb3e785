"""Making sure that `--resume` goes on with the job that was asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.models.registry import model_named
from recsys_core.store.runs import StoredRun

_WAY_OUT = "Resume it as it was started, or choose another {out}."


def check_same_job(
    run: StoredRun, model: str, data: Dataset, settings: Mapping[str, Any] | None, preset: str | None, seed: int | None
) -> None:
    """What is left out is taken from the run; what is given must match it."""
    record = run.record
    config = run.model_type.config_type
    differences = {
        "model": model_named(model).name != record.model,
        "data or split": data.fingerprint != record.fingerprint,
        "seed": seed not in (None, record.seed),
    }
    if not differences["model"]:
        asked = config.checked({**dict(run.config), **config.preset(preset), **(settings or {})})
        differences |= {name: value != getattr(run.config, name) for name, value in asked}
    if differing := [name for name, differs in differences.items() if differs]:
        raise HeedError(f"{run.folder} was started with another {', '.join(differing)}.", _WAY_OUT)
    check_same_contents(run.folder, run.data, data)


def check_same_contents(folder: Path, started: Dataset, given: Dataset) -> None:
    """A job goes on with its own copy of the data, so a change to any table would otherwise be ignored."""
    if changed := [name for name, digest in started.digests.items() if digest != given.digests[name]]:
        raise HeedError(f"{folder} was started with other {', '.join(changed)} than this data has.", _WAY_OUT)
