"""What a model in another package is built from. These names are public; docs/plugins.md describes them."""

from recsys_core.models.base.config import Config, NeuralConfig, described
from recsys_core.models.base.contract import Model, NeuralModel, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import ITEMS, PAST_ITEMS, PIECES, USERS, Evidence, Kind, Map
from recsys_core.models.ops.devices import to_numpy
from recsys_core.models.registry import register

__all__ = [
    "ITEMS",
    "PAST_ITEMS",
    "PIECES",
    "USERS",
    "Config",
    "Edit",
    "Evidence",
    "Kind",
    "Map",
    "Model",
    "NeuralConfig",
    "NeuralModel",
    "Scorer",
    "described",
    "register",
    "to_numpy",
]
