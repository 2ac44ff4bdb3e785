"""Finished lists from any system, as a model that knows nothing else."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.limits import check_numbers
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model, Scorer, Vocabularies
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Evidence
from recsys_core.models.ops.devices import to_numpy


class AdoptedConfig(Config):
    entries: int = 0  # in all the lists together


class Adopted(Model[AdoptedConfig]):
    name = "adopted"
    title = "Adopted lists"
    config_type = AdoptedConfig
    summary = "These lists were made by another system."
    no_evidence = (
        "These lists were made by another system, so Heed can judge them but cannot say why an item is in one. "
        "For receipts, wrap that system's scoring function."
    )
    host_only = True
    bars_items = True
    lists_only = True
    repeats = True
    additions = ()
    starts: Tensor  # user + 1: where each list begins
    items: Tensor
    scores: Tensor  # they fall along each list

    def __init__(self, config: AdoptedConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        self.register_buffer("starts", torch.zeros(data.n_users + 1, dtype=torch.int64))
        self.register_buffer("items", torch.zeros(max(config.entries, 0), dtype=torch.int64))
        self.register_buffer("scores", torch.zeros(max(config.entries, 0), dtype=torch.float64))

    @classmethod
    def of(cls, data: Dataset, users: np.ndarray, items: np.ndarray, scores: np.ndarray) -> "Adopted":
        """From the lists' entries, user by user."""
        model = cls(AdoptedConfig(entries=len(items)), data, {})
        tensors = {"starts": np.searchsorted(users, np.arange(data.n_users + 1)), "items": items, "scores": scores}
        model.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})
        return model

    def check_weights(self) -> None:
        super().check_weights()
        check_numbers(to_numpy(self.items), 0, self.data.n_items)
        check_numbers(to_numpy(self.starts), 0, len(self.items) + 1)

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        yield from ()

    def scorer(self, history: Histories) -> "AdoptedScorer":
        return AdoptedScorer(self, history)


class AdoptedScorer(Scorer[Adopted]):
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        model = self.model
        listed = slice(*model.starts[[user, min(user + 1, self.data.n_users)]].tolist())
        scores = model.scores.new_full((self.data.n_items,), -torch.inf)
        scores[model.items[listed]] = model.scores[listed]
        return scores[model.tensor(items)].repeat(len(edits), 1, 1)

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return []
