"""Whether a visitor is the app's owner, at the machine itself. docs/hosting.md states the rules."""

import ipaddress
import os
from collections.abc import Mapping
from urllib.parse import urlsplit

# `heed app` leaves its choices in the environment, where the pages and their jobs find them.
ALLOW_WRITES = "HEED_ALLOW_WRITES"  # 1 for everyone, or 0 for nobody
APP_DEVICE = "HEED_DEVICE"
_OF_A_PROXY = ("forwarded", "x-forwarded-", "x-real-ip", "via")


def is_local(address: str | None) -> bool:
    try:
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return False


def host_in(address: str) -> str | None:
    """The host alone, from a URL or from a name with a port."""
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname
    except ValueError:
        return None


def may_write(address: str | None, headers: Mapping[str, str] | None = None) -> bool:
    """Whether a request to a server at this address may name server paths, upload, train and delete."""
    if chosen := os.environ.get(ALLOW_WRITES):
        return chosen == "1"
    sent = {name.lower(): value for name, value in (headers or {}).items()}
    places = [address, *(host_in(sent[name]) for name in ("host", "origin") if name in sent)]
    return all(map(is_local, places)) and not any(name.startswith(_OF_A_PROXY) for name in sent)
