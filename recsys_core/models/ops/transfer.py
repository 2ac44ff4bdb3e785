"""Arrays to the device, and back."""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")
_BYTES_A_BLOCK = 2**30  # that must be free for each: several times what a block of scores takes


def send(values: np.ndarray, like: Tensor) -> Tensor:
    """A copy on the device of `like`, with floats in its precision. The host does not wait for a CUDA device."""
    on_host = torch.tensor(
        np.ascontiguousarray(values), dtype=like.dtype if values.dtype.kind == "f" else None, device="cpu"
    )
    return on_host.to(like.device, non_blocking=like.is_cuda)


def on_host(like: Tensor) -> Tensor:
    """What to build a batch like, before it is shipped."""
    return torch.empty(0, dtype=like.dtype, device="cpu")


def ship(batch: T, device: torch.device) -> T:
    """Tuples and dataclasses of host tensors, on the device."""
    return batch if device.type == "cpu" else packed(batch, device)


def packed(batch: T, device: torch.device) -> T:
    """All the tensors travel in one copy. It is pinned for CUDA, so the host builds the next batch meanwhile."""
    found: list[Tensor] = []
    _each(batch, found.append)
    ends = np.cumsum([-(-tensor.nbytes // 16) * 16 for tensor in found]).tolist()

    def views(buffer: Tensor) -> list[Tensor]:
        places = zip([0, *ends[:-1]], found, strict=True)
        return [buffer[start : start + one.nbytes].view(one.dtype).view(one.shape) for start, one in places]

    buffer = torch.empty(ends[-1], dtype=torch.uint8, device="cpu", pin_memory=device.type == "cuda")
    for view, tensor in zip(views(buffer), found, strict=True):
        view.copy_(tensor)
    arrived = iter(views(buffer.to(device, non_blocking=device.type == "cuda")))
    return _each(batch, lambda _: next(arrived))


def _each(tree: Any, change: Callable[[Tensor], Any]) -> Any:
    if isinstance(tree, Tensor):
        return change(tree)
    if is_dataclass(tree) and not isinstance(tree, type):
        return type(tree)(*_each(tuple(vars(tree).values()), change))
    if isinstance(tree, tuple):
        return getattr(tree, "_make", tuple)([_each(branch, change) for branch in tree])
    return tree


def room_on(device: torch.device) -> int:
    """How many times larger a block of work should be than on a CPU, where it must fit the cache."""
    return min(max(free_on_card(device) // _BYTES_A_BLOCK, 1), 16) if device.type == "cuda" else 1


def free_on_card(device: torch.device) -> int:
    """In bytes. What PyTorch keeps from earlier work is free to the next."""
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + idle


def to_numpy(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()
