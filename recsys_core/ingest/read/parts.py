"""A table that comes in several files, such as monthly exports, or train.csv and test.csv."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from recsys_core.data import limits
from recsys_core.data.notes import FileUse, Note, listed
from recsys_core.data.options import DataOptions
from recsys_core.ingest.read.delimited import USER_THEN_ITEMS
from recsys_core.ingest.read.files import Sheet, glance, read_sheet
from recsys_core.ingest.read.tables import Table, natural_key
from recsys_core.ingest.roles import SUBSET_WORDS, known_headers, spelling

_WORDS = {**SUBSET_WORDS, "base": 0}  # MovieLens 100K's word for train


def subset_named(sheet: Sheet) -> int | None:
    """The subset that a name such as shop.train.csv stands for. The last such word counts."""
    words = _words_in(sheet.path.name if sheet.alone else sheet.title)
    return next((_WORDS[word] for word in reversed(words) if word in _WORDS), None)


def family(sheet: Sheet) -> list[str]:
    """A name less whatever tells one part from another."""
    return [word for word in _words_in(sheet.label) if word not in _WORDS]


def read_parts(sheets: Sequence[Sheet], name: str, options: DataOptions) -> tuple[Table, list[FileUse]]:
    """One table from its files. Each file's columns are paired with the table's."""
    subsets = {sheet: subset_named(sheet) or 0 if name == "interactions" else 0 for sheet in sheets}
    sheets = sorted(sheets, key=lambda sheet: (subsets[sheet], natural_key(sheet.label)))
    parts: list[Table] = []
    for sheet in sheets:
        header, encoding = options.header_of(*sheet.names, name), options.encoding_of(*sheet.names, name)
        # A test file of lists can be too regular to be known for one.
        if parts and tuple(parts[0].headers) == USER_THEN_ITEMS:
            header = header if any(map(known_headers, glance(sheet, encoding))) else list(USER_THEN_ITEMS)
        parts.append(read_sheet(sheet, header, encoding))
        limits.ROWS.check(sum(len(part.cells) for part in parts), sheet.label)
    names = [_paired(part.headers, parts[0].headers) for part in parts]
    uses = [
        FileUse(part.label, name, len(part.cells), part.encoding, paired)
        for part, paired in zip(parts, names, strict=True)
    ]
    return (parts[0] if len(parts) == 1 else _joined(parts, names, [subsets[sheet] for sheet in sheets])), uses


def _words_in(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _paired(headers: list[str], first: list[str]) -> dict[str, str]:
    """Parts may spell a header differently."""
    spare = {spelling(header): header for header in first if header not in headers}
    return {header: header if header in first else spare.pop(spelling(header), header) for header in headers}


def _joined(parts: list[Table], names: list[dict[str, str]], subsets: list[int]) -> Table:
    labels = [part.label for part in parts]
    cells = pd.concat(
        [part.cells.rename(columns=new) for part, new in zip(parts, names, strict=True)], ignore_index=True
    )
    files = np.repeat(np.arange(len(parts)), [len(part.cells) for part in parts])
    cause = f"Read {listed(labels, 12)} as one table, in that order."
    if any(subsets) and not all(subsets) and "split" not in map(spelling, cells):
        cells["split"] = pd.array(["train", "valid", "test"], dtype="str").take(np.array(subsets)[files])
        cause += " Their names give the split."
    origins = {
        "file": pd.Categorical.from_codes(files, pd.Index(labels)),
        "row": np.concatenate([part.cells.index for part in parts]),
    }
    return replace(
        parts[0],
        label=listed(labels, 2),
        cells=cells.fillna(""),
        warnings=(Note(cause), *(note for part in parts for note in part.warnings)),
        origins=pd.DataFrame(origins),
    )
