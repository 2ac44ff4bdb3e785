"""Files that arrive as bytes under names that nobody has checked."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from recsys_core.errors import HeedError

_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)")  # as Windows has them


class Upload(Protocol):
    name: str

    def getvalue(self) -> bytes: ...


def plain_name(name: str) -> str:
    """The last part of a name, less whatever a file system would act on. Its ending says how to read the file."""
    last = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    last = last.encode(errors="replace")[-200:].decode(errors="ignore").strip(". ") or "upload"
    return f"_{last}" if _DEVICE.match(last) else last


@contextmanager
def on_disk(files: Iterable[Upload]) -> Iterator[list[Path]]:
    """The files under their plain names, for as long as it takes to read them. Nothing of them stays."""
    with tempfile.TemporaryDirectory(prefix="heed-") as scratch:
        written = {Path(scratch, str(number), plain_name(file.name)): file for number, file in enumerate(files)}
        try:
            for path, file in written.items():
                path.parent.mkdir()
                path.write_bytes(file.getvalue())
        except OSError as error:
            raise HeedError(f"Heed cannot store the upload: {error.strerror}.") from error
        yield list(written)
