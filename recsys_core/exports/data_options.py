"""The options of `load_data`, as the command line spells them."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from recsys_core.data.notes import command_line
from recsys_core.data.read.options import as_list

_PLAIN = {
    "min_rating": "--min-rating",
    "dislike_below": "--dislike-below",
    "core": "--core",
    "split": "--split",
    "seed": "--split-seed",
}


def flags(options: Mapping[str, Any]) -> list[str]:
    """The flags for the options that are set."""
    pairs = [("--table", f"{file}={table}") for file, table in (options.get("tables") or {}).items()]
    pairs += [("--column", f"{role}={header}") for role, header in (options.get("columns") or {}).items()]
    pairs += [(f"--{name}", value) for name in ("keep", "context") for value in as_list(options.get(name))]
    for name, spell in (("header", _with_commas), ("encoding", str)):
        given = options.get(name)
        for file, value in (given if isinstance(given, Mapping) else {"": given}).items():
            pairs += [(f"--{name}", f"{file}={spell(value)}" if file else spell(value))] if value else []
    pairs += [(flag, str(options[name])) for name, flag in _PLAIN.items() if options.get(name) is not None]
    order = {True: ["--day-first"], False: ["--month-first"], None: []}[options.get("day_first")]
    return [part for pair in pairs for part in pair] + order


def commands(source: str, options: Mapping[str, Any], models: Sequence[str]) -> str:
    """One line that inspects the data with these options, and one that trains each model on it."""
    lines = [["heed", "inspect", source]]
    lines += [["heed", "train", model, "--out", f"runs/{model}", "--data", source] for model in models]
    return "\n".join(command_line([*line, *flags(options)]) for line in lines)


def _with_commas(names: str | Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names.split(",") if isinstance(names, str) else names)
    return line.getvalue()
