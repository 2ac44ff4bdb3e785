"""Telling a stored run with counted parts from one without, by its settings."""

from collections.abc import Mapping
from typing import Any

from recsys_core.models.arse.model import Arse
from recsys_core.models.base.contract import Model
from recsys_core.models.counted.arse import COUNTED_BIASES, CountedArse
from recsys_core.models.counted.gate import CountedGate
from recsys_core.models.gate.model import Gate

Settings = dict[str, Any]
NO_NEW_COUNTS = "It was set up with counted parts, which Heed no longer trains."
_RETIRED = {
    Gate.name: CountedGate.config_type.model_fields.keys() - Gate.config_type.model_fields.keys(),
    Arse.name: CountedArse.config_type.model_fields.keys() - Arse.config_type.model_fields.keys(),
}


def without_counts(model: str, settings: Mapping[str, Any]) -> Settings:
    """The settings that today's model takes."""
    kept = {name: value for name, value in settings.items() if name not in _RETIRED.get(model, ())}
    if model == Arse.name and kept.get("item_bias") in COUNTED_BIASES:
        del kept["item_bias"]
    return kept


def as_stored(model_type: type[Model[Any]], stored: Mapping[str, Any]) -> tuple[type[Model[Any]], Settings]:
    """The class that scores a run with these stored settings, and the settings as that class takes them."""
    settings = model_type.config_type.absent | dict(stored)
    if model_type is Gate and (settings.get("personal_neighbors") or settings.get("personal_words")):
        return CountedGate, settings
    if model_type is Arse and (
        settings.get("personal_friends") or settings.get("similar_items") or settings.get("item_bias") in COUNTED_BIASES
    ):
        return CountedArse, settings
    return model_type, without_counts(model_type.name, settings)
