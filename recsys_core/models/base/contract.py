"""The model contract. Training, evaluation, effects, what-if, counterfactuals and the audit use nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.optim.optimizer import ParamsT

from recsys_core.data.dataset import Dataset, Histories
from recsys_core.data.rules import Steering
from recsys_core.data.text import Vocabulary
from recsys_core.errors import HeedError
from recsys_core.models.base.config import Config, NeuralConfig
from recsys_core.models.base.edits import NO_EDIT, Addition, Edit
from recsys_core.models.base.evidence import Evidence, Kind, Owner, Probe
from recsys_core.models.base.words import Pretrained
from recsys_core.models.ops.bags import Bags
from recsys_core.models.ops.devices import seeded, send, to_numpy
from recsys_core.models.ops.encoders import Say

Vocabularies = Mapping[str, Sequence[str]]
ConfigT = TypeVar("ConfigT", bound=Config)
NeuralConfigT = TypeVar("NeuralConfigT", bound=NeuralConfig)
ModelT = TypeVar("ModelT", bound="Model[Any]")
T = TypeVar("T")


def present(things: Mapping[T, object]) -> tuple[T, ...]:
    """The parts or kinds that a model has under its settings, in order."""
    return tuple(thing for thing, on in things.items() if on)


class Model(nn.Module, ABC, Generic[ConfigT]):
    """A recommender's weights, and how to fit them.

    The constructor only lays out tensors, so that a stored run's shapes can be checked before any is allocated.
    Whatever is fitted lives in `state_dict()` or in `vocabularies`.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    config_type: ClassVar[type[Config]] = Config
    summary: ClassVar[str] = ""
    lesson: ClassVar[str] = ""  # how it works, for a newcomer
    stages: ClassVar[Sequence[Sequence[tuple[str, Kind | None]]]] = ()  # its diagram: boxes, and the attention in each
    meanings: ClassVar[Mapping[str, str]] = {}  # of the parts whose names do not explain them
    causes: ClassVar[Mapping[str, str]] = {}  # by part: what follows "Because" where no single piece explains it
    baseline: ClassVar[bool] = False  # whether it is offered beside every run, to compare with
    no_evidence: ClassVar[str] = "This model scores from no evidence."  # said where `kinds` is empty
    repeats: ClassVar[bool] = False  # where the data keeps repeats, it reads them, and may recommend an item again
    host_only: ClassVar[bool] = False  # it scores with SciPy or NumPy, so a GPU would only add copies
    bars_items: ClassVar[bool] = False  # it may score an item at -inf, which means never
    lists_only: ClassVar[bool] = False  # it bars every item but those in its lists
    counted: ClassVar[bool] = False  # it is that of stored runs with counted parts, and no new run can have it

    # The class declares all that the model can have. Its constructor narrows these to what the settings leave.
    parts: tuple[str, ...] = ("score",)  # the named terms whose sum is the score
    share_parts: tuple[str, ...] = ()  # those that the shares add up to, where there are shares
    kinds: tuple[Kind, ...] = ()
    item_kinds: tuple[Kind, ...] = ()  # those that an `ItemReader` gives besides, and that no receipt lists
    additions: tuple[Addition, ...] = ("add_items",)  # the edits that it accepts, besides removals
    takes_new_items: bool = False  # it is trained to score an item from its words and attributes alone

    def __init__(self, config: ConfigT, data: Dataset, vocabularies: Vocabularies, *layout: Any) -> None:
        super().__init__(*layout)  # to the constructor of a network that the model also inherits, if any
        self.config = config
        self.data = data
        self.vocabularies = vocabularies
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
        """For a model whose size is known beforehand: the floats in each part, by the sentence on how to lower it."""
        return {}

    def check_weights(self) -> None:
        """Raise `ValueError` if the stored tensors cannot be this model's. They may come from an upload."""
        learned = dict(self.named_parameters(remove_duplicate=False))
        for name, value in self.state_dict().items():
            total = value.sum()
            if not (total.isfinite() or (name not in learned and total < 0)):  # a mask may hold -inf
                raise ValueError(f"its tensor {name!r} is not finite")

    def prepare(self) -> None:
        """Fit what comes before the first epoch."""

    def take_over(self, earlier: Self) -> None:
        """Copy the weights of a model that has only the first of this one's items and words."""
        own = self.state_dict()
        for name, theirs in earlier.state_dict().items():
            own[name][tuple(map(slice, theirs.shape))] = theirs

    @property
    def epochs(self) -> int:
        """The most epochs. For a closed-form model, each is one candidate setting."""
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
        return tuple(Probe(kind.name, kind) for kind in self.kinds)

    @property
    def attends(self) -> tuple[Kind, ...]:
        return tuple(kind for kind in self.kinds if kind.attention)

    @property
    def all_kinds(self) -> tuple[Kind, ...]:
        return *self.kinds, *self.item_kinds

    def kind_named(self, name: str) -> Kind:
        for kind in self.all_kinds:
            if kind.name == name:
                return kind
        have = ", ".join(kind.name for kind in self.all_kinds) or "none"
        raise HeedError(f"This run has no evidence of kind {name!r}. It has: {have}.")

    def kind_shaped(self, owner: Owner, labels: str) -> Kind | None:
        return next((kind for kind in self.all_kinds if kind.shape == (owner, labels)), None)

    @property
    def fitted(self) -> dict[str, float]:
        """Settings that fitting chose, for the record."""
        return {}

    @property
    def device(self) -> torch.device:
        return self.get_buffer("_anchor").device

    def tensor(self, values: np.ndarray) -> Tensor:
        """Host values on the model's device, with floats in its precision."""
        return send(values, self.get_buffer("_anchor"))

    def bags(self, matrix: sparse.csr_array) -> Bags:
        return Bags.of(matrix, self.get_buffer("_anchor"))


