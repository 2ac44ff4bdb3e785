"""Text files as tables, and tables as CSV. The separator and the quotes are settled first, and `csv` then parses."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import regex
from pyarrow import compute

from recsys_core.data.notes import Note, quoted
from recsys_core.errors import HeedError
from recsys_core.ingest.read import archives
from recsys_core.ingest.read.tables import (
    TOP,
    Row,
    Table,
    column_names,
    commonest,
    count_filled,
    from_rows,
    locate_header,
)
from recsys_core.ingest.roles import ROLES, known_headers, spelling

USER_THEN_ITEMS = ("user_id", "item_list")
_UNIT = "\x1f"  # stands for "::", as the parser takes one character
_SEPARATORS = f"\t{_UNIT};,|"  # the least likely inside a cell comes first, and wins a tie
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_ENCODINGS = (
    "Excel on Windows writes cp1252 in Western Europe and the Americas, gb18030 (GBK) or big5 for Chinese, "
    "cp932 for Japanese, cp949 for Korean and cp1251 for Cyrillic."
)
_FORMULA = r"'*\s*[=+@-]"  # with any apostrophes of its own, so that those come back too
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"


def read_text(path: Path, label: str, header: Row | None, encoding: str, separator: str | None = None) -> Table:
    """A `separator` is given for a known layout. Its quotes go unchecked, and count only if it is a comma."""
    with text_lines(path, label, encoding) as file:
        text = file.read()
    known = separator is not None
    separator = separator.replace("::", _UNIT) if separator else _separator(text)
    text = _tidied(text, separator)
    notes: list[Note] = []
    if not known:
        _refuse_unsplit(_top(text, separator), label)
        text = _with_standard_quotes(text, separator, label, notes)
        header = _list_header(_top(text, separator), header) or header
    rows = _rows(_lines(text), separator, quoting=not known or separator == ",")
    del text  # so that it is freed with its last line
    with _decoding(encoding, label):
        table = from_rows(rows, label, header, _marked(path, encoding))
    names = column_names(list(_unescaped(pd.Series(table.headers))))
    return replace(
        table,
        cells=table.cells.apply(_unescaped).set_axis(names, axis=1),
        files=(replace(table.files[0], columns={name: name for name in names}),),
        decimal_comma=separator == ";",
        warnings=(*table.warnings, *notes),
    )


def top_rows(path: Path, encoding: str) -> list[Row]:
    """The first rows, roughly and cheaply. They tell which table a file is, so a letter in doubt does no harm."""
    text = "\n".join(text_head(path, encoding).splitlines())
    separator = _separator(text)
    rows = _top(_tidied(text, separator), separator)
    names = _list_header(rows, None)
    return [names] if names else rows


def text_head(path: Path, encoding: str) -> str:
    with _decoding(encoding, path.name):
        return archives.head(path).decode(_marked(path, encoding), errors="replace").removeprefix("\ufeff")


@contextmanager
def text_lines(path: Path, label: str, encoding: str, one_line: bool = False) -> Iterator[io.TextIOBase]:
    """A file that may be gzipped, opened as text once it is known to be within the limits. JSON may be `one_line`."""
    with archives.gunzipped(path) as plain, _decoding(encoding, label):
        if not one_line:
            archives.check_lines(plain, label)
        with plain.open(encoding=_marked(path, encoding)) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            yield file


def _marked(path: Path, encoding: str) -> str:
    """A byte order mark states a file's encoding."""
    return "utf-16" if archives.head(path).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else encoding


@contextmanager
def _decoding(encoding: str, label: str) -> Iterator[None]:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        way_out = "Give {encoding} a name such as utf-8, cp1252 or gb18030."
        raise HeedError(f"the encoding {quoted(encoding)} is unknown.", way_out, label) from error
    try:
        yield
    except UnicodeError as error:
        way_out = f"Save it as UTF-8, or name its encoding with {{encoding}}. {_ENCODINGS}"
        raise HeedError(
            f"{label} is not {encoding} text.", way_out, label, offers={"encoding": f"{label}=NAME"}
        ) from error


def _separator(text: str) -> str:
    """The one that gives a header that names roles, then rows of one width, then the widest."""
    start = "".join(islice(_lines(text), TOP)).replace("::", _UNIT)

    def fit(separator: str) -> tuple[int, int, int]:
        rows = [row for row in _top(start, separator) if count_filled(row)]
        return min(2, max(map(known_headers, rows), default=0)), *commonest(len(row) for row in rows if len(row) > 1)

    return max([separator for separator in _SEPARATORS if separator in start] or [" "], key=fit)


def _tidied(text: str, separator: str) -> str:
    if separator == " ":
        return re.sub(r"(?m)^ +| +$|(?<= ) +", "", text)
    return text.replace("::", _UNIT) if separator == _UNIT else text


