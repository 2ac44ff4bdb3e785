"""The model contract. Training, evaluation, effects, what-if, counterfactuals and the audit use nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.text import Vocabulary
from recsys_core.models.base.config import Config, NeuralConfig
from recsys_core.models.base.edits import Change, Edit, Evidence, Kind, Probe
from recsys_core.models.ops.bags import send

WEIGHT_COPIES = 8  # in training: itself, two gradients, Adam's two moments, the average, the best, and one being saved
Vocabularies = Mapping[str, Sequence[str]]
ConfigT = TypeVar("ConfigT", bound=Config)
NeuralConfigT = TypeVar("NeuralConfigT", bound=NeuralConfig)
ModelT = TypeVar("ModelT", bound="Model[Any]")


class Model(nn.Module, ABC, Generic[ConfigT]):
    """A recommender's weights, and how to fit them.

    The constructor only lays out tensors, so that a stored run's shapes can be checked before any is allocated.
    Whatever is fitted lives in `state_dict()` or in `vocabularies`.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    config_type: ClassVar[type[Config]]
    lesson: ClassVar[str] = ""  # how it works, for a newcomer
    stages: ClassVar[Sequence[Sequence[tuple[str, Kind | None]]]] = ()  # its diagram: boxes, and the attention in each
    can_attend: ClassVar[tuple[Kind, ...]] = ()  # what `attends` holds when every part is switched on

    parts: tuple[str, ...]  # the named terms whose sum is the score
    split_part: str | None = None  # the part that the shares add up to, where there are shares
    kinds: tuple[Kind, ...] = ()  # the evidence it has, which can also be removed
    additions: tuple[Change, ...] = ()  # the other edits it accepts
    attends: tuple[Kind, ...] = ()  # the evidence that it weighs with attention
    remarks: ClassVar[Mapping[Kind, str]] = {}  # what a reader must know to read that evidence rightly
    meanings: ClassVar[Mapping[str, str]] = {}  # of the parts whose names do not explain them

    def __init__(self, config: ConfigT, data: Dataset, vocabularies: Vocabularies) -> None:
        super().__init__()
        self.config, self.data, self.vocabularies = config, data, vocabularies
        self.register_buffer("_anchor", torch.from_numpy(np.empty(0, dtype=np.float32)), persistent=False)

    @classmethod
    def choose_vocabularies(cls, config: ConfigT, data: Dataset) -> Vocabularies:
        """Names for the learned rows that are neither users nor items, such as the vocabulary."""
        return {}

    @classmethod
    def lacks(cls, data: Dataset) -> list[str]:
        """A sentence for each part that this data cannot feed."""
        return []

    @classmethod
    def check(cls, config: ConfigT, data: Dataset) -> None:
        """Refuse, before anything is written, a job that cannot work."""

    @classmethod
    def footprint(cls, config: ConfigT, data: Dataset) -> dict[str, float]:
        """About how many floats training holds at its peak, by the sentence that says how to lower each part."""
        return {}

    def prepare(self) -> None:
        """Fit what comes before the first epoch."""

    @property
    def epochs(self) -> int:
        """The most epochs. For a closed-form model, each is one candidate setting."""
        return 1

    @property
    def steps(self) -> int:
        """How many losses an epoch yields, for time estimates."""
        return 1

    @property
    def patience(self) -> int:
        return self.epochs

    @property
    def averaging(self) -> float:
        return 0.0

    def optimizer(self) -> torch.optim.Optimizer | None:
        return None

    @abstractmethod
    def epoch(self, number: int, rng: np.random.Generator) -> Iterator[Tensor]:
        """Yield each batch's loss, for the loop to step on. A closed-form model solves, and yields nothing."""

    @abstractmethod
    def scorer(self, history: Histories) -> "Scorer[Any]":
        """Score from these histories, with the weights as they are now. Call it in eval mode."""

    @property
    def probes(self) -> tuple[Probe, ...]:
        return tuple(Probe(kind, kind) for kind in self.kinds)

    @property
    def accepts(self) -> set[Change]:
        return {*self.kinds, *self.additions}

    @property
    def fitted(self) -> dict[str, float]:
        """Settings that fitting chose, for the record."""
        return {}

    @property
    def device(self) -> torch.device:
        return self.get_buffer("_anchor").device

    def tensor(self, values: np.ndarray) -> Tensor:
        """Host values on the model's device, with floats in its precision."""
        dtype = self.get_buffer("_anchor").dtype if values.dtype.kind == "f" else None
        return send(values, self.device, dtype)


class NeuralModel(Model[NeuralConfigT]):
    @property
    def epochs(self) -> int:
        return self.config.epochs

    @property
    def patience(self) -> int:
        return self.config.patience

    @property
    def averaging(self) -> float:
        return self.config.averaging

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(
            self.parameters(),
            lr=self.config.learning_rate,
            weight_decay=self.config.weight_decay,
            decoupled_weight_decay=self.config.decoupled_decay,
            fused=self.device.type in ("cpu", "cuda"),
        )


class Scorer(ABC, Generic[ModelT]):
    """Fixed weights over fixed histories. It never changes, so threads can share it.

    User number `n_users` is the new user, who has no history and no friends until an edit adds them.
    """

    def __init__(self, model: ModelT, history: Histories) -> None:
        self.model, self.history, self.data = model, history, model.data

    @abstractmethod
    def scores(self, users: np.ndarray) -> Tensor:
        """User x item, over the whole catalogue."""

    @abstractmethod
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        """Edit x part x item: the terms of one user's scores under each edit."""

    @abstractmethod
    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        """One entry for each of `model.kinds`."""

    def scores_under(self, user: int, edits: Sequence[Edit], items: np.ndarray | None = None) -> np.ndarray:
        """Edit x item; by default over the whole catalogue."""
        items = np.arange(self.data.n_items) if items is None else items
        return to_numpy(self.parts(user, edits, items).sum(1))


@dataclass(frozen=True)
class Reading:
    """How a model reads one item, for all users alike."""

    words: Evidence  # its map "count" says how often each was read
    neighbors: Evidence
    balance: float | None  # 1 is all ratings and 0 all text; None with no gate


class ItemReader(ABC):
    """A scorer whose word and neighbour attention belongs to the item. Item number `n_items` is a new item."""

    vocabulary: Vocabulary

    @abstractmethod
    def read(self, item: int, edit: Edit) -> Reading: ...

    @abstractmethod
    def audience(self, item: int, edits: Sequence[Edit], users: np.ndarray) -> Tensor:
        """Edit x user: one item's scores under edits of words and neighbours."""

    @abstractmethod
    def mean_scores(self) -> Tensor:
        """Each user's mean score over the catalogue."""

    @abstractmethod
    def leaning_on(self, word: int) -> tuple[np.ndarray, np.ndarray]:
        """The items that have a word, and the attention it gets in each."""


def to_numpy(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()
