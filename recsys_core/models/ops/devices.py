"""Computing alike on every device: arrays there and back, full precision, and random streams that repeat."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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


@contextmanager
def full_precision() -> Iterator[None]:
    with ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        products = torch.backends.cuda.matmul
        if products.fp32_precision == "tf32":
            products.fp32_precision = "ieee"
            stack.callback(setattr, products, "fp32_precision", "tf32")
        yield


@contextmanager
def scoring() -> Iterator[None]:
    with torch.no_grad(), full_precision():
        yield


@contextmanager
def seeded(seed: int, epoch: int, device: torch.device | None = None) -> Iterator[np.random.Generator]:
    """Each epoch has its own streams, so a resumed run repeats an unbroken one. The caller's are left alone."""
    rng = np.random.default_rng([seed, epoch])
    on_card = device is not None and device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_card else []):
        start = int(rng.integers(2**62))
        torch.default_generator.manual_seed(start)
        if on_card:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(start)
        elif device is not None and device.type == "mps":
            torch.mps.manual_seed(start)
        yield rng
