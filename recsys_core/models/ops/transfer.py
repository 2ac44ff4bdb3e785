"""Arrays to the device, and back."""

import numpy as np
import torch
from torch import Tensor


def send(values: np.ndarray, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """A copy on the device. The host does not wait for a CUDA device to finish its earlier work."""
    on_host = torch.tensor(np.ascontiguousarray(values), dtype=dtype, device="cpu")
    return on_host.to(device, non_blocking=device.type == "cuda")


def to_numpy(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()
