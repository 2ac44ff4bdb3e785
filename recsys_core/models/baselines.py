"""The baselines. ItemKNN and EASE add up one weight per past item, so share and effect agree."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.limits import check_numbers
from recsys_core.errors import HeedError
from recsys_core.models.base.config import Clock, Config, clock_for, described
from recsys_core.models.base.contract import ConfigT, Model, Scorer, Vocabularies
from recsys_core.models.base.edits import Edit, factored_pasts, weights_by_item
from recsys_core.models.base.evidence import PAST_ITEMS, Evidence, merging
from recsys_core.models.ops.bags import Bags, from_lists
from recsys_core.models.ops.devices import to_numpy
from recsys_core.models.ops.similarity import cosines, strongest

_PERIODS = 64  # each with as many events: how finely Trending tells the time


class Popularity(Model[Config]):
    name = "popularity"
    title = "Popularity"
    config_type = Config
    summary = "Ranks items by how many users took them, the same for everyone."
    parts = ("popularity",)
    baseline = True
    causes: ClassVar[dict[str, str]] = {"popularity": "it is popular"}
    no_evidence = "Popularity gives every user the same scores, from no evidence."
    counts: Tensor

    def __init__(self, config: Config, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        self.register_buffer("counts", torch.zeros(data.n_items))

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        self.counts.copy_(self.tensor(np.bincount(self.data.train.items, self.data.train.weights, self.data.n_items)))
        yield from ()

    def scorer(self, history: Histories) -> "PopularityScorer":
        return PopularityScorer(self, history, self.counts[None], np.zeros(self.data.n_users + 1, dtype=np.int64))


class PopularityScorer(Scorer[Model[Any]]):
    def __init__(self, model: Model[Any], history: Histories, counts: Tensor, clocks: np.ndarray) -> None:
        """`counts` is period x item, and `clocks` has each user's period."""
        super().__init__(model, history)
        self.table = counts.log1p()
        self.clocks = clocks

    def scores(self, users: np.ndarray) -> Tensor:
        return self.table[self.model.tensor(self.clocks[users])]

    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        return self.table[self.clocks[user], self.model.tensor(items)].repeat(len(edits), 1, 1)

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        return []


class TrendingConfig(Config):
    searched: ClassVar[tuple[str, ...]] = ("half_life",)
    labels: ClassVar[dict[str, str]] = {
        "half_life": "Days until an event counts half",
        "clock": "When users are ranked",
    }

    half_life: Annotated[
        float, described("Days in which an event loses half its weight. 0 tries five on valid.", 0, 10_000, log=True)
    ] = 0.0
    clock: Clock = "end"

    @classmethod
    def scaled_to(cls, data: Dataset) -> dict[str, Any]:
        return {"clock": clock_for(data)}


