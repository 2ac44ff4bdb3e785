"""Next month: the same run on newer data, and what changed between two runs."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from recsys_core.api.public import Run
from recsys_core.api.run import BaseRun
from recsys_core.api.training import train
from recsys_core.errors import HeedError
from recsys_core.ingest.newer import load_newer, refuse_forgetting
from recsys_core.insight.diff import Diff, diff_lists
from recsys_core.models.base.config import spelled
from recsys_core.models.counted.settings import without_counts
from recsys_core.models.registry import trainable_models
from recsys_core.progress import print_warnings
from recsys_core.rank.steering import steering_for
from recsys_core.store import library
from recsys_core.store.files import refuse_existing
from recsys_core.training.devices import pick_device
from recsys_core.training.fitting import create_run


def update(
    old: Run,
    data: str,
    out: Path,
    options: Mapping[str, Any],
    device: str = "auto",
    *,
    append: bool = False,
    forget: bool = False,
    hold_out: bool = False,
) -> Run:
    """Train afresh with the run's settings and seed, on data read as its own was but for these `options`.

    The new run is judged and then, unless `hold_out`, trained again on every event.
    """
    stored = old._stored
    if old.model not in trainable_models():
        raise HeedError(
            f"“{old.name}” was trained outside Heed, so Heed cannot train it again. Adopt or wrap the new one."
        )
    pick_device(device)
    refuse_existing(out)
    if not library.is_stored(data):
        dataset = load_newer(old.data, data, options, append)
    elif append:
        raise HeedError(f"{data} is read and split already.", "Give {append} a file of the newer events.")
    else:
        dataset = library.dataset_at(data, **options)
    if not (append or forget):
        refuse_forgetting(old.data, dataset)
    print_warnings(dataset.report.warnings)
    if dataset.digest == old.data.digest:
        print_warnings(["This is the very data that the run was trained on."])
    steering_for(dataset, stored.record.rules)
    settings = without_counts(old.model, old.settings)
    if dropped := spelled({name: value for name, value in old.settings.items() if name not in settings}):
        print_warnings([f"The new run has no counted parts, so these settings are dropped: {', '.join(dropped)}."])
    facts: dict[str, Any] = {"started_from": library.key_of(stored), "rules": stored.record.rules}
    create_run(
        out, old.model, dataset, settings, seed=stored.record.seed, device=device, learns_all=not hold_out, **facts
    )
    return train(old.model, dataset, out, device=device, resume=True)


def diff(old: BaseRun, new: BaseRun, k: int = 10) -> Diff:
    """How every user's top k changed. Users and items are matched by id, so the runs need no shared data or split."""
    if not (isinstance(old, BaseRun) and isinstance(new, BaseRun)):
        raise HeedError("diff takes two runs. Open each with load_run.")
    return diff_lists(old._lister, new._lister, k)


remembered_diff = lru_cache(maxsize=2)(diff)  # for the pages, whose runs are opened anew when their weights change
