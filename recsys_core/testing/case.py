"""One model with one set of settings, in each state that the suite examines."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch

from recsys_core.data.dataset import Dataset
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model, Scorer, new_model
from recsys_core.models.registry import ModelType
from recsys_core.store.runs import CPU
from recsys_core.testing.datasets import village
from recsys_core.training.loop import Progress, Weights, train_epochs


@dataclass(frozen=True)
class Trained:
    model: Model[Any]  # with the weights of its best epoch, frozen as in an opened run
    progress: Progress
    last: Weights  # those of its last epoch


@dataclass(frozen=True, eq=False)
class ModelCase:
    """What it caches is shared between tests, which must not change it."""

    model_type: ModelType
    settings: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def config(self) -> Config:
        """The same for every dataset. Two epochs are the fewest that can be resumed."""
        config = self.model_type.config_type
        return config.resolve(
            village(), {**({"epochs": 2} if "epochs" in config.model_fields else {}), **self.settings}
        )

    def untrained(self, data: Dataset, seed: int = 0) -> Model[Any]:
        return new_model(self.model_type, self.config, data, seed, CPU)

    def trained_on(self, data: Dataset, exactly: range | None = None) -> Trained:
        model = self.untrained(data)
        progress = Progress()
        last = {}
        for _ in train_epochs(model, model.optimizer(), progress, 0, exactly=exactly):
            last = {name: value.clone() for name, value in model.state_dict().items()}
        assert progress.ending != "diverged", (
            "Training gave a loss or scores that are not finite. Try a lower learning_rate."
        )
        return Trained(model.requires_grad_(False), progress, last)

    @cached_property
    def trained(self) -> Trained:
        return self.trained_on(village())

    def scrambled(self, data: Dataset) -> Model[Any]:
        """Weights far from their start, where biases are zero and attention is even, which would hide a slip."""
        model = self.untrained(data)
        generator = torch.Generator().manual_seed(1)
        if model.optimizer() is None:
            return self.trained_on(data, range(1, model.epochs + 1)).model
        for weights in model.parameters():
            weights.data += 0.4 * torch.randn(weights.shape, generator=generator)
        return model.eval()

    @cached_property
    def scorer(self) -> Scorer[Any]:
        return self.scrambled(village()).requires_grad_(False).scorer(village().known)

    def new_scorer(self) -> Scorer[Any]:
        return self.scorer.model.scorer(village().known)
