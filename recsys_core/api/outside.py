"""Runs of recommenders that were trained elsewhere: `wrap` takes a function, and `adopt` takes finished lists."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from recsys_core import paths
from recsys_core.api.public import Run
from recsys_core.api.training import Data, PathLike
from recsys_core.data.options import DataOptions
from recsys_core.evaluation.protocol import Ranks, rank_all_held_out
from recsys_core.ingest.adopted import fit_lists, read_rankings
from recsys_core.models import registry
from recsys_core.models.base.contract import Model
from recsys_core.models.outside.adopted import Adopted
from recsys_core.models.outside.wrapped import Score, wrapping
from recsys_core.progress import print_warnings
from recsys_core.store import library, weights
from recsys_core.store.files import refuse_existing
from recsys_core.store.record import is_run, read_record
from recsys_core.store.runs import StoredRun, new_run, write_ranks
from recsys_core.training.fitting import refuse_unjudgeable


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
        _store(folder, model, judged, name=model.title, warnings=[model.no_evidence] * (not model.kinds))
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
    folder = library.own_runs() / library.new_key(name) if out is None else paths.usable(out)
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
