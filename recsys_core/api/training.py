"""Making a run, by training it or from a recommender that was trained elsewhere, and opening one."""

import hashlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from recsys_core import paths
from recsys_core.api.run import PathLike, Run, folder_for
from recsys_core.data.dataset import Dataset
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.evaluation.protocol import Ranks, rank_all_held_out
from recsys_core.ingest.adopted import fit_lists, read_rankings
from recsys_core.ingest.newer import load_newer, refuse_forgetting
from recsys_core.models import registry
from recsys_core.models.base.config import spelled
from recsys_core.models.base.contract import Model
from recsys_core.models.counted.settings import without_counts
from recsys_core.models.outside.adopted import Adopted
from recsys_core.models.outside.wrapped import Score, wrapping
from recsys_core.models.registry import trainable_models
from recsys_core.progress import print_line, print_warnings, progress_bar
from recsys_core.rank.steering import steering_for
from recsys_core.store import library, weights
from recsys_core.store.files import refuse_existing
from recsys_core.store.record import is_run, read_record
from recsys_core.store.runs import StoredRun, new_run, refuse_taken, write_ranks
from recsys_core.training.devices import pick_device
from recsys_core.training.fitting import check_same_job, create_run, fit_run, refuse_unjudgeable

Data: TypeAlias = Dataset | pd.DataFrame | PathLike


def load_run(path: PathLike, *, device: str = "cpu", as_judged: bool = False) -> Run:
    """Open a run's folder. "sample-trio", "sample-gate" and the like name the built-in runs.

    Its lists and receipts read all that is known of a user. `as_judged` hides the test period, as the metrics do.
    """
    return Run(StoredRun(library.folder_named(path), pick_device(device)), as_judged)


def train(
    model: str,
    data: Data,
    out: PathLike | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    preset: str | None = None,
    seed: int | None = None,
    device: str = "auto",
    resume: bool = False,
    progress: bool = True,
) -> Run:
    """Train a model into the new folder `out`, or else into the app's own list of runs.

    `data` is a dataset, anything that `load_data` takes, or another run's folder, for its data as it was split.
    The seed is 0 unless given. With `resume`, a run already at `out` goes on from its last epoch.
    """
    folder = folder_for(out, model)
    resuming = resume and is_run(folder)
    pick_device(device)
    if not resuming:
        refuse_taken(folder)
    dataset = library.dataset_at(data)
    if resuming:
        check_same_job(StoredRun(folder), model, dataset, settings, preset, seed)
    else:
        create_run(folder, model, dataset, settings, preset=preset, seed=seed or 0, device=device)
    with progress_bar(f"Training {model}", progress, StoredRun(folder).record.warnings) as show:
        fit_run(
            folder,
            device,
            lambda row, most: show(row["epoch"], most, _summary(row)),
            partial(print_line, shown=progress),
        )
    return load_run(folder)


def _summary(row: Mapping[str, Any]) -> str:
    step = f"solution {row['epoch']}" if row["loss"] is None else f"epoch {row['epoch']}, loss {row['loss']:.4g}"
    valid = f", valid NDCG@10 {row['ndcg@10']:.4f}" if "ndcg@10" in row else ", on every event"
    return step + valid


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
    stored = old.stored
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


def wrap(score: Score, data: Data, name: str | None = None, out: PathLike | None = None) -> Run:
    """Judge a scoring function, and make it a run in the new folder `out`, or else in the app's own list.

    `score(users, histories)` takes a list of user ids, with None for a new user, and a list of item ids for each,
    oldest first. It returns an array with one row for each of them, and one column for each of `data.item_ids`.
    The function itself is not stored. Wrapping it again, in any process, finds the same run.
    """
    dataset = library.dataset_at(data)
    refuse_unjudgeable(dataset)
    model = wrapping(score, dataset, name or getattr(score, "__name__", type(score).__name__))
    judged = rank_all_held_out(model)
    key = type(model).name = library.new_key(model.title, _signature(model, judged))
    folder = library.own_runs() / key if out is None else paths.usable(out)
    registry.TRAINED_ELSEWHERE[key] = type(model)
    registry.ORIGINS[key] = registry.origin_now() or registry.Origin(plugin=f"a call of wrap, as “{model.title}”")
    if not (is_run(folder) and read_record(folder).model == key):
        _store(folder, model, judged, name=model.title, warnings=[] if model.kinds else [model.no_evidence])
    return _opened(folder)


def adopt(lists: Any, data: Data, out: PathLike | None = None, *, name: str | None = None, **options: Any) -> Run:
    """Judge another system's lists, as a run in `out`, or else in the app's own list.

    `lists` is files, a DataFrame, a dict or Series from users to their items, or rows of (user, item, score).
    The options say how to read them, as for `load_data`: `header`, `encoding`, `columns` and `keep`.
    """
    if out is not None:
        refuse_existing(paths.usable(out))
    dataset = library.dataset_at(data)
    refuse_unjudgeable(dataset)
    rankings = read_rankings(lists, DataOptions.of(**options), dataset.report.columns.get("interactions", {}))
    found = fit_lists(rankings, dataset)
    model = Adopted.of(dataset, *(found.entries[column].to_numpy() for column in ("user", "item", "score")))
    name = name or (Adopted.title if out is None else Path(out).resolve().name)
    folder = folder_for(out, name)
    facts = {"message": rankings.ranked_by, "warnings": found.warnings, "counts": found.counts}
    _store(folder, model, rank_all_held_out(model), name=name, **facts)
    return _opened(folder)


def _signature(model: Model[Any], judged: list[Ranks]) -> str:
    """Tells a function from one that ranks otherwise, or on another scale, but not from itself rounded otherwise."""
    data = model.data
    scale = model.scorer(data.known).scores(judged[0].users[:1]).nan_to_num(neginf=0).abs().max()
    digest = hashlib.sha256(f"{model.title} {data.digest} {scale:.3g}".encode())
    for ranks in judged:
        digest.update(ranks.events.to_numpy(np.int64).tobytes() + np.array(ranks.coverage).tobytes())
    return digest.hexdigest()[:10]


def _store(folder: Path, model: Model[Any], judged: list[Ranks], **facts: Any) -> None:
    refuse_existing(folder)
    facts["valid"] = next((ranks.means([10]) for ranks in judged if ranks.on == "valid"), {})
    with new_run(
        folder, type(model), model.config, model.data, seed=0, device="cpu", status="finished", **facts
    ) as run:
        weights.write_weights(run, model.state_dict(), {}, undivided=False)
        for ranks in judged:
            write_ranks(run, ranks)


def _opened(folder: Path) -> Run:
    run = Run(StoredRun(folder))
    _ = run.settings  # which ties it to its function now, whatever is wrapped later
    print_warnings(run.warnings)
    return run
