"""The app, served for real on loopback, and the Chromium that drives it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from recsys_core.store.activity import TASKS, mark_of

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
PATIENCE = 120  # seconds; a limit on hanging, not a test of speed


@dataclass
class Server:
    url: str
    home: Path
    pid: int


def browser_path():
    """The headless shell comes first: it is the same engine, and draws no window of its own."""
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    found = filter(None, map(shutil.which, names))
    return os.environ.get("HEED_BROWSER") or next(found, None)


@contextmanager
def serving(home, threads=1, heed=(sys.executable, "-m", "recsys_core.cli"), flags=()):
    port = free_port()
    settings = {"HEED_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"}
    settings |= {"OMP_NUM_THREADS": str(threads)} if threads else {}
    command = [*heed, "app", "--port", str(port), *flags]
    process = subprocess.Popen(command, cwd=home, env=os.environ | settings, stdout=subprocess.DEVNULL)
    try:
        wait_for(process, port)
        yield Server(f"http://127.0.0.1:{port}", home, process.pid)
    finally:
        process.kill()
        process.wait()
        for folder in (*home.glob("runs/*"), *home.glob("sweeps/*")):  # jobs outlive the server
            for mark in filter(None, (mark_of(folder, task) for task in TASKS)):
                if mark.alive and mark.pid != os.getpid():
                    with suppress(psutil.Error):
                        psutil.Process(mark.pid).kill()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(process, port):
    deadline = time.monotonic() + PATIENCE
    while not _listens(port):
        assert process.poll() is None and time.monotonic() < deadline, "the server did not start"
        time.sleep(0.05)


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
