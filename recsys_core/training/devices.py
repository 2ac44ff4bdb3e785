"""Where a model runs: choosing a device, whether a job fits its memory, and what to say when it does not."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import torch

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError, Wording, as_flag, cause_of
from recsys_core.hosting import APP_DEVICE
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model
from recsys_core.models.ops.devices import free_on_card
from recsys_core.models.registry import FOR_REPEATS, trainable_models
from recsys_core.store.runs import CPU

_THREADS = torch.get_num_threads()
_LEAST_ON_A_CARD = 5 * 10**8  # bytes. With less than this free, a GPU counts as full
_ROOT = Path("/")
# For versions 2 and 1: the files of the limit and the use, and the counts of cached files, which give way on demand.
_GROUP_FILES = {
    "": ("memory.max", "memory.current", "active_file", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file", "total_inactive_file"),
}


def spare_half_the_cores() -> None:
    """For the app. An explanation gains little from more, and idle threads spin on the cores that a browser needs."""
    torch.set_num_threads(max(_THREADS // 2, 1))


def available_devices() -> list[str]:
    """The fastest first. "cuda" is the first card."""
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    gpus = [f"cuda:{number}" if number else "cuda" for number in range(cards)]
    if torch.backends.mps.is_available():
        gpus.append("mps")
    return [*gpus, "cpu"]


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


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return free_on_card(device)
    return min([psutil.virtual_memory().available, *_room_in_control_groups()])


def _room_in_control_groups() -> Iterator[int]:
    """Linux limits a container or a batch job by its groups, while the system's figures are the whole host's."""
    listing = _ROOT / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controller, path = line.split(":", 2)
        if names := _GROUP_FILES.get(controller):
            own = Path(path.lstrip("/"))
            for group in (_ROOT / "sys/fs/cgroup" / controller / place for place in (own, *own.parents)):
                with suppress(OSError, ValueError, KeyError):  # this level is hidden, or has no limit
                    most, used = (int((group / name).read_text()) for name in names[:2])
                    counts = dict(row.split() for row in (group / "memory.stat").read_text().splitlines())
                    yield max(most - used + sum(int(counts[name]) for name in names[2:]), 0)


def check_job(model_type: type[Model[Any]], config: Config, data: Dataset, device: torch.device) -> None:
    """Refuse a job that cannot work. Only a model whose size is known beforehand, such as EASE, has a footprint."""
    model_type.check(config, data)
    footprint = model_type.footprint(config, data)
    needed = 4 * sum(footprint.values())
    free = free_bytes(device)
    where = " on the GPU" if device.type == "cuda" else ""
    if needed > free:
        raise HeedError(
            f"{model_type.title} needs about {needed / 1e9:,.1f} GB for this data, "
            f"and {free / 1e9:,.1f} GB is free{where}.",
            _remedy(model_type, config, data),
        )
    if device.type == "cuda" and free < _LEAST_ON_A_CARD:
        raise HeedError(f"Only {free / 1e9:,.1f} GB is free on the GPU.", "Wait for it, or use {device:cpu}.")


def device_for(model_type: type[Model[Any]], config: Config, data: Dataset, wanted: str) -> tuple[torch.device, str]:
    """Where a job trains and, if `auto` had to pass over a GPU, a warning that says why."""
    device = CPU if model_type.host_only else pick_device(wanted)
    try:
        check_job(model_type, config, data, device)
    except HeedError as error:
        if wanted != "auto" or device == CPU:
            raise
        check_job(model_type, config, data, CPU)
        return CPU, f"{error.cause} So it trains on the CPU."
    return device, ""


def fitness(data: Dataset, wording: Wording = as_flag) -> tuple[list[str], dict[str, list[str]]]:
    """The models that can train on this data, and for each model what it would lack, or why it cannot.

    It goes by the host's memory, since a job falls back to that, and since asking a GPU would hold on to it.
    """
    trainable = []
    notes = {}
    for name, model_type in trainable_models().items():
        if name in FOR_REPEATS and not data.keeps_repeats:
            continue
        try:
            check_job(model_type, model_type.config_type.resolve(data), data, CPU)
            trainable.append(name)
            notes[name] = model_type.lacks(data)
        except Exception as error:  # a plugin's fault rules out its own model alone
            notes[name] = [cause_of(error, wording)]
    return trainable, notes


@contextmanager
def explaining_memory(model_type: type[Model[Any]], config: Config, data: Dataset) -> Iterator[None]:
    """Turn running out of memory into a message that names the settings to lower."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # Only CUDA's allocator has an error type of its own.
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
            words in str(error) for words in ("can't allocate memory", "not enough memory", "out of memory")
        ):
            raise HeedError("Training ran out of memory.", _remedy(model_type, config, data)) from error
        raise


def _remedy(model_type: type[Model[Any]], config: Config, data: Dataset) -> str:
    if footprint := model_type.footprint(config, data):
        return max(footprint, key=footprint.__getitem__)
    sizes = [name for name in ("batch_size", "negatives", "width", "neighbors") if type(dict(config).get(name)) is int]
    return f"Lower {' or '.join(sizes)}, or shrink the data with {{core}}." if sizes else "Shrink the data with {core}."