class NeuralModel(Model[NeuralConfigT]):
    """A model that is trained by steps, and stopped early on validation."""

    config_type: ClassVar[type[Config]] = NeuralConfig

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
        return self.adam(self.parameters())

    def adam(self, parameters: ParamsT) -> torch.optim.Optimizer:
        return torch.optim.Adam(
            parameters,
            lr=self.config.learning_rate,
            weight_decay=self.config.weight_decay,
            decoupled_weight_decay=self.config.decoupled_decay,
            fused=self.device.type in ("cpu", "cuda"),
        )


def new_model(
    model_type: type[ModelT],
    config: Config,
    data: Dataset,
    seed: int,
    device: torch.device,
    earlier: Model[Any] | None = None,
    say: Say = lambda _: None,
) -> ModelT:
    """Ready for its first epoch. The same seed gives the same model. It reads words as any `earlier` model does."""
    with seeded(seed, 0, device):
        vocabularies = model_type.choose_vocabularies(config, data) if earlier is None else earlier.vocabularies
        model = model_type(config, data, vocabularies)
        if own := pretrained_in(model):
            if earlier is not None and (theirs := pretrained_in(earlier)):
                own.load_state_dict(theirs.state_dict())
            else:
                own.fill(say)
        model.to(device).prepare()
    return model


def pretrained_in(model: Model[Any]) -> Pretrained | None:
    return next((module for module in model.children() if isinstance(module, Pretrained)), None)


