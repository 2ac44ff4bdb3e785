"""A column of text as instants in UTC. A time with no zone is taken as UTC, never as the machine's."""

import re

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from recsys_core.data.notes import Note, quoted
from recsys_core.ingest.parse.numbers import is_blank, plain_forms, to_numbers
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import spelling

_UNIT = "datetime64[us]"
_EARLIEST, _LATEST = pd.Timestamp("1800-01-01"), pd.Timestamp("2200-01-01")
_DIGIT_DATES = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SHEET_DAYS = (25_569, 73_050)  # 1970 to 2100, as a spreadsheet counts
_YEAR_LAST = r"^([0-9]{1,2})[./-] ?([0-9]{1,2})[./-] ?([0-9]{4}|[0-9]{2}),?($|[ T].*)"
_WEEKDAY = r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*[.,]? +"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The free-form parser would guess the order of bare numbers, and take a missing year from today.
_PLAIN_DATE = rf"^\d{{4}}\D\d\d?\D\d|{_MONTH}.*\b\d{{4}}\b|\d[ -]{_MONTH}[ -]\d\d(?:$| )"
_MONTH_NAME = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?)"
)
# Stricter than what can be read, since here nobody has said that the column is a time: 1.2.10 is a version.
_DATE_SHAPES = (
    r"(?:19|20)\d\d(?:[-/.]\d\d?[-/.]\d\d?(?:[ T].{0,40})?|-[01]\d)",
    r"(?:\d\d?[./-] ?\d\d?[./-] ?(?:19|20)\d\d|\d\d?/\d\d?/\d\d|[0-3]\d[.-][0-3]\d[.-]\d\d)(?:,?[ T].{0,40})?",
    rf"(?:\d\d?(?:st|nd|rd|th|\.)?[ -]{_MONTH_NAME}|{_MONTH_NAME}\.? \d\d?\w*)[ ,.-]+\d\d.{{0,40}}",
)
_NUMBER_SHAPES = r"(?:[6-9]\d{8}|1\d{9})(?:\d{3}){0,3}(?:\.\d+)?|(?:19|20)\d\d[01]\d[0-3]\d(?:\d{6})?"
_NUMBERING = r"(?i)(id|no|nr|num|number|code|key|ref|phone|isbn\d*|ean|upc|gtin|sku|size|bytes|count|views)$"


