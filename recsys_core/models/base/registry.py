"""The models. Another one is a class under `contract.Model`, and its name in `MODELS`."""

from typing import Any

from recsys_core.errors import HeedError
from recsys_core.models.arse.model import Arse
from recsys_core.models.base.contract import Model
from recsys_core.models.baselines import Ease, ItemKnn, Popularity
from recsys_core.models.carca.model import Carca
from recsys_core.models.gate.model import Gate

_ALL: list[type[Model[Any]]] = [Gate, Arse, Carca, Popularity, ItemKnn, Ease]
MODELS = {model.name: model for model in _ALL}


def model_named(name: str) -> type[Model[Any]]:
    if name.strip().lower() not in MODELS:
        raise HeedError(f"There is no model {name!r}. Choose from: {', '.join(MODELS)}.")
    return MODELS[name.strip().lower()]