class Trending(Model[TrendingConfig]):
    name = "trending"
    title = "Trending"
    config_type = TrendingConfig
    summary = "Ranks items by how many users took them lately."
    parts = ("recent popularity",)
    baseline = True
    causes: ClassVar[dict[str, str]] = {"recent popularity": "it is popular at the moment"}
    no_evidence = "Trending goes by what everyone took lately, and by no evidence of this user's."
    half_life: Tensor

    def __init__(self, config: TrendingConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        span = max(float(np.ptp(_days(data, data.train))), 1e-3)
        self.candidates = (config.half_life,) if config.half_life else [float(f"{span / 4**n:.3g}") for n in range(5)]
        self.register_buffer("half_life", torch.ones(()))

    @classmethod
    def check(cls, config: TrendingConfig, data: Dataset) -> None:
        if not data.has_times:
            raise HeedError("Trending needs timestamps, and this data has none.", "Train popularity instead.")

    @property
    def epochs(self) -> int:
        return len(self.candidates)

    @property
    def fitted(self) -> dict[str, float]:
        return {"half_life": float(f"{float(self.half_life):.6g}")}

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        self.half_life.fill_(self.candidates[number - 1])
        yield from ()

    def scorer(self, history: Histories) -> "PopularityScorer":
        """It counts all the known events, up to the end of the period in which a user's own last one falls."""
        days = _days(self.data, history)
        periods = _PERIODS if self.config.clock == "own" and not history.at_end else 1
        ends = np.sort(days)[(np.arange(1, periods + 1) * len(days) - 1) // periods]
        period = np.searchsorted(ends, days)
        clocks = np.full(self.data.n_users + 1, periods - 1)
        clocks[history.users] = 0
        np.maximum.at(clocks, history.users, period)
        counts = np.zeros((periods, self.data.n_items))
        fading = 0.5 ** (np.diff(ends) / float(self.half_life))
        np.add.at(
            counts, (period, history.items), history.weights * 0.5 ** ((ends[period] - days) / float(self.half_life))
        )
        for later, kept in enumerate(fading, 1):
            counts[later] += kept * counts[later - 1]
        return PopularityScorer(self, history, self.tensor(counts), clocks)


def _days(data: Dataset, history: Histories) -> np.ndarray:
    if not data.has_times:
        return np.zeros(len(history.rows))
    return (data.events["timestamp"].to_numpy()[history.rows] - np.datetime64(0, "s")) / np.timedelta64(1, "D")


class BuyAgain(Model[Config]):
    name = "buy-again"
    title = "Buy again"
    config_type = Config
    summary = "Ranks a user's own items by how often they took each. Popular items fill the rest."
    parts = share_parts = ("past items",)
    kinds = (PAST_ITEMS,)
    baseline = True
    repeats = True

    @classmethod
    def check(cls, config: Config, data: Dataset) -> None:
        if not data.keeps_repeats:
            raise HeedError("Buy again needs the repeats, which this data merges.", "Read it with {repeats:keep}.")

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        yield from ()

    def scorer(self, history: Histories) -> "BuyAgainScorer":
        return BuyAgainScorer(self, history)


class BuyAgainScorer(Scorer[BuyAgain]):
    def scores(self, users: np.ndarray) -> Tensor:
        return self.model.tensor(self.history.matrix[users].toarray())

    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        return self.model.tensor(np.array([self._counts(user, edit)[items] for edit in edits]))[:, None]

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        past, _ = merging(edit.history(self.history.of(user)))
        return [Evidence(PAST_ITEMS, past, share=self._counts(user, edit)[past] * (past == item))]

    def _counts(self, user: int, edit: Edit) -> np.ndarray:
        counts = np.zeros(self.data.n_items)
        np.add.at(counts, [*self.history.of(user).tolist(), *set(edit.add_items)], 1)
        counts[edit.removed_ids(PAST_ITEMS)] = 0
        return counts


class ItemToItem(Model[ConfigT]):
    """A score is the sum of one weight from each past item."""

    parts = share_parts = ("past items",)
    kinds = (PAST_ITEMS,)
    baseline = True

    @abstractmethod
    def spread(self, histories: sparse.csr_array, items: np.ndarray | None) -> Tensor:
        """Rows x items: each row of past items times the weights. None is the whole catalogue."""

    def scorer(self, history: Histories) -> "ItemToItemScorer":
        return ItemToItemScorer(self, history)


class ItemToItemScorer(Scorer[ItemToItem[Any]]):
    def scores(self, users: np.ndarray) -> Tensor:
        return self.model.spread(self.history.weighted[users], None)

    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        mix, rows = factored_pasts(self.history, user, edits, weights_by_item(self.history, user, self.history.weights))
        whole = np.array_equal(items, np.arange(self.data.n_items))
        return (self.model.bags(mix) @ self.model.spread(rows, None if whole else items))[:, None]

    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        past = edit.history(self.history.of(user))
        weights = weights_by_item(self.history, user, self.history.weights)
        shares = self.model.spread(from_lists(list(past[:, None]), self.data.n_items), np.array([item]))
        return [Evidence(PAST_ITEMS, past, share=to_numpy(shares)[:, 0] * weights[past])]


class ItemKnnConfig(Config):
    searched: ClassVar[tuple[str, ...]] = ("neighbors", "shrinkage")
    labels: ClassVar[dict[str, str]] = {"neighbors": "Similar items kept", "shrinkage": "Doubt about rare pairs"}

    neighbors: Annotated[int, described("Similar items that each item keeps.", 1, 1000, log=True)] = 200
    shrinkage: Annotated[
        float,
        described("Discount on similarities with few shared users. 0 tries 0, 10 and 100 on valid.", 0, 1000, log=True),
    ] = 0.0


class ItemKnn(ItemToItem[ItemKnnConfig]):
    name = "itemknn"
    title = "ItemKNN"
    config_type = ItemKnnConfig
    host_only = True
    summary = "Recommends items that share users with the past items, by cosine similarity."
    neighbors: Tensor
    similarities: Tensor
    shrinkage: Tensor

    def __init__(self, config: ItemKnnConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        self.candidates = (config.shrinkage,) if config.shrinkage else (0.0, 10.0, 100.0)
        self.register_buffer("neighbors", torch.zeros(data.n_items, config.neighbors, dtype=torch.int32))
        self.register_buffer("similarities", torch.zeros(data.n_items, config.neighbors))
        self.register_buffer("shrinkage", torch.zeros(()))

    @property
    def epochs(self) -> int:
        return len(self.candidates)

    def check_weights(self) -> None:
        super().check_weights()
        check_numbers(to_numpy(self.neighbors), 0, self.data.n_items)

    @property
    def fitted(self) -> dict[str, float]:
        return {"shrinkage": float(self.shrinkage)}

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        self.shrinkage.fill_(self.candidates[number - 1])
        for first, block in cosines(self.data.train, self.candidates[number - 1]):
            neighbors, similarities = strongest(block, self.config.neighbors)
            self.neighbors[first : first + len(neighbors)] = self.tensor(neighbors.clip(0))
            self.similarities[first : first + len(neighbors)] = self.tensor(similarities)
        yield from ()

    def spread(self, histories: sparse.csr_array, items: np.ndarray | None) -> Tensor:
        past = np.unique(histories.indices).astype(np.int64)
        rows = self.tensor(past)
        columns = to_numpy(self.neighbors[rows]).ravel()
        values = to_numpy(self.similarities[rows]).ravel()
        offsets = np.arange(len(past) + 1) * self.config.neighbors
        weights = sparse.csr_array((values, columns, offsets), shape=(len(past), self.data.n_items))
        return self.tensor((histories[:, past] @ (weights if items is None else weights[:, items])).toarray())


class EaseConfig(Config):
    searched: ClassVar[tuple[str, ...]] = ("penalty",)
    labels: ClassVar[dict[str, str]] = {"penalty": "Pull towards small weights"}

    penalty: Annotated[
        float, described("Lambda, the L2 penalty. 0 tries 30, 100, 300 and 1000 on valid.", 0, 100_000, log=True)
    ] = 0.0


class Ease(ItemToItem[EaseConfig]):
    """Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", WWW 2019."""

    name = "ease"
    title = "EASE"
    config_type = EaseConfig
    summary = "A linear item-to-item model solved in closed form, and hard to beat."
    weights: Tensor
    penalty: Tensor

    def __init__(self, config: EaseConfig, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__(config, data, vocabularies)
        self.candidates = (config.penalty,) if config.penalty else (30.0, 100.0, 300.0, 1000.0)
        self.register_buffer("weights", torch.zeros(data.n_items, data.n_items))
        self.register_buffer("penalty", torch.zeros(()))

    @classmethod
    def footprint(cls, config: EaseConfig, data: Dataset) -> dict[str, float]:
        # The Gram matrix, its factor, the inverse, and the best weights so far.
        return {"It holds items x items: shrink the catalogue with {core}, or train itemknn.": 4 * data.n_items**2}

    @property
    def epochs(self) -> int:
        return len(self.candidates)

    @property
    def fitted(self) -> dict[str, float]:
        return {"penalty": float(self.penalty)}

    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        self.penalty.fill_(self.candidates[number - 1])
        matrix = self.data.train.weighted
        gram = self.weights.copy_(torch.from_numpy((matrix.T @ matrix).toarray()))
        gram.diagonal().add_(self.penalty)
        factor, failed = torch.linalg.cholesky_ex(gram)
        if failed:
            raise HeedError(f"EASE cannot be solved with a penalty of {float(self.penalty):g}. Raise it.")
        inverse = torch.cholesky_inverse(factor)
        torch.div(inverse, -inverse.diagonal(), out=self.weights).fill_diagonal_(0)
        yield from ()

    def spread(self, histories: sparse.csr_array, items: np.ndarray | None) -> Tensor:
        weights = self.weights if items is None else self.weights[:, self.tensor(items)]
        return Bags.of(histories, weights) @ weights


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
