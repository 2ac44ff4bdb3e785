"""All that has been tried on one dataset, in runs and in trials, and what that says of each setting."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel, TypeAdapter

from recsys_core.models.base.config import Config
from recsys_core.models.base.registry import ModelType
from recsys_core.models.counted.settings import as_stored
from recsys_core.paths import SAMPLE_RUNS
from recsys_core.store.record import Record
from recsys_core.store.sweeps import Settings, StoredSweep, Trial
from recsys_core.training.loop import WATCHED

SAMPLE_TRIALS = SAMPLE_RUNS.with_name("trials.json")
_FEW, _FEWEST_SCATTERED = 4, 5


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


def leading_settings(config: type[Config]) -> list[str]:
    """The few that matter most."""
    return list(config.searched or config.model_fields)[:_FEW]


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
