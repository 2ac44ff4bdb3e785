"""Text files as tables, and tables as CSV. Arrow parses, once the separator and the meaning of a quote are settled."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from recsys_core.data import limits
from recsys_core.data.notes import Note, quoted
from recsys_core.errors import HeedError
from recsys_core.ingest.read import archives
from recsys_core.ingest.read.tables import (
    TOP,
    Row,
    Table,
    cells_of,
    commonest,
    count_filled,
    from_cells,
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
    encoding = _marked(path, encoding)
    with text_lines(path, label, encoding) as file:
        text = file.read()
    notes: list[Note] = []
    if separator is None:
        separator = _separator(text)
        text = _tidied(text, separator)
        _refuse_unsplit(_top(text, separator), label)
        text, quoting = _quoting(text, separator, label, notes)
        header = _list_header(_top(text, separator), header) or header
        unwrap = not quoting and '"' in text
    else:
        separator = separator.replace("::", _UNIT)
        text = _tidied(text, separator)
        quoting = separator == ","
        unwrap = False
    top = _top(text, separator, quoting)
    header, start = locate_header(top, label, header)
    content = text.encode(errors="replace")
    del text
    cells = _parsed(content, label, header, start, separator, quoting) if header else pd.DataFrame()
    del content
    header = list(_plain(pd.Series(header, dtype="str"), unwrap))
    for place in cells:
        cells[place] = _plain(cells[place], unwrap)
    table = from_cells(label, header, cells, above=top[: max(start - 1, 0)])
    return replace(table, encoding=encoding, decimal_comma=separator == ";", warnings=(*table.warnings, *notes))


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


def _quoting(text: str, separator: str, label: str, notes: list[Note]) -> tuple[str, bool]:
    """The text as the parser must have it, and whether a quote in it opens a cell that may hold separators."""
    if '"' not in text:
        return text, False
    mark = f"\\x{ord(separator):02x}"
    pad = "" if separator == " " else " *"
    cell = rf'(?:{pad}{_QUOTED}{pad}|{pad}[^" {mark}\n][^{mark}\n]*|{pad})'
    row = rf"{cell}(?:{mark}{cell})*"

    def fits(text: str) -> bool:
        part = pa.scalar(_quoted_part(text), pa.large_string())
        return compute.match_substring_regex(part, rf"\A{row}(?:\n{row})*\z").as_py()

    sound = fits(text)
    if not sound and '\\"' in text:  # as MySQL writes them
        doubled = re.sub(r'\\([\\"])', lambda escape: escape[1].replace('"', '""'), text)
        if fits(doubled):
            notes.append(Note('a backslash before a quote, as in \\", is read as a quote inside the cell.', file=label))
            text, sound = doubled, True
    # Dumps with tabs or bars quote nothing. Two stray quotes may pair up, but each line is still a whole row.
    if separator in f"\t|{_UNIT}":
        marks = len(locate_header(_top(text, separator, quoting=False), label, None)[0]) - 1
        if not sound or all(line[0].count(separator) == marks for line in re.finditer(r'(?m)^[^\n"]*".*', text)):
            return text, False
    if not sound:
        rows = re.finditer(rf"{row}(?:\n|\Z)|((?s:.+))", text)
        number = next(number for number, found in enumerate(rows, 1) if found[1])
        way_out = "Put the whole cell in quotes, and double each quote inside it."
        raise HeedError("a quote is left open, or text follows a closing quote.", way_out, label, number)
    return re.sub(rf"(^|[{mark}\n]){pad}({_QUOTED})", r"\1\2", text) if ' "' in _quoted_part(text) else text, True


def _quoted_part(text: str) -> str:
    """The lines up to the last quote. Often only the header has any."""
    return text[: text.find("\n", text.rfind('"')) + 1 or None]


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


def _parsed(content: bytes, label: str, header: Row, start: int, separator: str, quoting: bool) -> pd.DataFrame:
    """The rows after `start`, by their numbers. Those of another width than the header are fitted to it."""
    uneven: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        uneven[row.number] = row.text
        return "skip"

    names = [str(number) for number in range(len(header))]
    try:
        read = arrow_csv.read_csv(
            pa.py_buffer(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2 * limits.LINE_BYTES.most),
            arrow_csv.ParseOptions(
                delimiter=separator,
                quote_char=quoting and '"',
                newlines_in_values=quoting,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        raise HeedError(f"{label} cannot be read as a table ({error}).", "Save it again as CSV.", label) from error
    cells = pd.DataFrame({place: pd.Series(column, dtype="str") for place, column in enumerate(read.columns)})
    cells.index = pd.RangeIndex(1, len(cells) + len(uneven) + 1).difference(list(uneven))
    if numbers := [number for number in uneven if number > start]:
        rows = _split((uneven[number] for number in numbers), separator, quoting)
        if spelling(header[-1]) in ROLES["interactions"]["item_list"].spellings:
            rows = ([*row[: len(header) - 1], "|".join(row[len(header) - 1 :])] for row in rows)
        cells = pd.concat([cells, cells_of(zip(numbers, rows, strict=True), header, label)]).sort_index()
    return cells.loc[start + 1 :]


def _plain(cells: pd.Series, unwrap: bool) -> pd.Series:
    """Less the apostrophe that `as_csv` puts before a formula and, with `unwrap`, the quotes round a whole cell."""
    if unwrap:
        wrapped = cells.str.fullmatch(f" *{_QUOTED} *")
        cells = cells.mask(wrapped, cells[wrapped].str.strip().str[1:-1].str.replace('""', '"'))
    if cells.str.startswith("'").any():
        cells = cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True)
    return cells


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _top(text: str, separator: str, quoting: bool = True) -> list[Row]:
    lines = islice(_lines(text), 20 * TOP)  # a quote that is left open must not swallow the whole file
    return list(islice(_split(lines, separator, quoting), TOP))


def _split(lines: Iterable[str], separator: str, quoting: bool) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE_BYTES.most))
    return csv.reader(
        lines, delimiter=separator, skipinitialspace=True, quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
    )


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
