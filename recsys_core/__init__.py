"""Heed's Python API. The names in `__all__` are public, and so are the modules `plot`, `plugin` and `testing`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recsys_core.errors import HeedError
from recsys_core.version import __version__ as __version__

if TYPE_CHECKING:
    from recsys_core import plot as plot
    from recsys_core.api.comparing import compare, diff
    from recsys_core.api.run import Run
    from recsys_core.api.training import adopt, load_run, train, wrap
    from recsys_core.explain.whatif import WhatIf
    from recsys_core.ingest.load import load_data
    from recsys_core.models.registry import register

__all__ = [
    "HeedError",
    "Run",
    "WhatIf",
    "adopt",
    "compare",
    "diff",
    "load_data",
    "load_run",
    "register",
    "train",
    "wrap",
]
_HOMES = {
    "Run": "api.run",
    "WhatIf": "explain.whatif",
    "adopt": "api.training",
    "compare": "api.comparing",
    "diff": "api.comparing",
    "load_data": "ingest.load",
    "load_run": "api.training",
    "register": "models.registry",
    "train": "api.training",
    "wrap": "api.training",
}


def __getattr__(name: str) -> Any:
    # PyTorch takes seconds to import, and `heed --help` should not wait for it.
    if name == "plot":
        return import_module(f"{__name__}.plot")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
