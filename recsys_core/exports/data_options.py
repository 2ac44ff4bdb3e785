"""The options of `load_data`, as the command line spells them."""

import csv
import io
import shlex
from collections.abc import Mapping, Sequence
from typing import Any


def flags(options: Mapping[str, Any]) -> list[str]:
    """The flags for the options that are set."""
    pairs = [("--column", f"{role}={header}") for role, header in (options.get("columns") or {}).items()]
    pairs += [("--context", column) for column in options.get("context") or ()]
    if header := options.get("header"):
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(header)
        pairs.append(("--header", line.getvalue()))
    plain = {"encoding": "--encoding", "min_rating": "--min-rating", "core": "--core", "split": "--split"}
    for name, flag in (plain | {"seed": "--split-seed"}).items():
        if options.get(name) is not None:
            pairs.append((flag, str(options[name])))
    order = {True: ["--day-first"], False: ["--month-first"], None: []}[options.get("day_first")]
    return [part for pair in pairs for part in pair] + order


def commands(source: str, options: Mapping[str, Any], models: Sequence[str]) -> str:
    """One line that inspects the data with these options, and one that trains each model on it."""
    lines = [["heed", "inspect", source]]
    lines += [["heed", "train", model, "--out", f"runs/{model}", "--data", source] for model in models]
    return "\n".join(shlex.join([*line, *flags(options)]) for line in lines)
