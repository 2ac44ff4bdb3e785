"""Computing in 32 bits, whatever the caller has set. In fewer, a receipt's shares would miss its score."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch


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
