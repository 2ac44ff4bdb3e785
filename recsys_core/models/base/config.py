"""What every model's config is made of. Sliders, `--set`, sweeps and the docs all derive from these fields."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, ValidationInfo, field_validator

from recsys_core.data.dataset import Dataset, Subset
from recsys_core.errors import HeedError


def described(
    text: str, low: float | None = None, high: float | None = None, *, log: bool = False, group: str = "Model"
) -> Any:
    """A hyperparameter's help and bounds. `log` marks one that matters by its order of magnitude."""
    return Field(description=text, ge=low, le=high, json_schema_extra={"log": log, "group": group})


def power_of_two(near: float, low: int, high: int) -> int:
    return int(2 ** round(math.log2(min(max(near, low), high))))


def clock_for(data: Dataset) -> str:
    """When the next event will come: soon after the user's last, where the split holds events out all through time."""
    if not data.has_times or data.split == "none":
        return "end"
    times, subsets = data.events["timestamp"], data.events["subset"]
    return "own" if times[subsets == Subset.VALID].median() < times[subsets == Subset.TRAIN].max() else "end"


def spelled(settings: Mapping[str, Any]) -> list[str]:
    """As `--set` takes them."""
    return [f"{name}={typed(value)}" for name, value in settings.items()]


def typed(value: Any) -> str:
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")