def holds_dates(cells: pd.Series, day_numbers: bool = False) -> bool:
    """Whether a column is one of dates, whatever its header. Epoch numbers count unless it names another number.

    A spreadsheet's day numbers could as well be prices, so they count only if asked for, or under a header like "date".
    """
    some = cells.iloc[:: len(cells) // 2000 + 1]
    if not some.str.contains(r"\pN{2}").any():
        return False
    some = plain_forms(some[~is_blank(some)]).str.replace(_WEEKDAY, "", regex=True)
    word, shapes = spelling(str(cells.name)), list(_DATE_SHAPES)
    if not re.search(_NUMBERING, word):
        shapes += [_NUMBER_SHAPES, *([r"(?:3[6-9]|4\d)\d{3}(?:[.,]\d+)?"] if day_numbers or "dat" in word else [])]
    return bool(len(some)) and some.str.fullmatch("(?:" + "|".join(shapes) + ")", case=False).mean() >= 0.9


def to_times(table: Table, cells: pd.Series, day_first: bool | None, notes: list[Note]) -> pd.Series:
    """Naive UTC times for cells of `table`, none of them blank."""
    if cells.str.match(r"\d{4}-\d\d-\d\d").all():  # the usual case, and far cheaper
        times = _parse(cells, "ISO8601")
        if times.between(_EARLIEST, _LATEST).all():
            return times

    numbers = to_numbers(cells, table.decimal_comma)
    counted = numbers.notna()
    times = pd.Series(pd.NaT, index=cells.index, dtype=_UNIT)
    if counted.any():
        times[counted] = _from_numbers(table, cells[counted], numbers[counted], notes)
    if not counted.all():
        codes, _ = pd.factorize(written := cells[~counted])
        times[~counted] = _from_text(table, written.drop_duplicates(), day_first, notes).to_numpy()[codes]
        times[numbers.abs() < 1e8] = pd.NaT  # among dates, a small number is a slip and not a moment of 1970
    if (unread := ~times.between(_EARLIEST, _LATEST)).any():
        raise table.fault(
            cells[unread],
            "is not a time that Heed can read.",
            "Write it like 2021-12-25 14:30:00+01:00 or as epoch seconds, "
            "or leave the column out with {column:timestamp=}",
        )
    return times


def _from_numbers(table: Table, cells: pd.Series, numbers: pd.Series, notes: list[Note]) -> pd.Series:
    width, example = len(cells.iloc[0]), quoted(cells.iloc[0])
    if width in _DIGIT_DATES and cells.str.fullmatch(rf"(?:19|20)\d{{{width - 2}}}").all():
        dates = pd.to_datetime(cells, format=_DIGIT_DATES[width], errors="coerce")
        if dates.notna().all():
            return dates.astype(_UNIT)
    if numbers.between(*_SHEET_DAYS).all():
        notes.append(Note(f"times like {example} are read as a spreadsheet's day numbers.", file=table.label))
        numbers = ((numbers - _SHEET_DAYS[0]) * 86_400).round()
    elif numbers.abs().max() < 1e8:
        cause = f"times like {example} are too small to be dates. They give the order, and show as seconds of 1970."
        notes.append(Note(cause, file=table.label))
    # Seconds, milliseconds, microseconds and nanoseconds of any date since 1971 differ in size.
    size = numbers.abs()
    microseconds = numbers * np.select([size < 1e10, size < 1e13, size < 1e16], [1e6, 1e3, 1], 1e-3)
    return microseconds.round().clip(-1e17, 1e17).astype("int64").astype(_UNIT)


def _from_text(table: Table, cells: pd.Series, day_first: bool | None, notes: list[Note]) -> pd.Series:
    text = plain_forms(cells).str.replace(_WEEKDAY, "", regex=True)
    # The parser reads JavaScript's "GMT+0100 (name)" with the opposite sign, as POSIX would.
    text = text.str.replace(r" ?(?:GMT|UTC)([+-][\d:]+)(?: \(.*\))?$", r" \1", regex=True)
    text = text.str.replace(r" (?:GMT|UTC)$", "Z", regex=True)
    year_last = text.str.match(_YEAR_LAST)
    if year_last.any():
        order = r"\3-\2-\1\4" if _is_day_first(table, text[year_last], day_first) else r"\3-\1-\2\4"
        text = text.str.replace(_YEAR_LAST, order, regex=True)
        if (short := year_last & text.str.match(r"\d\d-")).any():
            cause = f"in dates like {quoted(cells[short].iloc[0])}, the year is read as last."
            notes.append(Note(cause, file=table.label))
            text = text.mask(short & (text < "69"), "20" + text).mask(short & (text >= "69"), "19" + text)

    times = _parse(text.where(text.str.match(r"\d{4}")), "ISO8601")
    rest = text[times.isna() & text.str.contains(_PLAIN_DATE, case=False)]
    # One fixed format is many times quicker than working out each cell's own.
    if len(rest) and (form := guess_datetime_format(rest.iloc[0])) and not form.startswith("%Y-%d"):
        times = times.fillna(_parse(rest, form))
    return times.fillna(_parse(rest[times.isna()], "mixed"))


def _parse(text: pd.Series, form: str) -> pd.Series:
    times = pd.to_datetime(text, format=form, utc=True, errors="coerce", cache=False)
    return times.dt.tz_localize(None).astype(_UNIT)


def _is_day_first(table: Table, cells: pd.Series, day_first: bool | None) -> bool:
    first, second = (
        cells.str.replace(pattern, r"\1", regex=True).astype("int64[pyarrow]").astype("int64")
        for pattern in (r"^(\d+).*", r"^\d+\D+(\d+).*")
    )
    if day_first is None:
        if max(first.max(), second.max()) <= 12 and (first != second).any():
            raise table.fault(
                cells[first != second],
                "could be day first or month first.",
                "Say which with {day_first} or {month_first}.",
            )
        day_first = bool((first > 12).sum() >= (second > 12).sum())
    if (impossible := (second if day_first else first) > 12).any():
        raise table.fault(
            cells[impossible],
            f"cannot be read {'day' if day_first else 'month'} first.",
            "Write every date in one order, and check {day_first} or {month_first}.",
        )
    return day_first
