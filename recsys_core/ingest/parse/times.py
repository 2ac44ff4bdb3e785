"""A column of text as instants in UTC. A time with no zone is taken as UTC, never as the machine's."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from recsys_core.data.notes import Note, quoted
from recsys_core.ingest.parse.numbers import BLANKS, is_blank, is_filled, plain_forms, to_numbers
from recsys_core.ingest.read.tables import Table
from recsys_core.ingest.roles import spelling

_UNIT = "datetime64[us]"
_EARLIEST = pd.Timestamp("1800-01-01")
_LATEST = pd.Timestamp("2200-01-01")
_CALENDAR_DIGITS = {  # by the century that they leave out
    "": r"(?:19|20)\d\d(?:(?:\d\d){0,4}|\d{10}\.?\d{0,6})(?:\.0+)?",
    "20": r"(?:[12]\d{5}|2\d{9}|[12]\d{11})(?:\.0+)?",
}
_DIGITS_YEAR_LAST = r"^([0-3]?\d)([0-3]\d)((?:19|20)\d\d)(?:\.0+)?$"
_NO_TIME = "|".join(map(re.escape, BLANKS)) + (
    r"|(?:000[01]|9999)[-/.]?\d\d[-/.]?\d\d.*|\d\d?[-/.]\d\d?[-/.](?:000[01]|9999).*|9{8,}|-?infinity"
    r"|(?:1753-01-01|1899-12-3[01]|1900-01-0[01]|0?1[/.]0?[01][/.]1900|00[/.]01[/.]1900)(?:[ T].*)?"
)
_ZERO = r"(?:0+|-1)(?:[.,]0+)?|1970-01-01(?:[ T]00:00[0:.+Z]*)?"
_CLOCK = r"(?i)\d\d?(?::\d\d?(?::\d\d?(?:\.\d+)?)?(?: ?[ap]\.?m\.?|Z|[+-]\d\d:?\d\d)?| ?[ap]m)"
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925}  # and the year before the first of each
_EASTERN = {
    r"\(\pL{1,3}\)|(?:星期|[周週])[一二三四五六日天]|[月火水木金土日]曜日?|[월화수목금토일]요일": " ",
    r"^(\d{4}) ?[年년.] ?(\d\d?) ?[月월.] ?(\d\d?) ?[日일号號.]?": r"\1-\2-\3 ",
    r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월]$": r"\1-\2-1",
    r"(\d) ?[時时点點시] *$": r"\1:00",
    r"(\d) ?[時时点點시分분] ?(\d)": r"\1:\2",
    r"[分분秒초] *$": "",
    r"(午後|下午|오후) ?0?0:": r"\1 12:",
    r"(?:上午|早上|凌晨|午前|오전) ?([\d:.]+)": r" \1 AM",
    r"(?:下午|中午|晚上|午後|오후) ?([\d:.]+)": r" \1 PM",
    r" +": " ",
    r" $": "",
}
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
_NUMBER_SHAPES = r"(?:(?:[6-9]\d{8}|1\d{9})(?:\d{3}){0,3}|(?:19|20)\d\d[01]\d[0-3]\d(?:[0-2]\d\d{0,7})?)(?:\.\d+)?"
_NUMBERING = r"(?i)(id|no|nr|num|number|code|key|ref|phone|isbn\d*|ean|upc|gtin|sku|size|bytes|count|views)$"


def holds_dates(cells: pd.Series, day_numbers: bool = False) -> bool:
    """Whether a column is one of dates, whatever its header. Epoch numbers count unless it names another number.

    A spreadsheet's day numbers could as well be prices, so they count only if asked for, or under a header like "date".
    """
    some = cells.iloc[:: len(cells) // 2000 + 1]
    if not some.str.contains(r"\pN{2}").any():
        return False
    some = _western(some[~is_timeless(some)])
    word = spelling(str(cells.name))
    shapes = list(_DATE_SHAPES)
    if not re.search(_NUMBERING, word):
        shapes.append(_NUMBER_SHAPES)
        if day_numbers or "dat" in word:
            shapes.append(r"(?:3[6-9]|4\d)\d{3}(?:[.,]\d+)?")
    return bool(len(some)) and some.str.fullmatch("(?:" + "|".join(shapes) + ")", case=False).mean() >= 0.9


def is_timeless(cells: pd.Series) -> pd.Series:
    """Blanks, and what programs write for no time. 0 and -1 are such only where the rest are no small numbers."""
    nothing = ~cells.between("1971", "2200")  # which spares most cells the pattern
    nothing[nothing] = cells[nothing].str.fullmatch(f"(?i)(?:{_NO_TIME}|{_ZERO})")
    if nothing.any() and (nothing.all() or cells[~nothing].str.fullmatch(r"-?\d{1,4}(?:\.\d+)?|1970-.*").any()):
        return nothing & ~cells.str.fullmatch(_ZERO)
    return nothing


def to_times(table: Table, cells: pd.Series, day_first: bool | None, notes: list[Note]) -> pd.Series:
    """Naive UTC times for cells of `table`, with NaT for one that cannot be read."""
    # The usual case, which is far cheaper.
    if re.match(r"\d{4}-\d\d-\d\d", cells.iloc[0]) and cells.between("1800", "2200").all():
        times = _parse(cells, "ISO8601")
        if times.between(_EARLIEST, _LATEST).all():
            return times

    numbers = to_numbers(cells, table.decimal_comma)
    numeric = numbers.notna()
    times = pd.Series(pd.NaT, index=cells.index, dtype=_UNIT)
    if numeric.any():
        times[numeric] = _from_numbers(table, cells[numeric], numbers[numeric], day_first, notes)
    worded = is_filled(cells, ~numeric)
    if worded.any():
        written = cells[worded]
        codes, _ = pd.factorize(written)
        times[worded] = _from_text(table, written.drop_duplicates(), day_first, notes).to_numpy()[codes]
        times[numbers.abs() < 1e8] = pd.NaT  # among dates, a small number is a slip and not a moment of 1970
    return times.where(times.between(_EARLIEST, _LATEST))


def holds_clock(cells: pd.Series) -> bool:
    """Whether a column could be one of times of day."""
    return not is_blank(cells).all() and not to_time_of_day(cells).hasnans


def to_time_of_day(cells: pd.Series) -> pd.Series:
    """The time since midnight, which is 0 for a blank, and NaT for a cell that cannot be read.

    Numbers are a spreadsheet's fractions of a day, hours, or digits such as 930 or 93015, by the largest of them.
    """
    codes, distinct = pd.factorize(cells.mask(is_blank(cells), "0:00"))
    text = _western(pd.Series(distinct)).str.strip()
    text = text.str.replace(r"^(?:1899-12-3.|1900-01-01|1970-01-01)[ T]", "", regex=True)
    numbers = to_numbers(text, False)
    if numbers.between(0, 1, inclusive="left").sum() == numbers.count():
        digits = pd.to_datetime((numbers * 86_400).round(), unit="s").dt.strftime("%H%M%S")
    else:
        scale = 10_000 if numbers.max() < 24 else 100 if numbers.max() < 2400 else 1
        digits = (numbers.where(numbers % 1 == 0) * scale).map("{:06.0f}".format)
    text = text.where(text.str.fullmatch(_CLOCK))
    text = text.fillna(digits.astype("str").str.replace(r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3", regex=True))
    times = _parse("2000-01-01 " + text.where(text.str.contains(":|[mM]")), "mixed")
    return pd.Series((times - pd.Timestamp("2000-01-01")).to_numpy()[codes], cells.index)


def _western(cells: pd.Series) -> pd.Series:
    """Dates and times as Chinese, Japanese and Korean sheets write them, in forms that the parser knows."""
    text = plain_forms(cells).str.replace(_WEEKDAY, "", regex=True)
    if text.str.isascii().all() and not text.str.match(r"\d{4}\. ").any():
        return text
    text = text.str.replace(f"({'|'.join(_ERAS)})(\\d+|元)", _year_of_era, regex=True)
    for pattern, plain in _EASTERN.items():
        text = text.str.replace(pattern, plain, regex=True)
    return text


def _year_of_era(year: re.Match[str]) -> str:
    return str(_ERAS[year[1]] + int(year[2].replace("元", "1")))


def _from_numbers(
    table: Table, cells: pd.Series, numbers: pd.Series, day_first: bool | None, notes: list[Note]
) -> pd.Series:
    example = quoted(cells.iloc[0])
    for century, pattern in _CALENDAR_DIGITS.items():  # as epoch times, these would be before 1980 or after 2030
        if cells.str.fullmatch(pattern).all():
            digits = century + cells.str.replace(r"\.0+$|\.", "", regex=True)
            width = digits.str.len().max()
            whole = digits.str.pad(width, "right", "0") + "00000101000000000000"[width:]
            dates = pd.to_datetime(whole, format="%Y%m%d%H%M%S%f", errors="coerce")
            if dates.notna().all():
                return dates.astype(_UNIT)
    if cells.str.fullmatch(_DIGITS_YEAR_LAST).all():
        return _from_text(table, cells.str.replace(_DIGITS_YEAR_LAST, r"\1/\2/\3", regex=True), day_first, notes)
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
    text = _western(cells)
    # The parser reads JavaScript's "GMT+0100 (name)" with the opposite sign, as POSIX would.
    text = text.str.replace(r" ?(?:GMT|UTC)([+-][\d:]+)(?: \(.*\))?$", r" \1", regex=True)
    text = text.str.replace(r" (?:GMT|UTC)$", "Z", regex=True)
    year_last = text.str.match(_YEAR_LAST)
    if year_last.any():
        order = r"\3-\2-\1\4" if _is_day_first(table, text[year_last], day_first) else r"\3-\1-\2\4"
        text = text.str.replace(_YEAR_LAST, order, regex=True)
        short = year_last & text.str.match(r"\d\d-")
        if short.any():
            cause = f"in dates like {quoted(cells[short].iloc[0])}, the year is read as last."
            notes.append(Note(cause, file=table.label))
            text = text.mask(short & (text < "69"), "20" + text).mask(short & (text >= "69"), "19" + text)

    times = _parse(text.where(text.str.match(r"\d{4}")), "ISO8601")
    rest = text[times.isna() & text.str.contains(_PLAIN_DATE, case=False)]
    # One fixed format is many times quicker than working out each cell's own.
    form = guess_datetime_format(rest.iloc[0]) if len(rest) else None
    if form and not form.startswith("%Y-%d"):
        times = times.fillna(_parse(rest, form))
    return times.fillna(_parse(rest[times.isna()], "mixed"))


def _parse(text: pd.Series, form: str) -> pd.Series:
    if form == "ISO8601":
        with suppress(pa.ArrowInvalid):  # Arrow is ten times as quick, but takes no zones here
            return pd.Series(pa.array(text).cast(pa.timestamp("us")).to_numpy(zero_copy_only=False), text.index)
    times = pd.to_datetime(text, format=form, utc=True, errors="coerce", cache=False)
    return times.dt.tz_localize(None).astype(_UNIT)


def _is_day_first(table: Table, cells: pd.Series, day_first: bool | None) -> bool:
    first, second = (
        cells.str.replace(pattern, r"\1", regex=True).astype("int64[pyarrow]").astype("int64")
        for pattern in (r"^(\d+).*", r"^\d+\D+(\d+).*")
    )
    if day_first is None:
        if max(first.max(), second.max()) <= 12 and (first != second).any():
            way_out = "Say which with {day_first} or {month_first}."
            raise table.fault(cells[first != second], "could be day first or month first.", way_out)
        day_first = bool((first > 12).sum() >= (second > 12).sum())
    impossible = (second if day_first else first) > 12
    if impossible.any():
        way_out = "Write every date in one order, and check {day_first} or {month_first}."
        raise table.fault(cells[impossible], f"cannot be read {'day' if day_first else 'month'} first.", way_out)
    return day_first
