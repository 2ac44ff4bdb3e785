"""Heed's Python API. The names in `__all__` are public, and so are the modules `plot`, `plugin` and `testing`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recsys_core.errors import HeedError
from recsys_core.version import __version__ as __version__

if TYPE_CHECKING:
    from recsys_core import plot as plot
    from recsys_core.api.comparison import compare
    from recsys_core.api.outside import adopt, wrap
    from recsys_core.api.public import Run
    from recsys_core.api.training import load_run, train
    from recsys_core.api.updating import diff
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
    "Run": "api.public",
    "WhatIf": "explain.whatif",
    "adopt": "api.outside",
    "compare": "api.comparison",
    "diff": "api.updating",
    "load_data": "ingest.load",
    "load_run": "api.training",
    "register": "models.registry",
    "train": "api.training",
    "wrap": "api.outside",
}


def __getattr__(name: str) -> Any:
    # PyTorch takes seconds to import, and `heed --help` should not wait for it.
    if name == "plot":
        return import_module(f"{__name__}.plot")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
