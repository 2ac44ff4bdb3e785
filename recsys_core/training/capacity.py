"""Whether a job fits in memory, judged before it starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import torch

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError, Wording, as_flag, cause_of
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model
from recsys_core.models.base.registry import trainable_models
from recsys_core.training.devices import pick_device


def free_bytes(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available


def needed_bytes(model_type: type[Model[Any]], config: Config, data: Dataset) -> int:
    return int(4 * sum(model_type.footprint(config, data).values()))


def check_job(model_type: type[Model[Any]], config: Config, data: Dataset, device: torch.device) -> None:
    model_type.check(config, data)
    needed, free = needed_bytes(model_type, config, data), free_bytes(device)
    if needed > free:
        raise HeedError(
            f"{model_type.title} needs about {needed / 1e9:,.1f} GB for this data, and {free / 1e9:,.1f} GB is free"
            f"{' on the GPU' * (device.type == 'cuda')}.",
            _remedy(model_type, config, data),
        )


def fitness(data: Dataset, wording: Wording = as_flag) -> tuple[list[str], dict[str, list[str]]]:
    """The models that can train on this data, and for each model what it would lack, or why it cannot."""
    trainable, notes = [], {}
    for name, model_type in trainable_models().items():
        try:
            check_job(model_type, model_type.config_type.resolve(data), data, pick_device("auto"))
            trainable.append(name)
            notes[name] = model_type.lacks(data)
        except Exception as error:  # a plugin's fault rules out its own model alone
            notes[name] = [cause_of(error, wording)]
    return trainable, notes


@contextmanager
def explaining_memory(model_type: type[Model[Any]], config: Config, data: Dataset) -> Iterator[None]:
    """Where the estimate was too low, or others took the memory, name the setting all the same."""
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
    footprint = model_type.footprint(config, data)
    return max(footprint, key=footprint.__getitem__, default="Shrink the data with {core}.")