@dataclass(frozen=True)
class Setting:
    """One field of a config, flattened for whoever lays it out."""

    name: str
    label: str  # in plain words
    type: str  # "boolean", "integer", "number", or "string" for a choice
    default: Any
    help: str
    group: str
    low: Any = None  # with `high`, the range that sliders and searches cover
    high: Any = None
    log: bool = False
    choices: tuple[Any, ...] = ()
    bounded: bool = False  # whether nothing outside that range is allowed
    examples: tuple[Any, ...] = ()  # of a text that may be anything

    @classmethod
    def of(cls, name: str, label: str, field: Mapping[str, Any]) -> Self:
        """From a field's JSON schema. A number with no bounds gets a range round its default."""
        if field.get("type") not in ("boolean", "integer", "number", "string") or "default" not in field:
            raise HeedError(f"The setting {name!r} needs a default, and must be a bool, int, float, str or Literal.")
        default = field["default"]
        choices = tuple(field.get("enum", [field["const"]] if "const" in field else []))
        plain = cls(name, label, field["type"], default, field.get("description", ""), field.get("group", "Model"))
        if choices or field["type"] in ("boolean", "string"):
            return replace(plain, choices=choices, examples=tuple(field.get("examples", ())))
        step = 1 if field["type"] == "integer" else (abs(default) or 1) / 100  # in from a bound that is ruled out
        near = (math.ceil(default / 8) if field["type"] == "integer" else default / 8, default * 8)
        low, high = sorted(near) if default else (0, 8 if field["type"] == "integer" else 1)
        if field["type"] == "number" and 0.01 <= default < 1:  # most such settings are chances
            high = min(high, max(default, 0.9))
        low = field.get("minimum", field["exclusiveMinimum"] + step if "exclusiveMinimum" in field else low)
        high = field.get("maximum", field["exclusiveMaximum"] - step if "exclusiveMaximum" in field else high)
        return replace(
            plain, low=low, high=high, log=field.get("log", low > 0), bounded={"minimum", "maximum"} <= field.keys()
        )

    @property
    def least(self) -> float:
        """Where its scale starts. A log scale cannot start at 0, so it spans five orders of magnitude."""
        if self.low or not self.log:
            return self.low
        return 1 if self.type == "integer" else self.high / 1e5

    @property
    def options(self) -> tuple[Any, ...]:
        """For a setting that is not a number: all the values that Heed knows of."""
        return self.choices or self.examples or ((False, True) if self.type == "boolean" else (self.default,))

    @property
    def allowed(self) -> str:
        if self.type == "boolean":
            return "true or false"
        if self.choices:
            return " or ".join(map(str, self.choices))
        noun = {"integer": "a whole number", "number": "a number", "string": "text"}[self.type]
        return f"{noun} from {self.low:g} to {self.high:g}" if self.bounded else noun


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    labels: ClassVar[dict[str, str]] = {}  # what the pages call each setting, before its name
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    absent: ClassVar[dict[str, Any]] = {}  # what a stored config meant, if it is older than one of these settings
    ablations: ClassVar[dict[str, dict[str, Any]]] = {}
    studies: ClassVar[dict[str, tuple[Any, ...]]] = {}  # the sensitivity curves that are one click away
    searched: ClassVar[tuple[str, ...]] = ()  # the few that a search varies
    shown: ClassVar[tuple[str, ...]] = ()  # those whose sliders are in sight, if not `searched` and the first others

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        return cls._choice(info.field_name or "", value)

    @classmethod
    def _choice(cls, name: str, value: Any) -> Any:
        """The choice that was typed, in any letter case."""
        choices = get_args(cls.model_fields[name].annotation)
        return next((one for one in choices if str(one).lower() == str(value).strip().lower()), value)

    @property
    def variant(self) -> str:
        """What a label adds for the paper's preset: its switches as published, and its numbers too or else adjusted."""
        paper = self.presets.get("paper", {})
        fields = type(self).model_fields
        switches = [name for name, value in paper.items() if isinstance(value, bool | str)]
        changed = {name for name, value in paper.items() if getattr(self, name) != value} - {"epochs", "patience"}
        if changed & set(switches) or all(paper[name] == fields[name].default for name in switches):
            return ""
        return " (paper, adjusted)" if changed else " (paper)"

    @classmethod
    def scaled_to(cls, data: Dataset) -> dict[str, Any]:
        """The defaults that depend on the size of the data."""
        return {}

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        fields = cls.model_json_schema()["properties"]
        return {name: Setting.of(name, cls.labels.get(name, ""), field) for name, field in fields.items()}

    @classmethod
    def leading(cls) -> list[str]:
        return list(cls.shown or dict.fromkeys([*cls.searched, *cls.model_fields]))[:8]

    @classmethod
    def resolve(cls, data: Dataset, changes: Mapping[str, Any] | None = None, preset: str | None = None) -> Self:
        """The defaults for this data, then the preset, then the changes."""
        return cls.checked({**cls.scaled_to(data), **cls.preset(preset), **(changes or {})})

    @classmethod
    def preset(cls, name: str | None) -> dict[str, Any]:
        if name is not None and name not in cls.presets:
            offer = f"Choose from: {', '.join(cls.presets)}." if cls.presets else "It has none."
            raise HeedError(f"This model has no preset {name!r}. {offer}")
        return cls.presets.get(name or "", {})

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise HeedError(cls._complaint(error.errors()[0])) from None

    @classmethod
    def value_of(cls, name: str, value: Any) -> Any:
        """One setting's value in its own type, within its bounds, whatever the others are."""
        try:
            return getattr(cls.model_validate({name: value}), name)
        except ValidationError as error:
            if error.errors()[0]["loc"]:
                raise HeedError(cls._complaint(error.errors()[0])) from None
        # It only clashes with another setting's default, which a sweep may change as well.
        annotation: Any = cls.model_fields[name].annotation
        return TypeAdapter(annotation).validate_python(cls._choice(name, value))

    @classmethod
    def _complaint(cls, error: Mapping[str, Any]) -> str:
        if not error["loc"]:
            return str(error["msg"]).removeprefix("Value error, ")
        name = str(error["loc"][0])
        settings = cls.settings()
        if name in settings:
            if not settings[name].bounded and str(error["type"]).startswith(("greater", "less", "value_error")):
                return f"{name} cannot be {error['input']!r}. {error['msg'].removeprefix('Value error, ')}."
            return f"{name} must be {settings[name].allowed}, not {error['input']!r}."
        close = difflib.get_close_matches(name.lower(), settings, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        return f"There is no setting {name!r}.{hint} This model has: {', '.join(settings) or 'none'}."


Epochs = Annotated[int, described("Most passes over the training events.", 1, 2000, log=True, group="Training")]
Patience = Annotated[
    int, described("Epochs without a better validation NDCG@10 before stopping.", 1, 2000, log=True, group="Training")
]
LearningRate = Annotated[float, described("Adam's step size.", 1e-5, 1.0, log=True, group="Training")]
WeightDecay = Annotated[float, described("Pull of every weight towards zero.", 0.0, 10.0, log=True, group="Training")]
Averaging = Annotated[
    float,
    described(
        "Score with a running average of the weights that keeps this much of itself each epoch. 0 is off.",
        0.0,
        0.95,
        group="Training",
    ),
]
Clock = Annotated[
    Literal["own", "end"],
    described("Rank each user at the time of their own last event, or everyone at the end of the data."),
]
Negatives = Annotated[
    int, described("Items drawn for a batch to rank the true ones against.", 1, 8192, log=True, group="Training")
]


class NeuralConfig(Config):
    """What the training loop reads. Each model restates the fields whose default it changes."""

    searched: ClassVar[tuple[str, ...]] = ("learning_rate", "weight_decay")
    labels: ClassVar[dict[str, str]] = {
        "epochs": "Most passes over the data",
        "patience": "Passes to wait for a gain",
        "learning_rate": "Size of each step",
        "weight_decay": "Pull towards small weights",
        "decoupled_decay": "Pull apart from the loss",
        "averaging": "Smoothing of the weights",
    }

    epochs: Epochs = 50
    patience: Patience = 8
    learning_rate: LearningRate = 0.003
    weight_decay: WeightDecay = 0.01
    decoupled_decay: Annotated[
        bool, described("Apply weight decay as AdamW does, not as an L2 term in the loss.", group="Training")
    ] = True
    averaging: Averaging = 0.0
