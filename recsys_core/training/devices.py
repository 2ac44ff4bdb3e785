"""Choosing where a model runs."""

import os
import re

import torch

from recsys_core.errors import HeedError
from recsys_core.hosting import APP_DEVICE

_THREADS = torch.get_num_threads()


def spare_half_the_cores() -> None:
    """For the app. An explanation gains little from more, and idle threads spin on the cores that a browser needs."""
    torch.set_num_threads(max(_THREADS // 2, 1))


def available_devices() -> list[str]:
    """The fastest first. "cuda" is the first card."""
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    gpus = [f"cuda:{number}" if number else "cuda" for number in range(cards)]
    return [*gpus, *["mps"] * torch.backends.mps.is_available(), "cpu"]


def device_named(name: str) -> str:
    """The name, checked and plainly spelt. It computes nothing, so the app's server never holds a card."""
    name = name.strip().lower().replace("cuda:0", "cuda")
    available = available_devices()
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise HeedError(f"There is no device {name!r}.", "{device} must be auto, cpu, cuda, cuda:N or mps.")
    if name not in ("auto", *available):
        if name.startswith("cuda") and not torch.backends.cuda.is_built():
            cause = f"PyTorch finds no {name} GPU, since its build ({torch.__version__}) has no CUDA."
            raise HeedError(cause, "Install a CUDA build from pytorch.org, or use {device:cpu}.")
        raise HeedError(f"PyTorch finds no {name} GPU on this machine.", "Use {device:cpu}, or {device:auto}.")
    return "cpu" if available == ["cpu"] else name


def pick_device(name: str) -> torch.device:
    name = device_named(name)
    if name == "auto":
        return torch.device(next(one for one in available_devices() if not _fault_of(one)))
    if fault := _fault_of(name):
        way_out = "Install a build of PyTorch for this GPU, or use {device:cpu}."
        if "memory" in fault:
            way_out = "Its memory is full. Wait for what is using it, or use {device:cpu}."
        raise HeedError(f"PyTorch finds {name}, but cannot compute on it: {fault}.", way_out)
    return torch.device(name)


def app_device() -> torch.device:
    """Where the pages explain, and where their audits and reports run."""
    return pick_device(os.environ.get(APP_DEVICE) or "cpu")


def _fault_of(name: str) -> str:
    """PyTorch lists a card even if its build has no kernels for it. Only computing shows that."""
    try:
        torch.ones(1, device=name).add(1).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0].rstrip(".")
    return ""
