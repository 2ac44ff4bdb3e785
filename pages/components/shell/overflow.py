"""Values that are too long for a URL. The server keeps the latest in memory, and the URL names them by a digest."""

import hashlib
import threading
from urllib.parse import urlencode

_MOST_BYTES = 7000  # a proxy commonly refuses 8 KB
_MOST_KEPT = 64
_PREFIX = "~kept-"
_KEPT = dict[str, str]()
_LOCK = threading.Lock()


def is_token(value: str) -> bool:
    return value.startswith(_PREFIX) and len(value) == len(_PREFIX) + 32


def packed(query: dict[str, str]) -> dict[str, str]:
    query = dict(query)
    for name in sorted(query, key=lambda name: -len(query[name])):
        if len(urlencode(query)) > _MOST_BYTES and not is_token(query[name]):
            query[name] = _keep(query[name])
    return query


def unpacked(value: str | None) -> str | None:
    """None for a value that is no longer kept."""
    return _KEPT.get(value) if value and is_token(value) else value


def _keep(value: str) -> str:
    token = _PREFIX + hashlib.sha256(value.encode()).hexdigest()[:32]
    with _LOCK:
        _KEPT[token] = _KEPT.pop(token, value)  # at the end, with the newest
        for oldest in list(_KEPT)[:-_MOST_KEPT]:
            del _KEPT[oldest]
    return token
