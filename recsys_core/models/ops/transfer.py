"""Arrays to the device, and back."""

import numpy as np
import torch
from torch import Tensor

_BYTES_A_BLOCK = 2**30  # that must be free for each: several times what a block of scores takes


def send(values: np.ndarray, like: Tensor) -> Tensor:
    """A copy on the device of `like`, with floats in its precision. The host does not wait for a CUDA device."""
    on_host = torch.tensor(
        np.ascontiguousarray(values), dtype=like.dtype if values.dtype.kind == "f" else None, device="cpu"
    )
    return on_host.to(like.device, non_blocking=like.is_cuda)


def room_on(device: torch.device) -> int:
    """How many times larger a block of work should be than on a CPU, where it must fit the cache."""
    return min(max(free_on_card(device) // _BYTES_A_BLOCK, 1), 16) if device.type == "cuda" else 1


def free_on_card(device: torch.device) -> int:
    """In bytes. What PyTorch keeps from earlier work is free to the next."""
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + idle


def to_numpy(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()
