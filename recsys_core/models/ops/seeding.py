"""Random streams that repeat."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def seeded(seed: int, epoch: int) -> Iterator[np.random.Generator]:
    """Each epoch has its own streams, so a resumed run repeats an unbroken one. The caller's are left alone."""
    rng = np.random.default_rng([seed, epoch])
    with torch.random.fork_rng(devices=[0] if torch.cuda.is_initialized() else []):
        torch.manual_seed(int(rng.integers(2**62)))
        yield rng
