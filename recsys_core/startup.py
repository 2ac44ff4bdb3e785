"""What makes one of Heed's own processes start and end sooner. A program that imports Heed is left as it is."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_garbage_rarely() -> None:
    """Importing PyTorch makes a million lasting objects. Scanning them as they come, and at exit, takes seconds."""
    gc.set_threshold(2000, 10, 100)
    atexit.register(gc.freeze)


@contextmanager
def nothing_collected() -> Iterator[None]:
    """For imports, whose objects last: they are scanned neither as they come nor afterwards."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
