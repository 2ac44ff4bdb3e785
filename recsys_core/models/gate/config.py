"""GATE's hyperparameters."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import model_validator

from recsys_core.data.dataset import Dataset
from recsys_core.models.base.config import (
    Averaging,
    Epochs,
    LearningRate,
    NeuralConfig,
    Patience,
    WeightDecay,
    clock_for,
    described,
    power_of_two,
)
from recsys_core.models.base.words import ABSENT, LABELS, LanguageCode, TextEncoder


class GateConfig(NeuralConfig):
    width: Annotated[int, described("Size of an item's code, and of a word's embedding (h).", 4, 512, log=True)] = 128
    outer_width: Annotated[int, described("Size of the layers next to the users.", 4, 1024, log=True)] = 256
    rho: Annotated[float, described("Weight of a seen user's error against an unseen one's.", 1, 500, log=True)] = 20.0
    recency: Annotated[
        float,
        described(
            "Extra weight of a user's newest item, which halves every three items back. 0 is off.", 0, 100, log=True
        ),
    ] = 0.0
    fusion: Annotated[
        Literal["gate", "concat", "ratings"],
        described("How text joins ratings: through the gate, by concatenation, or not at all."),
    ] = "gate"
    tied: Annotated[bool, described("Use one matrix to read users in and to score them (W4 = W1).")] = True
    unit_ratings: Annotated[bool, described("Scale each item's column of users to unit length.")] = True
    refit_penalty: Annotated[
        float, described("Ridge penalty of the refit through which a changed history acts.", 1e-4, 10, log=True)
    ] = 0.1

    language: LanguageCode = "auto"
    text_encoder: TextEncoder = "none"
    pooling: Annotated[
        Literal["attention", "mean"], described("Weigh words by attention, or all alike.", group="Words")
    ] = "attention"
    d_a: Annotated[int, described("Aspects: separate attentions over the words.", 1, 100, log=True, group="Words")] = 20
    max_words: Annotated[int, described("Words read of each text.", 1, 2000, log=True, group="Words")] = 300
    vocabulary: Annotated[int, described("Most distinct words.", 10, 100_000, log=True, group="Words")] = 8000
    min_texts: Annotated[int, described("Texts that a word must stand in.", 1, 50, log=True, group="Words")] = 2
    skip_stop_words: Annotated[bool, described("Leave out numbers, and words such as 'the'.", group="Words")] = True

    neighbors: Annotated[
        Literal["links", "similar", "both", "off"],
        described(
            "Where neighbours come from: the item links (or, with none, shared users), shared users, or both.",
            group="Neighbours",
        ),
    ] = "both"
    max_neighbors: Annotated[
        int,
        described(
            "Most neighbours that an item attends to. 0 is all its links, or else up to 100 similar items.",
            0,
            100,
            log=True,
            group="Neighbours",
        ),
    ] = 10
    min_similarity: Annotated[
        float, described("Cosine that an unlinked neighbour must pass.", 0, 1, group="Neighbours")
    ] = 0.1

    epochs: Epochs = 60
    patience: Patience = 6
    learning_rate: LearningRate = 0.005
    weight_decay: WeightDecay = 0.5
    averaging: Averaging = 0.7
    batch_size: Annotated[int, described("Items in a step.", 8, 8192, log=True, group="Training")] = 1024
    dropout: Annotated[
        float, described("Chance that a user is hidden from an item's input.", 0, 0.9, group="Training")
    ] = 0.5
    visible_weight: Annotated[
        float,
        described("Weight of predicting a user who was not hidden, which copying can solve.", 0, 1, group="Training"),
    ] = 0.0
    cold_dropout: Annotated[
        float,
        described("Chance that all of an item's users are hidden, so its words must do.", 0, 0.9, group="Training"),
    ] = 0.2
    sampled_users: Annotated[
        int,
        described("Most users in a step's loss; past it they are sampled.", 64, 1_000_000, log=True, group="Training"),
    ] = 8192

    absent: ClassVar[dict[str, Any]] = ABSENT
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            "width": 50,
            "outer_width": 100,
            "rho": 20,
            "recency": 0,
            "fusion": "gate",
            "tied": False,
            "unit_ratings": False,
            "refit_penalty": 0.1,
            "text_encoder": "none",
            "pooling": "attention",
            "d_a": 20,
            "max_words": 300,
            "vocabulary": 8000,
            "min_texts": 2,
            "skip_stop_words": True,
            "neighbors": "links",
            "max_neighbors": 0,
            "min_similarity": 0.2,
            "epochs": 150,
            "patience": 150,
            "learning_rate": 0.01,
            "weight_decay": 1,  # the authors' 0.001 is on a loss divided by the batch
            "decoupled_decay": False,
            "averaging": 0,
            "batch_size": 1024,
            "dropout": 0,
            "visible_weight": 1,
            "cold_dropout": 0,
            "sampled_users": 1_000_000,
        }
    }
    labels: ClassVar[dict[str, str]] = {
        **NeuralConfig.labels,
        **LABELS,
        "width": "Size of an item's code",
        "outer_width": "Size of the outer layers",
        "rho": "Weight of what users took",
        "recency": "Favour for recent items",
        "fusion": "How text joins in",
        "tied": "Share the in and out weights",
        "unit_ratings": "Even out popular items",
        "refit_penalty": "Damping of a changed history",
        "pooling": "How words are weighed",
        "d_a": "Number of aspects",
        "max_words": "Words read of a text",
        "vocabulary": "Most distinct words",
        "min_texts": "Texts that a word needs",
        "skip_stop_words": "Skip common words",
        "neighbors": "Source of neighbours",
        "max_neighbors": "Neighbours of an item",
        "min_similarity": "Likeness that a neighbour needs",
        "batch_size": "Items in a step",
        "dropout": "Share of users hidden",
        "visible_weight": "Weight of users not hidden",
        "cold_dropout": "Share of items treated as new",
        "sampled_users": "Users in a step",
    }
    ablations: ClassVar[dict[str, dict[str, Any]]] = {
        "no words": {"fusion": "ratings"},
        "mean of words": {"pooling": "mean"},
        "concatenation": {"fusion": "concat"},
        "no neighbours": {"neighbors": "off"},
    }

    studies: ClassVar[dict[str, tuple[Any, ...]]] = {"rho": (1, 5, 10, 20, 50), "d_a": (1, 5, 10, 20, 50)}
    shown: ClassVar[tuple[str, ...]] = (
        "rho",
        "d_a",
        "width",
        "outer_width",
        "learning_rate",
        "min_texts",
        "fusion",
        "pooling",
    )
    searched: ClassVar[tuple[str, ...]] = (
        "learning_rate",
        "weight_decay",
        "rho",
        "dropout",
        "recency",
        "max_neighbors",
    )

    @model_validator(mode="after")
    def _has_positives(self) -> Self:
        if not (self.dropout or self.cold_dropout or self.visible_weight):
            raise ValueError("With dropout and cold_dropout at 0, no user is hidden to predict. Raise visible_weight.")
        return self

    @classmethod
    def scaled_to(cls, data: Dataset) -> dict[str, Any]:
        in_order = data.has_times and data.split not in ("random", "items")
        return {
            "batch_size": power_of_two(data.n_items / 16, 32, 1024),  # about sixteen steps an epoch
            "recency": (40 if clock_for(data) == "own" else 10) if in_order else 0,
            "sampled_users": power_of_two(data.n_users / 24, 2048, 8192),
        }
