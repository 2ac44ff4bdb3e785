"""Finding a model by its name: Heed's own, those of installed packages, and those of the plugins that are named.

A stored run holds only a model's name. What is imported is never read from a run.
"""

import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from recsys_core.errors import HeedError, cause_of
from recsys_core.models.arse.model import Arse
from recsys_core.models.base.contract import Model
from recsys_core.models.baselines import BuyAgain, Ease, ItemKnn, Popularity, Trending
from recsys_core.models.carca.model import Carca
from recsys_core.models.gate.model import Gate
from recsys_core.models.outside.adopted import Adopted
from recsys_core.models.trio.model import Trio

ENTRY_POINTS = "heed.models"
PLUGINS = "HEED_PLUGINS"  # in the environment, so that jobs inherit them
ModelType = type[Model[Any]]
ModelTypeT = TypeVar("ModelTypeT", bound=ModelType)


class Origin(NamedTuple):
    """Where a model that is not Heed's came from, for telling someone who lacks it."""

    package: str = ""
    plugin: str = ""


BUILT_IN: tuple[ModelType, ...] = (Trio, Gate, Arse, Carca, Popularity, Trending, ItemKnn, Ease)
REFERENCE = Popularity  # it costs next to nothing, so it stands beside every run
MODELS = {model.name: model for model in BUILT_IN}  # those that can be trained on any kind of data
FOR_REPEATS: dict[str, ModelType] = {BuyAgain.name: BuyAgain}
TRAINED_ELSEWHERE: dict[str, ModelType] = {Adopted.name: Adopted}
ORIGINS: dict[str, Origin] = {}

_lock = threading.RLock()
_failures: dict[str, str] = {}  # by each thing that has been imported: why it failed, or ""
_importing: list[Origin] = []


def register(model: ModelTypeT) -> ModelTypeT:
    """Let Heed train and open a model by its `name`. It also works as a decorator."""
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise HeedError(f"{model!r} cannot be registered: it is not a subclass of recsys_core.plugin.Model.")
    if lacking := sorted(
        {*model.__abstractmethods__, *(name for name in ("name", "title") if not hasattr(model, name))}
    ):
        raise HeedError(f"{model.__name__} cannot be registered: it lacks {', '.join(lacking)}.")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", model.name):
        raise HeedError(f"A model's name is lower-case letters, digits, - and _, not {model.name!r}.")
    rival = (MODELS | FOR_REPEATS | TRAINED_ELSEWHERE).get(model.name, model)
    if rival.__module__ != model.__module__:  # a notebook may well define its class again
        raise HeedError(f"{rival.__module__} already has a model called {model.name!r}. Give this one another name.")
    model.config_type.settings()  # which refuses a setting that Heed cannot offer
    MODELS[model.name] = model
    ORIGINS[model.name] = origin_now() or Origin(plugin=model.__module__)
    return model


def origin_now() -> Origin | None:
    """The package or plugin that is being imported."""
    return _importing[-1] if _importing else None


def trainable_models() -> dict[str, ModelType]:
    load_plugins()
    return MODELS | FOR_REPEATS


def model_named(name: str) -> ModelType:
    """One that can be trained."""
    if name.strip().lower() not in trainable_models():
        raise HeedError(f"There is no model {name!r}. Choose from: {', '.join(trainable_models())}.{_failed()}")
    return trainable_models()[name.strip().lower()]


def model_of_run(name: str, origin: Origin) -> ModelType:
    if found := (trainable_models() | TRAINED_ELSEWHERE).get(name):
        return found
    if origin.package:
        cause = f"The run says that it comes from the package {origin.package!r}.{_failed()}"
        raise HeedError(f"There is no model {name!r} here. {cause}", "Install that package, if you trust it.")
    cause = f" The run was made with {origin.plugin}." if origin.plugin else ""
    raise HeedError(
        f"There is no model {name!r} here.{cause}{_failed()}",
        "Start Heed with the module or file that registers or wraps it: heed {plugin:FILE.py} ...",
    )


def add_plugins(names: list[str]) -> None:
    """Import these modules or .py files, here and in every job that this process starts."""
    names = [str(Path(name).expanduser().resolve()) if name.endswith(".py") else name for name in names]
    os.environ[PLUGINS] = os.pathsep.join(dict.fromkeys([*_named(), *names]))
    load_plugins()
    for name in names:
        if _failures[name]:
            raise HeedError(_failures[name], "{plugin} takes a module that Python can import, or a file ending in .py.")


def load_plugins() -> None:
    """Each is imported once. One that fails takes only its own models with it."""
    with _lock:
        if ENTRY_POINTS not in _failures:
            _failures[ENTRY_POINTS] = ""
            for point in metadata.entry_points(group=ENTRY_POINTS):
                _load(point.value, Origin(package=point.dist.name if point.dist else point.module), point.load)
        for name in _named():
            _load(name, Origin(plugin=Path(name).name), partial(_import, name))


def _load(key: str, origin: Origin, load: Callable[[], Any]) -> None:
    if key in _failures:
        return
    _failures[key] = ""  # first, since a plugin may itself ask for the models
    _importing.append(origin)
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not land in a command's JSON
            if not isinstance(loaded := load(), ModuleType | None):
                register(loaded)
    except (Exception, SystemExit) as error:  # a script may parse the command line, and leave
        _failures[key] = f"{origin.package or origin.plugin} cannot be imported: {cause_of(error).rstrip('.')}."
    finally:
        _importing.pop()


def _import(name: str) -> None:
    spec = util.spec_from_file_location(f"heed_plugin_{Path(name).stem}", name) if name.endswith(".py") else None
    if spec is None or spec.loader is None:
        import_module(name)
        return
    sys.path.append(str(Path(name).parent))  # as for a script, the files beside it can be imported
    sys.modules[spec.name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def _named() -> list[str]:
    return list(filter(None, os.environ.get(PLUGINS, "").split(os.pathsep)))


def _failed() -> str:
    return "".join(f" {why}" for why in _failures.values() if why)
