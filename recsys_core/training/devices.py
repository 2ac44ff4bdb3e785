"""Choosing where a model runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from recsys_core.errors import HeedError

_AVAILABLE: dict[str, Callable[[], bool]] = {
    "cuda": torch.cuda.is_available,
    "mps": torch.backends.mps.is_available,
    "cpu": lambda: True,
}


_THREADS = torch.get_num_threads()


def spare_half_the_cores() -> None:
    """For the app. An explanation gains little from more, and idle threads spin on the cores that a browser needs."""
    torch.set_num_threads(max(_THREADS // 2, 1))


@contextmanager
def every_core() -> Iterator[None]:
    """As a job has them."""
    before = torch.get_num_threads()
    torch.set_num_threads(_THREADS)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def available_devices() -> list[str]:
    """The fastest first."""
    return [name for name, available in _AVAILABLE.items() if available()]


def pick_device(name: str) -> torch.device:
    name = name.strip().lower()
    if name == "auto":
        return torch.device(available_devices()[0])
    if name not in _AVAILABLE:
        raise HeedError(f"There is no device {name!r}.", "{device} must be auto, cpu, cuda or mps.")
    if not _AVAILABLE[name]():
        raise HeedError(f"PyTorch finds no {name} GPU on this machine.", "Use {device:cpu}, or {device:auto}.")
    return torch.device(name)
