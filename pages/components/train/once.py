"""A double click, or the same click in two tabs, starts one job."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from recsys_core.data.dataset import Dataset
from recsys_core.store.activity import is_active
from recsys_core.store.library import own_runs
from recsys_core.store.sweeps import own_sweeps

Keys = TypeVar("Keys", str, list[str])
_STARTED = dict[str, Any]()
_LOCK = threading.Lock()


def once(submit: Callable[..., Keys], *arguments: Any, **options: Any) -> Keys:
    """What `submit` returns. While a job that it started with these arguments is active, it is not called again."""
    plain = [one.digest if isinstance(one, Dataset) else one for one in arguments]
    request = repr((submit.__name__, plain, options))
    with _LOCK:
        for ended in [one for one, keys in _STARTED.items() if not _active(keys)]:
            del _STARTED[ended]
        if request not in _STARTED:
            _STARTED[request] = submit(*arguments, **options)
        return _STARTED[request]


def _active(keys: str | list[str]) -> bool:
    each = [keys] if isinstance(keys, str) else keys
    return any(is_active(own_runs() / key, "train") or is_active(own_sweeps() / key, "sweep") for key in each)
