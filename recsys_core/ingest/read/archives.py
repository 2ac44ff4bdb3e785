"""Zips, gzip files and uploads, opened so that none can write outside its folder or fill the disk."""

import gzip
import lzma
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path, PureWindowsPath
from typing import IO, Protocol

from recsys_core.data import limits
from recsys_core.data.notes import quoted
from recsys_core.errors import HeedError

# zipfile reports a password, or a compression method that it lacks, as a RuntimeError.
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)
HEAD = 1 << 16  # bytes that show what a file is
_GZIP = b"\x1f\x8b"
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)")  # as Windows has them


def unpack(archive: str | Path | IO[bytes], target: str | Path) -> Path:
    """Unpack a zip into `target`, and return the folder with its contents, below any wrapping folders.

    Every member is checked before any is written, and no file is overwritten.
    """
    label = Path(archive if isinstance(archive, str | Path) else str(getattr(archive, "name", "The zip"))).name
    target = Path(target)
    try:
        with zipfile.ZipFile(archive) as opened:
            check_size(opened, label)
            places = {member: _place(member, label) for member in opened.infolist()}
            target.mkdir(parents=True, exist_ok=True)
            for member, place in places.items():
                if member.is_dir() or member.filename.endswith("\\") or any(map(is_litter, place.parts)):
                    continue
                (target / place).parent.mkdir(parents=True, exist_ok=True)
                with opened.open(member) as packed, (target / place).open("xb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    except DAMAGE as error:
        raise HeedError(f"{label} cannot be unpacked: {error}.", "Zip it again, with no password.") from error
    return innermost(target)


def check_size(archive: zipfile.ZipFile, label: str) -> None:
    """The stated sizes can be trusted, because zipfile never gives more of a member than it states."""
    members = archive.infolist()
    limits.ZIP_MEMBERS.check(len(members), label)
    limits.UNPACKED_BYTES.check(sum(member.file_size for member in members), label)


def head(path: Path) -> bytes:
    """The start of a file, unpacked if it is gzipped."""
    with _opened(path) as file:
        return file.read(HEAD)


@contextmanager
def gunzipped(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary plain copy if it is gzipped."""
    limits.FILE_BYTES.check(path.stat().st_size, path.name)
    if not _is_gzip(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="heed-") as folder:
        copy = Path(folder, path.stem)
        with _opened(path) as packed, copy.open("wb") as unpacked:
            unpacked.writelines(checked_blocks(packed, path.name))  # gzip states no size that can be trusted
        yield copy


def check_lines(path: Path, label: str) -> None:
    """A glance at the bytes, so that a file that is too long is refused before any of it is parsed."""
    with path.open("rb") as file:
        deque(checked_blocks(file, label), maxlen=0)


def checked_blocks(file: BufferedIOBase, label: str) -> Iterator[bytes]:
    """A file's bytes, which end in a refusal as soon as they pass a limit."""
    size = lines = unbroken = 0
    while block := file.read(HEAD):
        size += len(block)
        lines += block.count(b"\n")
        unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
        limits.UNPACKED_BYTES.check(size, label)
        limits.ROWS.check(lines - 1, label)
        limits.LINE_BYTES.check(unbroken, label)
        yield block


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_GZIP)) == _GZIP


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        with gzip.open(path) if _is_gzip(path) else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise HeedError(f"{path.name} cannot be unpacked: {error}.", "Copy or gzip it again.", path.name) from error


def innermost(folder: Path) -> Path:
    """Step down through folders that hold nothing but one folder."""
    while len(inside := contents(folder)) == 1 and inside[0].is_dir():
        folder = inside[0]
    return folder


def contents(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_litter(path.name))


def is_litter(name: str) -> bool:
    """Whether macOS, Windows or an open spreadsheet left this file behind."""
    return name.startswith((".", "~$")) or name in {"__MACOSX", "Thumbs.db", "desktop.ini"}


def _place(member: zipfile.ZipInfo, label: str) -> Path:
    name = PureWindowsPath(member.filename)  # knows both kinds of slash, and drives
    limits.ZIP_DEPTH.check(len(name.parts) - 1, label)
    escapes = name.anchor or any(part == ".." or PureWindowsPath(part).drive for part in name.parts)
    if escapes or stat.S_ISLNK(member.external_attr >> 16):
        raise HeedError(
            f"{label} is refused: its member {quoted(member.filename)} is a link or points outside the zip.",
            "Zip the folder again, with plain files alone.",
        )
    return Path(*name.parts)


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
