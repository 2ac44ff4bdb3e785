"""What Heed tells a user, and the one error type for their mistakes."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from string import Formatter

_PASSWORD = re.compile(r"(?i)(\b[a-z][\w+]{1,30}:[/\\]+[^\s:/\\]*:)\S*(?=@)|([?&](?:password|pwd)=)[^\s&'\"]+")
Wording = Callable[[str, str], str]  # from an option's name and a value for it, which may be ""


def as_flag(option: str, value: str) -> str:
    """An option as the command line spells it."""
    return f"--{option.replace('_', '-')} {value}".rstrip()


def as_typed(argument: str) -> str:
    """Quoted for a shell. Double quotes are the ones that cmd.exe knows too."""
    if shlex.quote(argument) == argument:
        return argument
    if os.name == "nt" or not re.search(r'["$`\\\n]|!(?!=)', argument):
        # Windows takes a backslash before a quote, the closing one too, as an escape.
        return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", argument).replace('"', '""') + '"'
    return shlex.quote(argument)


@dataclass(eq=False, repr=False)
class Message:
    """The words of an error or a warning.

    `cause` is plain text, and may quote the user's own. `way_out` is a template that never does: in it, `{core}`
    stands for an option, and `{split:last}` for an option with a value. Each front end words those for itself, as a
    flag or as a control on a page. A value made of the user's words goes in `offers`, under its option's name.
    `file`, `row` and `column` say where the fault lies.
    """

    cause: str
    way_out: str = ""
    file: str | None = None
    row: int | None = None
    column: str | None = None
    offers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cause = _PASSWORD.sub(r"\1\2***", self.cause)  # a database URL may turn up wherever a path was expected

    def __str__(self) -> str:
        return self._text(as_flag, {option: as_typed(value) for option, value in self.offers.items()})

    @property
    def options(self) -> list[str]:
        """Those that the way out names."""
        return [option for _, option, _, _ in Formatter().parse(self.way_out) if option]

    def worded(self, wording: Wording) -> str:
        return self._text(wording, self.offers)

    def _text(self, wording: Wording, offers: Mapping[str, str]) -> str:
        places = {"{}": self.file, "row {}": self.row, "column {!r}": self.column}
        place = ", ".join(form.format(value) for form, value in places.items() if value is not None)
        already_named = place == self.file and place in self.cause
        lead = f"{place}: " if place and not already_named else ""
        way_out = "".join(
            text + (wording(option, value or offers.get(option, "")) if option else "")
            for text, option, value, _ in Formatter().parse(self.way_out)
        )
        return f"{lead}{self.cause} {way_out}".rstrip()


class HeedError(Message, Exception):
    """Something the user can put right."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.args = (self.cause,)  # which a traceback or a copy would otherwise take with its password


def cause_of(error: BaseException, wording: Wording = as_flag) -> str:
    """For an error that a plugin may have raised, whose text alone may say little."""
    return error.worded(wording) if isinstance(error, HeedError) else f"{type(error).__name__}: {error}"
