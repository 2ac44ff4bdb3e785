"""Joining a Ray cluster, or starting one on this machine alone."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from recsys_core.errors import HeedError
from recsys_core.version import __version__

LOCAL = "local"
RETRIES = 3  # of a task whose worker dies


def require_ray() -> None:
    if find_spec("ray") is None:
        raise HeedError("Ray is not installed.", "In Heed's folder, run: pip install '.[ray]'")


@contextmanager
def kept_to_this_machine() -> Iterator[dict[str, Any]]:
    """Within this, a Ray node starts on loopback and contacts nothing outside. Yields the arguments for it."""
    # Ray reads these on import. The second is its switch for single-machine use, on every system.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    from ray._private.node import Node

    # With the dashboard and usage statistics off, Ray still starts the dashboard's process, which asks the cloud
    # providers' metadata addresses where it is. No option stops that. `patch` fails if the method is ever renamed.
    with patch.object(Node, "start_api_server"):
        yield {"include_dashboard": False, "resources": {"TPU": 0}}  # looking for a TPU asks them too


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yields the module `ray`. If the caller has joined a cluster already, that one is used, and left running."""
    require_ray()
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield sys.modules["ray"]
        return
    options: dict[str, Any] = {"address": address, "logging_level": "error", "log_to_driver": False}
    if address == LOCAL:
        with kept_to_this_machine() as alone:
            import ray

            ray.init(**options, **alone, _node_ip_address="127.0.0.1")
    else:
        import ray

        try:
            ray.init(**options)
        except (ConnectionError, ValueError) as error:
            raise HeedError(f"No Ray cluster answers at {address!r}: {error} Give HOST:PORT, or local.") from error
    try:
        yield ray
    finally:
        ray.shutdown()


def check_version(wanted: str) -> None:
    """For a task to call first."""
    if wanted != __version__:
        raise HeedError(f"it has Heed {__version__}")
