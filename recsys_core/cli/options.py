"""The options that several commands share."""

import csv
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from typer import Argument, Option

from recsys_core.errors import HeedError

DATA_HELP = "A folder of tables, a zip of one, an interactions file, a database URL, another run, or 'sample'."
RunName = Annotated[str, Argument(metavar="RUN", help="A run's folder, or a sample, such as sample-trio.")]
Data = Annotated[str, Option(help=DATA_HELP)]
ModelName = Annotated[
    str, Argument(metavar="MODEL", help="trio, gate, arse, carca, popularity, trending, itemknn, ease, or a plugin's.")
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda[:N]|mps", help="auto takes a GPU where there is one.")]
AsJudged = Annotated[bool, Option("--as-judged", help="Hide the test period, as the metrics do.")]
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
