"""The options of `load_data`, as the command line spells them."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from recsys_core.data.notes import command_line, with_commas
from recsys_core.data.options import DataOptions


def flags(options: DataOptions) -> list[str]:
    """The flags for the options that are set."""
    words = []
    given = options.given
    for option in fields(options):
        value = given.get(option.name)
        flag = option.metadata["flag"]
        if isinstance(value, bool):
            words.append(flag.split("/")[0 if value else 1])
        elif value is not None:
            words += [word for entry in _entries(value) for word in (flag, entry)]
    return words


def commands(source: str, options: DataOptions, models: Sequence[str]) -> str:
    """One line that inspects the data with these options, and one that trains each model on it."""
    lines = [["heed", "inspect", source]]
    lines += [["heed", "train", model, "--out", f"runs/{model}", "--data", source] for model in models]
    return "\n".join(command_line([*line, *flags(options)]) for line in lines)


def _entries(value: Any) -> list[str]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [str(value)]
    spelt = {key: with_commas(entry) if isinstance(entry, list) else entry for key, entry in value.items()}
    return [entry if key in ("", "interactions") else f"{key}={entry}" for key, entry in spelt.items()]
