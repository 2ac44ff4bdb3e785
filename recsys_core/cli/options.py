"""The options that several commands share."""

import csv
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from recsys_core.errors import HeedError

DATA_HELP = "A folder of tables, a zip of one, an interactions file, a database URL, another run, or 'sample'."
RunName = Annotated[str, Argument(metavar="RUN", help="A run's folder, or a sample, such as sample-trio.")]
Data = Annotated[str, Option(help=DATA_HELP)]
ModelName = Annotated[
    str, Argument(metavar="MODEL", help="trio, gate, arse, carca, a baseline such as ease, or a plugin's.")
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda[:N]|mps", help="auto takes a GPU where there is one.")]
AsJudged = Annotated[bool, Option("--as-judged", help="Hide the test period, as the metrics do.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Share the users out on a Ray cluster, or on local.")]
Preset = Annotated[str | None, Option(metavar="paper", help="Start from the model as published.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a hyperparameter.")]


def pairs(option: str, entries: Sequence[str] | None) -> dict[str, str]:
    for entry in entries or ():
        if "=" not in entry:
            raise HeedError(f"{option} takes KEY=VALUE, not {entry!r}.")
    return {key.strip(): value.strip() for key, value in (entry.split("=", 1) for entry in entries or ())}


def commas(text: str | None) -> tuple[str, ...]:
    """A list typed with commas. An entry that holds one goes in double quotes."""
    cells = (cell.strip() for row in csv.reader((text or "").splitlines(), skipinitialspace=True) for cell in row)
    return tuple(filter(None, cells))


def grouped(name: str, gather: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command all the options of `gather`, and hand it their result as its argument `name`."""
    shared = inspect.signature(gather).parameters

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def wrapped(**given: Any) -> Any:
            gathered = gather(**{option: given.pop(option) for option in shared})
            return command(**given, **{name: gathered})

        own = [option for option in inspect.signature(command).parameters.values() if option.name != name]
        options = [option.replace(kind=option.KEYWORD_ONLY) for option in (*own, *shared.values())]
        wrapped.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
        wrapped.__annotations__ = {option.name: option.annotation for option in options}
        return wrapped

    return decorate


def what_if_options(
    history: Annotated[
        str | None, Option(metavar="ID,ID", help="Items taken, oldest first: a new user's, or added to --user's.")
    ] = None,
    friends: Annotated[str | None, Option(metavar="ID,ID", help="Friends to add.")] = None,
    without: Annotated[str | None, Option(metavar="ID,ID", help="Past items to remove.")] = None,
    mute: Annotated[str | None, Option(metavar="ID,ID", help="Friends to mute.")] = None,
    date: Annotated[str | None, Option(metavar="YYYY-MM-DD", help="Ask on this date.")] = None,
) -> Any:
    from recsys_core import WhatIf

    return WhatIf(
        add_items=commas(history),
        add_friends=commas(friends),
        remove_items=commas(without),
        mute_friends=commas(mute),
        date=date,
    )


def rule_options(
    exclude: Annotated[
        list[str] | None, Option(metavar="ID,ID|FILE", help="Items that no list may hold. A file has one on each line.")
    ] = None,
    only: Annotated[list[str] | None, Option(metavar="TEST", help='Items must pass COLUMN=A,B or "COLUMN>0".')] = None,
    boost: Annotated[
        list[str] | None,
        Option(metavar="TEST:FACTOR", help="With COLUMN=A:2, such items move to about half their place."),
    ] = None,
    popularity: Annotated[float | None, Option(metavar="X", help="Show popular items less. Try 0.5.")] = None,
    variety: Annotated[float | None, Option(metavar="X", help="From 0 to 1: avoid items like those above.")] = None,
    at_most: Annotated[list[str] | None, Option(metavar="N:COLUMN", help="In a list, of any one value.")] = None,
    at_least: Annotated[list[str] | None, Option(metavar="N:COLUMN=A", help="In a list.")] = None,
) -> dict[str, Any]:
    ids = [one for entry in exclude or () for one in _ids(entry)]
    sliders = {"popularity": popularity, "variety": variety}
    quotas = {"at_most": at_most, "at_least": at_least}
    return {"exclude": ids, "only": only, "boost": boost, **sliders, **quotas}


def _ids(entry: str) -> tuple[str, ...]:
    """Typed with commas, or the first cell of each line of a file, under any header."""
    from recsys_core.ingest.roles import ROLES, spelling

    if len(entry) > 1000 or not Path(entry).is_file():
        return commas(entry)
    lines = re.sub(r"[;\t]", ",", Path(entry).read_text("utf-8-sig", errors="replace")).splitlines()
    ids = tuple(cells[0] for cells in map(commas, lines) if cells)
    return ids[bool(ids) and spelling(ids[0]) in {"id", *ROLES["items"]["item_id"].words} :]
