"""Random streams that repeat."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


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
