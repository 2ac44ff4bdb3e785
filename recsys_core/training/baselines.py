"""The baselines that belong beside a run."""

from collections.abc import Sequence
from typing import Any

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import Ranks, rank_held_out
from recsys_core.models.base.contract import Model, new_model
from recsys_core.models.registry import REFERENCE, ModelType, model_named
from recsys_core.store.runs import CPU, StoredRun
from recsys_core.training.devices import fitness
from recsys_core.training.loop import Progress, train_epochs


def reference_model(data: Dataset) -> Model[Any]:
    """Popularity costs next to nothing, so it needs no run to stand on a chart."""
    model = new_model(REFERENCE, REFERENCE.config_type(), data, 0, CPU)
    list(train_epochs(model, None, Progress(), 0, exactly=range(1, 2)))
    return model.eval()


def reference_ranks(data: Dataset, on: str, protocol: str) -> Ranks:
    return rank_held_out(reference_model(data), on, protocol)


def missing_baselines(run: StoredRun, siblings: Sequence[StoredRun]) -> list[ModelType]:
    """The other baselines that fit this run's data, and that no sibling has trained."""
    have = {REFERENCE, *(sibling.model_type for sibling in siblings)}
    fitting = map(model_named, fitness(run.data)[0])
    return [model_type for model_type in fitting if model_type.baseline and model_type not in have]
