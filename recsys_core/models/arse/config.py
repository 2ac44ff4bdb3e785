"""ARSE's hyperparameters."""

from typing import Annotated, Any, ClassVar, Literal

from recsys_core.data.dataset import Dataset
from recsys_core.models.base.config import (
    Averaging,
    Clock,
    Epochs,
    LearningRate,
    Negatives,
    NeuralConfig,
    Patience,
    WeightDecay,
    clock_for,
    described,
    power_of_two,
)


class ArseConfig(NeuralConfig):
    width: Annotated[int, described("Size of the user and item vectors.", 4, 512, log=True)] = 64
    branches: Annotated[
        Literal["both", "dynamic", "static"], described("Both parts, or the paper's DARSE or SARSE alone.")
    ] = "both"
    tied: Annotated[bool, described("Use one vector an item in both parts (w = q).")] = True
    item_bias: Annotated[Literal["learned", "off"], described("Learn a bias for each item. The paper has none.")] = (
        "off"
    )
    slices: Annotated[int, described("Slices of time, each with as many training events.", 3, 24)] = 10
    slice_by: Annotated[
        Literal["time", "position"],
        described("Cut the calendar, or each user's own history. With no timestamps it is always position."),
    ] = "time"
    clock: Clock = "end"
    carry: Annotated[
        float, described("Weight that a slice's items keep in the next slice's pool. 0 pools each slice alone.", 0, 1)
    ] = 0.7
    pool_gain: Annotated[
        float, described("Scale of the pool at the LSTM's input. A mean of many vectors is small.", 1, 20, log=True)
    ] = 4.0

    social: Annotated[
        Literal["attention", "mean", "off"],
        described("Weigh friends by attention, all alike, or not at all.", group="Friends"),
    ] = "attention"
    attention_width: Annotated[
        int, described("Size of the attention's hidden layer.", 2, 256, log=True, group="Friends")
    ] = 16
    attention_output: Annotated[
        Literal["linear", "relu"],
        described(
            "The paper ends the attention with a ReLU, which can die and leave every weight equal.", group="Friends"
        ),
    ] = "linear"
    graph_width: Annotated[
        int, described("Size of a user's place in the social graph.", 2, 256, log=True, group="Friends")
    ] = 16
    graph_steps: Annotated[
        int, described("Training steps of the graph autoencoder.", 1, 2000, log=True, group="Friends")
    ] = 100

    epochs: Epochs = 80
    patience: Patience = 15
    learning_rate: LearningRate = 0.008
    weight_decay: WeightDecay = 0.5
    averaging: Averaging = 0.8
    through_time: Annotated[
        bool,
        described(
            "One step an epoch, with gradients through every slice. Off, each small batch looks one slice back, "
            "to states stored at the start of the epoch.",
            group="Training",
        ),
    ] = False
    batch_size: Annotated[int, described("(User, slice) pairs in a step.", 8, 16384, log=True, group="Training")] = 512
    loss: Annotated[
        Literal["softmax", "bce"], described("Softmax over the negatives, or the paper's log loss.", group="Training")
    ] = "softmax"
    negatives: Negatives = 1024
    dropout: Annotated[float, described("Dropout on the user's vectors.", 0, 0.9, group="Training")] = 0.3
    taste_dropout: Annotated[
        float,
        described(
            "Chance that a user's own taste is hidden, so friends and history must do.", 0, 0.95, group="Training"
        ),
    ] = 0.5

    absent: ClassVar[dict[str, Any]] = {"clock": "end"}
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            "clock": "end",
            "width": 64,
            "branches": "both",
            "tied": False,
            "item_bias": "off",
            "slices": 5,
            "slice_by": "time",
            "carry": 0,
            "pool_gain": 1,
            "social": "attention",
            "attention_width": 16,
            "attention_output": "relu",
            "graph_width": 16,
            "graph_steps": 100,
            "epochs": 300,
            "patience": 50,
            "learning_rate": 0.01,
            "weight_decay": 1e-5,
            "decoupled_decay": False,
            "averaging": 0,
            "through_time": True,
            "batch_size": 16384,
            "loss": "bce",
            "negatives": 1024,
            "dropout": 0,
            "taste_dropout": 0,
        }
    }
    labels: ClassVar[dict[str, str]] = NeuralConfig.labels | {
        "width": "Size of the vectors",
        "branches": "Lasting taste, current state or both",
        "tied": "One vector for an item",
        "item_bias": "Allowance for popularity",
        "slices": "Slices of time",
        "slice_by": "How time is cut",
        "clock": "When users are ranked",
        "carry": "Memory of earlier slices",
        "pool_gain": "Strength of recent items",
        "social": "How friends are weighed",
        "attention_width": "Size of the attention",
        "attention_output": "Last step of the attention",
        "graph_width": "Size of a place among friends",
        "graph_steps": "Steps to learn the friendships",
        "through_time": "Learn across all slices",
        "batch_size": "Examples in a step",
        "loss": "What training aims at",
        "negatives": "Sampled negatives",
        "dropout": "Noise in training",
        "taste_dropout": "Share of own tastes hidden",
    }
    ablations: ClassVar[dict[str, dict[str, Any]]] = {
        "static alone": {"branches": "static"},
        "dynamic alone": {"branches": "dynamic"},
        "mean of friends": {"social": "mean"},
        "no friends": {"social": "off"},
        "learned item bias": {"item_bias": "learned"},
    }
    shown: ClassVar[tuple[str, ...]] = (
        "slices",
        "width",
        "through_time",
        "learning_rate",
        "weight_decay",
        "dropout",
        "social",
        "branches",
    )
    searched: ClassVar[tuple[str, ...]] = (
        "learning_rate",
        "weight_decay",
        "dropout",
        "taste_dropout",
        "carry",
        "slices",
    )

    @classmethod
    def scaled_to(cls, data: Dataset) -> dict[str, Any]:
        # Large batches are few, so they take longer steps. The decay in each step stays the same.
        batch_size = power_of_two(data.n_users / 10, 64, 16384)  # each step updates every weight, so steps stay few
        stride = min(max(batch_size / 512, 1), 4) ** 0.5
        return {
            "clock": clock_for(data),
            # More slices rank better, but an effect travels one hop a slice, which on a large graph takes seconds.
            "slices": 10 if len(data.social) <= 20_000 else 5,
            "batch_size": batch_size,
            "learning_rate": round(0.008 * stride, 3),
            "weight_decay": round(0.5 / stride, 2),
        }