class Scorer(ABC, Generic[ModelT]):
    """Fixed weights over fixed histories. It never changes, so threads can share it.

    User number `n_users` is the new user, who has no history and no friends until an edit adds them.
    """

    block_scores: ClassVar[int] = 2**23  # users x items: how many to ask of `scores` at once, on a CPU
    # A copy that ranks under rules has both. Its own methods still give the model's scores: `rank` applies the rules.
    steering: Steering | None = None
    steered_from: "Scorer[Any] | None" = None

    def __init__(self, model: ModelT, history: Histories) -> None:
        self.model = model
        self.history = history.every if model.repeats else history
        self.data = model.data

    @property
    def unsteered(self) -> "Scorer[Any]":
        return self.steered_from or self

    @cached_property
    def precedence(self) -> np.ndarray:
        """Each item's place among items with the same score: the most popular comes first."""
        return np.argsort(np.argsort(-self.data.train.popularity, kind="stable"))

    @abstractmethod
    def parts(self, user: int, edits: Sequence[Edit], items: np.ndarray) -> Tensor:
        """Edit x part x item: the terms of one user's scores under each edit."""

    @abstractmethod
    def evidence(self, user: int, item: int, edit: Edit) -> list[Evidence]:
        """One entry for each of `model.kinds`."""

    def scores(self, users: np.ndarray) -> Tensor:
        """User x item, over the whole catalogue. A model that can score many users at once does so here."""
        return torch.cat([self.totals(user, [NO_EDIT]) for user in users.tolist()])

    def totals(self, user: int, edits: Sequence[Edit]) -> Tensor:
        """Edit x item, over the whole catalogue: what a list is ranked by."""
        return self.parts(user, edits, np.arange(self.data.n_items)).sum(1)

    def evidence_of_each(self, user: int, items: Sequence[int], edit: Edit) -> list[list[Evidence]]:
        """`evidence` for several items. A model that can share work between them does so here."""
        return [self.evidence(user, item, edit) for item in items]

    def item_codes(self) -> Tensor | None:
        """Item x width: the vectors that stand for the items, if the model has any. Like items point the same way."""
        return None

    def reliance_on_text(self) -> Tensor | None:
        """For each item, from 0 to 1, if a gate mixes what describes it with what was learned from its users."""
        return None

    def with_uniform(self, kind: Kind) -> "Scorer[Any] | None":
        """A control, in which this attention weighs all its pieces alike. None if the kind does not say how."""
        if not kind.logits:
            return None
        shared = {id(value): value for name, value in vars(self.model).items() if not name.startswith("_")}
        twin = deepcopy(self.model, shared)  # its tensors, and not its data
        for name, weights in twin.named_parameters():
            if name.startswith(kind.logits):
                weights.data.zero_()
        return twin.scorer(self.history)

    def scores_under(self, user: int, edits: Sequence[Edit], items: np.ndarray | None = None) -> np.ndarray:
        """Edit x item; by default over the whole catalogue."""
        items = np.arange(self.data.n_items) if items is None else items
        return to_numpy(self.parts(user, edits, items).sum(1))


class ItemReader(ABC):
    """A scorer that can read an item with no user in mind. Item number `n_items` is a new item."""

    vocabulary: Vocabulary

    @abstractmethod
    def read(self, item: int, edit: Edit) -> list[Evidence]:
        """The evidence that the item owns."""

    @abstractmethod
    def audience(self, item: int, edits: Sequence[Edit], users: np.ndarray) -> Tensor:
        """Edit x user: one item's scores under edits of what it owns."""

    @abstractmethod
    def mean_scores(self) -> Tensor:
        """Each user's mean score over the catalogue."""

    @abstractmethod
    def leaning_on(self, word: int) -> tuple[np.ndarray, np.ndarray]:
        """The items that have a word, and the attention it gets in each."""


class ListExplainer(ABC):
    """A scorer that can measure the effects on many users' lists at once."""

    @abstractmethod
    def own_effects(self, users: np.ndarray, lists: np.ndarray) -> dict[Kind, tuple[np.ndarray, ...]]:
        """By kind of the users' own evidence: each piece's row of `lists`, its id, and its effects (piece x rank)."""


class Shortlister(ABC):
    """A scorer with a quick first pass, for a catalogue that is too large to score in full for everyone."""

    @abstractmethod
    def shortlisted(self, users: np.ndarray, count: int) -> Tensor:
        """User x item: the true scores of each user's `count` likeliest items, and lower ones everywhere else."""
