"""Files that arrive as bytes under names that nobody has checked."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Protocol

from recsys_core.data.known import formats
from recsys_core.data.parse.roles import FILE_NAMES, spelling
from recsys_core.data.read.sources import Source, read_source
from recsys_core.errors import HeedError


class Upload(Protocol):
    name: str
    size: int

    def getvalue(self) -> bytes: ...


def plain_name(name: str) -> str:
    """The last part of a name, less whatever a file system would act on. Its ending says how to read the file."""
    last = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    last = last.encode(errors="replace")[-200:].decode(errors="ignore").strip(". ") or "upload"
    return f"_{last}" if PureWindowsPath(last).is_reserved() else last


def propose_tables(files: Sequence[Upload]) -> dict[str, str] | None:
    """Table -> file, by name and then by size. None for the files of a known format, which need no choice."""
    names = [plain_name(file.name) for file in sorted(files, key=lambda file: -file.size)]
    if len({name.casefold() for name in names}) < len(names):
        raise HeedError("Two of these files have the same name. Remove one, or rename it.")
    stems = {spelling(name.split(".")[0]): name for name in names}
    if "interactions" not in stems and formats.recognise([Path(name) for name in names]):
        return None
    if len(names) == 1:
        return {"interactions": names[0]}
    chosen = {table: stems[stem] for table, usual in FILE_NAMES.items() for stem in usual[::-1] if stem in stems}
    others = [name for name in names if name not in chosen.values() and not formats.is_paperwork(Path(name))]
    return chosen | dict(
        zip((table for table in ("interactions", "items") if table not in chosen), others, strict=False)
    )


def read_uploads(
    files: Sequence[Upload],
    tables: Mapping[str, str] | None,
    *,
    header: Sequence[str] | None = None,
    encoding: str = "utf-8",
) -> Source:
    """Read the files as `tables` assigns them. Nothing of them stays on disk."""
    with tempfile.TemporaryDirectory(prefix="heed-") as scratch:
        written = {plain_name(file.name): Path(scratch, plain_name(file.name)) for file in files}
        try:
            for file in files:
                written[plain_name(file.name)].write_bytes(file.getvalue())
        except OSError as error:
            raise HeedError(f"Heed cannot store the upload: {error.strerror}.") from error
        if tables is None:
            known = formats.recognise(list(written.values()))
            return read_source(scratch, name=known.name if known else "Upload")
        if "interactions" not in tables or len(set(tables.values())) < len(tables):
            raise HeedError("Choose the file that holds the interactions, and use each file once.")
        places = {table: written[name] for table, name in tables.items()}
        return read_source(
            places["interactions"],
            items=places.get("items"),
            users=places.get("users"),
            social=places.get("social"),
            item_links=places.get("item_links"),
            header=header,
            encoding=encoding,
        )
