"""Arrays to the device, and back."""

import numpy as np
import torch
from torch import Tensor


def send(values: np.ndarray, like: Tensor) -> Tensor:
    """A copy on the device of `like`, with floats in its precision. The host does not wait for a CUDA device."""
    on_host = torch.tensor(
        np.ascontiguousarray(values), dtype=like.dtype if values.dtype.kind == "f" else None, device="cpu"
    )
    return on_host.to(like.device, non_blocking=like.is_cuda)


def to_numpy(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()
