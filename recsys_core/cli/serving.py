"""`heed app`."""

import os
import sys
from typing import Annotated

from typer import Option

from recsys_core.errors import HeedError
from recsys_core.hosting import ALLOW_WRITES, APP_DEVICE, host_in, is_local, may_write
from recsys_core.paths import APP_ROOT

_EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(
    port: Annotated[int | None, Option(min=1, max=65535, help="The first free one from 8501, if left out.")] = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    public_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="The name by which visitors reach a proxy or a tunnel.")
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="Let nobody upload, train or delete, even here.")] = False,
    allow_writes: Annotated[
        bool, Option("--allow-writes", help="Let every visitor upload, train, delete and name server paths.")
    ] = False,
    device: Annotated[
        str | None,
        Option(metavar="auto|cpu|cuda[:N]|mps", help="Where to explain, audit and report. cpu, if left out."),
    ] = None,
) -> None:
    """Open the app in a browser."""
    import runpy

    if read_only and allow_writes:
        raise HeedError("The app cannot be both read-only and writable.", "Leave out {read_only} or {allow_writes}.")
    names = [_name_of(typed) for typed in public_host or ()]
    options = [*_addresses(host, names), *([f"--server.port={port}"] if port else [])]
    if device:
        from recsys_core.training.devices import pick_device

        os.environ[APP_DEVICE] = str(pick_device(device))
    # A proxy need not say that it is one, so once there is a public name, no request is known to be the owner's.
    if allow_writes or read_only or (names and ALLOW_WRITES not in os.environ):
        os.environ[ALLOW_WRITES] = str(int(allow_writes))
    if not may_write(host):  # Streamlit would hold an upload in memory, though no page asks for one
        options.append("--server.maxUploadSize=1")
    sys.argv = ["streamlit", "run", str(APP_ROOT / "app.py"), *options]
    runpy.run_module("streamlit", run_name="__main__")


def _name_of(typed: str) -> str:
    name = host_in(typed.strip())
    if not name:
        raise HeedError(f"{typed!r} is not the name of a host.", "Give one such as {public_host:heed.example.org}.")
    return name


def _addresses(host: str, public: list[str]) -> list[str]:
    """Streamlit's options for where it listens, which names it answers to, and what it prints and opens."""
    # With no public name, visitors to a shared address may know this machine by any.
    names = ["127.0.0.1", "localhost", "::1", host, *public] if public or is_local(host) else ["*"]
    shown = "localhost" if host in _EVERY_ADDRESS else _bracketed(host)
    return [
        f"--server.address={host}",
        f"--browser.serverAddress={shown}",  # naming it also stops a look-up of the machine's public address
        *(f"--server.allowedHosts={name}" for name in dict.fromkeys(names)),
        *(f"--server.corsAllowedOrigins=https://{_bracketed(name)}" for name in public),  # only its host is compared
    ]


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
