"""Lists drawn by lot: the baseline for a run that is itself the usual baseline."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch import Tensor

from recsys_core.data.dataset import Histories
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Evidence


class Chance(Model[Config]):
    title = "Random lists"

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        yield from ()

    def scorer(self, history: Histories) -> "ChanceScorer":
        return ChanceScorer(self, history)


class ChanceScorer(Scorer[Chance]):
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        lots = np.random.default_rng(user).random(self.data.n_items)
        return self.model.tensor(lots[items]).repeat(len(edits), 1, 1)

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return []
