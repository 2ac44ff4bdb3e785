"""What trials show: a sweep's tables and its winner, and what all the trainings on a dataset say of each setting."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel, TypeAdapter

from recsys_core.models.counted.settings import as_stored
from recsys_core.models.registry import ModelType
from recsys_core.paths import SAMPLE_RUNS
from recsys_core.store.record import Record
from recsys_core.store.sweeps import Plan, Settings, StoredSweep, Trial
from recsys_core.training.loop import WATCHED

SAMPLE_TRIALS = SAMPLE_RUNS.with_name("trials.json")
_FEWEST_SCATTERED = 5


def trials_table(plan: Plan, trials: Sequence[Trial]) -> pd.DataFrame:
    """One row for each trial of a search. A pruned one has its best NDCG@10 so far, and a failed one has none."""
    rows = [
        {
            "trial": trial.number,
            "status": trial.status,
            WATCHED: max(trial.curve) if trial.status == "pruned" else trial.valid.get(WATCHED),
            **{name: (plan.base | trial.changes)[name] for name in plan.searched},
            "seed": trial.seed,
            "epochs_run": len(trial.curve),
            "seconds": trial.seconds,
            "message": trial.message,
        }
        for trial in trials
    ]
    return pd.DataFrame(rows)


def variants_table(plan: Plan, trials: Sequence[Trial]) -> pd.DataFrame:
    """For each variant with a finished trial: the `mean`, `low` and `high` over its `seeds`, and its first `trial`."""
    rows = []
    for label, changes in plan.variants.items():
        if done := [trial for trial in trials if trial.label == label and trial.status == "finished"]:
            scores = pd.Series([trial.valid[WATCHED] for trial in done])
            spread = {"mean": scores.mean(), "low": scores.min(), "high": scores.max(), "seeds": len(done)}
            rows.append({"variant": label, **(changes if plan.vary else {}), **spread, "trial": done[0].number})
    return pd.DataFrame(rows)


def winner(plan: Plan, trials: Sequence[Trial]) -> Trial | None:
    """The best finished trial. Where there are seeds, the first of the variant with the best mean: not the luckiest."""
    finished = [trial for trial in trials if trial.status == "finished"]
    if plan.is_search or not finished:
        return max(finished, key=lambda trial: trial.valid[WATCHED], default=None)
    variants = variants_table(plan, trials)
    return next(trial for trial in finished if trial.number == variants["trial"][variants["mean"].idxmax()])


class Tried(NamedTuple):
    settings: Settings
    seed: int
    ndcg: float  # at 10, on validation


class Study(BaseModel):
    """Trials that ship with the sample. A sweep's folder would bring a copy of the data."""

    model: str
    fingerprint: str
    base: Settings
    trials: list[Trial]


STUDIES = TypeAdapter(list[Study])


class Response(NamedTuple):
    points: pd.DataFrame  # `value`, and the mean `ndcg` at it
    others: Settings | None  # the other settings that were not as asked. None if they varied from point to point


def tried_on(
    fingerprint: str, model_type: ModelType, records: Iterable[Record], sweeps: Iterable[StoredSweep]
) -> list[Tried]:
    """Only what finished counts. A trial that was opened as a run counts once."""
    model = model_type.name
    found = [
        Tried(record.config, record.seed, record.valid[WATCHED])
        for record in records
        if (record.fingerprint, record.model, record.status) == (fingerprint, model, "finished") and record.valid
    ]
    studies = [one for one in _shipped() if (one.fingerprint, one.model) == (fingerprint, model)]
    for sweep in (one for one in sweeps if (one.record.fingerprint, one.plan.model) == (fingerprint, model)):
        studies.append(Study(model=model, fingerprint=fingerprint, base=sweep.plan.base, trials=sweep.trials))
    for study in studies:
        finished = (trial for trial in study.trials if trial.status == "finished")
        found += [Tried(study.base | one.changes, one.seed, one.valid[WATCHED]) for one in finished]
    stored = ((*as_stored(model_type, one.settings), one) for one in reversed(found))
    fields = model_type.config_type.model_fields.keys()
    complete = (one._replace(settings=own) for its, own, one in stored if its is model_type and own.keys() == fields)
    return list({(frozenset(one.settings.items()), one.seed): one for one in complete}.values())


def response_to(name: str, settings: Settings, tried: Sequence[Tried]) -> Response | None:
    """NDCG against one setting, from trainings that differ in it alone, and that are the nearest such to `settings`.

    Where there are none, every training is a point of its own, if they have enough values to hint at a shape.
    """
    groups: dict[frozenset[tuple[str, object]], list[Tried]] = {}
    for one in tried:
        groups.setdefault(frozenset(pair for pair in one.settings.items() if pair[0] != name), []).append(one)

    def values(group: Sequence[Tried]) -> int:
        return len({one.settings[name] for one in group})

    def points(group: Sequence[Tried]) -> pd.DataFrame:
        return pd.DataFrame([(one.settings[name], one.ndcg) for one in group], columns=["value", "ndcg"])

    clean = [(dict(sorted(rest - settings.items())), group) for rest, group in groups.items() if values(group) > 1]
    if clean:
        apart, group = min(clean, key=lambda pair: (len(pair[0]), -values(pair[1])))
        return Response(points(group).groupby("value", as_index=False).mean(), apart)
    return Response(points(tried), None) if values(tried) >= _FEWEST_SCATTERED else None


@cache
def _shipped() -> list[Study]:
    return STUDIES.validate_json(SAMPLE_TRIALS.read_bytes())
