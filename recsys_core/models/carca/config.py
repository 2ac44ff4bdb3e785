"""CARCA's hyperparameters."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import model_validator

from recsys_core.data.dataset import Dataset
from recsys_core.models.base.config import (
    Averaging,
    Epochs,
    LearningRate,
    Negatives,
    NeuralConfig,
    Patience,
    WeightDecay,
    described,
    power_of_two,
)
from recsys_core.models.base.words import ABSENT, LABELS, LanguageCode, TextEncoder


class CarcaConfig(NeuralConfig):
    width: Annotated[int, described("Size of an item's embedding (d).", 4, 512, log=True)] = 64
    unit_items: Annotated[bool, described("Scale every item's embedding to length 1.")] = True
    blocks: Annotated[int, described("Self-attention blocks over the history.", 0, 6)] = 1
    heads: Annotated[int, described("Heads in each attention. They must divide the width.", 1, 8)] = 1
    max_history: Annotated[int, described("Most recent past items read.", 1, 500, log=True)] = 50
    order: Annotated[bool, described("Learn a bias by distance in both attentions.")] = True
    residual: Annotated[Literal["add", "multiply"], described("How self-attention rejoins its input.")] = "add"
    cross_residual: Annotated[bool, described("Multiply the cross-attention's output by the candidate.")] = True
    leaky_projections: Annotated[bool, described("Pass queries, keys and values through a LeakyReLU.")] = False
    normed_keys: Annotated[
        bool, described("Normalise the input of self-attention's keys and values, as its queries'.")
    ] = True
    scorer: Annotated[
        Literal["cross", "dot"], described("Score by cross-attention, or by a dot product with the last position.")
    ] = "cross"

    feature_width: Annotated[
        int, described("Size of the embedding of attributes and context (g).", 4, 1024, log=True, group="Features")
    ] = 64
    attributes: Annotated[bool, described("Read the items' other columns.", group="Features")] = True
    text_words: Annotated[
        int, described("Words of the items' texts that count as attributes.", 0, 20_000, log=True, group="Features")
    ] = 2000
    language: LanguageCode = "auto"
    text_encoder: TextEncoder = "none"
    context: Annotated[bool, described("Read each event's date and context columns.", group="Features")] = True
    request_context: Annotated[
        Literal["last", "target"],
        described(
            "In training, offer candidates in the last past event's context, as ranking does, or in the target's.",
            group="Features",
        ),
    ] = "last"

    epochs: Epochs = 30
    patience: Patience = 4
    learning_rate: LearningRate = 0.004
    weight_decay: WeightDecay = 0.01
    averaging: Averaging = 0.6
    batch_size: Annotated[int, described("Events in a step.", 32, 65536, log=True, group="Training")] = 2048
    loss: Annotated[
        Literal["softmax", "bce"],
        described("Softmax over shared negatives, or the paper's log loss with one negative each.", group="Training"),
    ] = "softmax"
    negatives: Negatives = 512
    dropout: Annotated[float, described("Dropout in the history's encoder.", 0, 0.9, group="Training")] = 0.3
    dropout_on: Annotated[
        Literal["outputs", "weights"],
        described(
            "Drop self-attention's output, or the attention weights and the feed-forward's hidden layer.",
            group="Training",
        ),
    ] = "outputs"

    absent: ClassVar[dict[str, Any]] = {
        **ABSENT,
        "normed_keys": True,
        "request_context": "target",
        "dropout_on": "outputs",
    }
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            "width": 90,
            "unit_items": False,
            "blocks": 3,
            "heads": 1,
            "max_history": 75,
            "order": False,
            "residual": "multiply",
            "cross_residual": True,
            "leaky_projections": True,
            "normed_keys": False,
            "scorer": "cross",
            "feature_width": 450,
            "attributes": True,
            "text_words": 2000,
            "text_encoder": "none",
            "context": True,
            "request_context": "target",
            "epochs": 1800,
            "patience": 200,
            "learning_rate": 0.0001,
            "weight_decay": 0,
            "decoupled_decay": False,
            "averaging": 0,
            "batch_size": 1024,
            "loss": "bce",
            "negatives": 512,
            "dropout": 0.5,
            "dropout_on": "weights",
        }
    }
    labels: ClassVar[dict[str, str]] = {
        **NeuralConfig.labels,
        **LABELS,
        "width": "Size of an item's vector",
        "unit_items": "Even out the items' vectors",
        "blocks": "Layers over the history",
        "heads": "Attentions side by side",
        "max_history": "Past items read",
        "order": "Use the order of the history",
        "residual": "How a layer joins its input",
        "cross_residual": "Match against the candidate",
        "leaky_projections": "Bend the attention's inputs",
        "normed_keys": "Normalise the attention's inputs",
        "scorer": "How the score is made",
        "feature_width": "Size of the attributes' vector",
        "attributes": "Read the items' attributes",
        "text_words": "Words used as attributes",
        "context": "Read dates and context",
        "request_context": "Context used in training",
        "batch_size": "Events in a step",
        "loss": "What training aims at",
        "negatives": "Sampled negatives",
        "dropout": "Noise in training",
        "dropout_on": "Where the noise goes",
    }
    ablations: ClassVar[dict[str, dict[str, Any]]] = {
        "no attributes": {"attributes": False, "text_words": 0},
        "no context": {"context": False},
        "no order": {"order": False},
        "multiplicative residual": {"residual": "multiply", "dropout_on": "weights"},
        "free item lengths": {"unit_items": False},
        "dot product": {"scorer": "dot"},
    }

    shown: ClassVar[tuple[str, ...]] = (
        "blocks",
        "heads",
        "width",
        "max_history",
        "learning_rate",
        "dropout",
        "order",
        "loss",
    )
    searched: ClassVar[tuple[str, ...]] = ("learning_rate", "weight_decay", "dropout", "width", "max_history")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"heads ({self.heads}) must divide width ({self.width}). Change one of them.")
        if self.leaky_projections and self.context and self.loss == "softmax" and self.scorer == "cross":
            raise ValueError(
                "With leaky_projections, negatives cannot be shared across contexts. Set loss=bce or context=false."
            )
        return self

    @classmethod
    def scaled_to(cls, data: Dataset) -> dict[str, Any]:
        return {
            "batch_size": power_of_two(len(data.train.items) / 128, 256, 8192),
            "patience": 8 if data.n_users < 3000 else 4,  # with few users, validation often dips by chance
        }