def _refuse_unsplit(top: list[Row], label: str) -> None:
    filled = [row for row in top if count_filled(row)]
    if any("\0" in cell for row in filled for cell in row):
        cause = f"{label} holds NUL characters, so it is damaged, or is in another encoding."
        raise HeedError(cause, "Save it as CSV, or try {encoding}.", label, offers={"encoding": f"{label}=utf-16-le"})
    if len(filled) > 1 and all(count_filled(row) == 1 and re.search("[,;\t]", row[0]) for row in filled):
        cause = f"Each line of {label} is in quotes, and so is one cell, such as {quoted(filled[0][0])}."
        way_out = "A spreadsheet does that to a file with another separator than its own. Use the original, or split"
        raise HeedError(cause, f"{way_out} the column with Text to Columns and save it again.", label)


def _with_standard_quotes(text: str, separator: str, label: str, notes: list[Note]) -> str:
    """A cell that starts with a quote then ends with one, and those inside it are doubled."""
    if '"' not in text:
        return text
    mark = f"\\x{ord(separator):02x}"
    pad = "" if separator == " " else " *"
    cell = rf'(?:{pad}{_QUOTED}{pad}|{pad}[^" {mark}\n][^{mark}\n]*|{pad})'
    row = rf"{cell}(?:{mark}{cell})*"
    standard = _consists_of(row, text)
    if not standard and '\\"' in text:  # as MySQL writes them
        doubled = re.sub(r'\\([\\"])', lambda escape: escape[1].replace('"', '""'), text)
        if _consists_of(row, doubled):
            notes.append(Note('a backslash before a quote, as in \\", is read as a quote inside the cell.', file=label))
            text = doubled
            standard = True
    # Dumps with tabs or bars quote nothing. Two stray quotes may pair up, but each line is still a whole row.
    if separator in f"\t|{_UNIT}":
        marks = len(locate_header(_top(text, separator, quoting=False), label, None)[0]) - 1
        if not standard or all(line[0].count(separator) == marks for line in re.finditer(r'(?m)^[^\n"]*".*', text)):
            # So a cell that opens with a quote, and is not closed within its line and column, is put in quotes whole.
            opening = rf'"(?<=(?:^|{mark}) *")'
            closed = rf'(?:[^"{mark}\n]|"")*" *(?:{mark}|$)'
            return regex.sub(rf"(?m){opening}(?!{closed})[^{mark}\n]*", _in_quotes, text)
    if not standard:
        rows = re.finditer(rf"{row}(?:\n|\Z)|((?s:.+))", text)
        number = next(number for number, found in enumerate(rows, 1) if found[1])
        way_out = "Put the whole cell in quotes, and double each quote inside it."
        raise HeedError("a quote is left open, or text follows a closing quote.", way_out, label, number)
    return text


def _consists_of(row: str, text: str) -> bool:
    """Only the lines up to the last quote are matched. Often that is the header alone."""
    part = pa.scalar(text[: text.find("\n", text.rfind('"')) + 1 or None], pa.large_string())
    return compute.match_substring_regex(part, rf"\A{row}(?:\n{row})*\z").as_py()


def _in_quotes(cell: re.Match[str]) -> str:
    return '"' + cell[0].replace('"', '""') + '"'


def _list_header(top: list[Row], header: Row | None) -> Row | None:
    """The names of the columns, if each line is a user and then all of their items."""
    # Two widths could be a last column that is sometimes left out.
    widths = set(filter(None, map(count_filled, top)))
    ragged = len(widths) > 2 and all(all(row[: count_filled(row)]) for row in top)
    if header:
        fitting = len(header) == 2 and spelling(header[1]) in ROLES["interactions"]["item_id"].spellings
    else:
        fitting = all(re.fullmatch(r"([A-Za-z_]*\d+)?", cell.strip()) for row in top for cell in row)
    return USER_THEN_ITEMS if ragged and fitting else None


def _lines(text: str) -> Iterator[str]:
    """A block at a time, since a StringIO copies its text at four bytes a letter."""
    return chain.from_iterable(io.StringIO(block[0]) for block in re.finditer(r"(?s:.{1,65536}).*\n?", text))


def _top(text: str, separator: str, quoting: bool = True) -> list[Row]:
    lines = islice(_lines(text), 20 * TOP)  # a quote that is left open must not swallow the whole file
    return list(islice(_rows(lines, separator, quoting), TOP))


def _rows(lines: Iterable[str], separator: str, quoting: bool) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)  # the limit on a cell is Heed's own, and has a message
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quotechar='"' if quoting else None)


def as_csv(table: pd.DataFrame, separator: str = ",") -> str:
    """A cell that a spreadsheet would run is written after an apostrophe. A plain number stays as it is."""
    safe = pd.DataFrame({place: _escaped(column) for place, (_, column) in enumerate(table.items())})
    safe.columns = _escaped(pd.Series(table.columns))
    write = partial(safe.to_csv, sep=separator, index=False, lineterminator="\n")
    written = write()
    # Python may leave a carriage return unquoted, and what follows it would start a row.
    return write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in written else written


def _escaped(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind != "O":
        return cells
    text = cells.astype("str")
    live = text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER)
    return text.mask(live, "'" + text) if live.any() else cells


def _unescaped(cells: pd.Series) -> pd.Series:
    """Less the apostrophe that `as_csv` puts before a formula."""
    if not cells.str.startswith("'").any():
        return cells
    return cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True).str.strip()
