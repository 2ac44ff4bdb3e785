"""The data options, and the commands that read data and train nothing."""

import re
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import partial
from inspect import Parameter, Signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_origin

from typer import Argument, Option

from recsys_core.cli.options import DATA_HELP, commas, grouped, pairs
from recsys_core.cli.output import Json, print_json, say, warn
from recsys_core.data.notes import counted
from recsys_core.data.options import DataOptions

if TYPE_CHECKING:
    from recsys_core.data.dataset import Report


def _as_flags(*names: str) -> Callable[..., dict[str, Any]]:
    """For `grouped`: takes these fields of `DataOptions` as flags, and returns those that were given."""

    def gather(**given: Any) -> dict[str, Any]:
        options = {name.removeprefix("data_"): value for name, value in given.items() if value not in (None, [])}
        return {name: _PARSERS[name](value) if name in _PARSERS else value for name, value in options.items()}

    parameters = []
    for name in names:
        about = _FIELDS[name].metadata
        kind: Any = list[str] if get_origin(_FIELDS[name].type) in (list, dict) else _FIELDS[name].type
        flag = Option(about["flag"], metavar=about["metavar"] or None, help=about["help"])
        annotation = Annotated[kind | None, flag]
        parameters.append(Parameter(f"data_{name}", Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    gather.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return gather


def _by_file(entries: list[str]) -> dict[str, str]:
    """An entry that names no file is under ""."""
    return {file.strip(): value.strip() for file, _, value in (entry.rpartition("=") for entry in entries)}


def _by_table(entries: list[str]) -> dict[str, str]:
    """A query has = signs of its own, but none after its first word."""
    named = (entry if re.match(r"\w+=", entry) else f"={entry}" for entry in entries)
    return pairs("--query", list(named))


_FIELDS = {option.name: option for option in fields(DataOptions)}
_PARSERS: dict[str, Callable[[list[str]], Any]] = {
    "tables": partial(pairs, "--table"),
    "columns": partial(pairs, "--column"),
    "encoding": _by_file,
    "query": _by_table,
    "header": lambda entries: {file: commas(names) for file, names in _by_file(entries).items()},
}
reading_options = _as_flags("tables", "header", "encoding", "query")
item_options = _as_flags("header", "encoding", "columns")
data_options = _as_flags(*_FIELDS)


def file_lines(report: "Report") -> list[str]:
    """Each file and sheet, and what became of its columns."""
    if not report.files:  # format 1 kept the roles alone
        return [f"Columns of {table}: {', '.join(roles.values())}" for table, roles in report.columns.items()]
    lines = []
    for file in report.files:
        size = ", ".join(filter(None, (counted(file.rows, "row"), file.encoding)))
        unused = file.unused and f". Not used: {file.unused}"
        lines.append(
            f"{file.name}: {file.table} ({size}). Columns: {file.used}{unused}"
            if file.table
            else f"{file.name}: not read"
        )
    return lines


@grouped("options", data_options)
def inspect(
    data: Annotated[str, Argument(metavar="DATA", help=DATA_HELP)], options: dict[str, Any], json: Json = False
) -> None:
    """Show what Heed understood of the data, and which models it can train."""
    from recsys_core.data.dataset import Subset
    from recsys_core.store.library import dataset_at
    from recsys_core.training.devices import fitness

    dataset = dataset_at(data, **options)
    report = dataset.report
    trainable, notes = fitness(dataset)
    subsets = {subset.name.lower(): int((dataset.events["subset"] == subset).sum()) for subset in Subset}
    if json:
        facts = {name: value for name, value in asdict(report).items() if name != "notes"}
        facts |= {"warnings": report.warnings, "models": trainable, "model_notes": notes, "split": dataset.split}
        print_json(facts | {"events": subsets, "dislikes": len(dataset.dislikes)})
        return
    sizes = map(counted, (report.users, report.items, report.interactions), ("user", "item", "interaction"))
    say(f"{dataset.name}: {', '.join(sizes)}")
    say(f"{report.friendships:,} friendships, {report.item_links:,} item links")
    say(f"From {report.start} to {report.end}" if report.start else "No timestamps: row order is time order")
    for line in file_lines(report):
        say(line)
    say(
        f"Split {dataset.split}: "
        + ", ".join(f"{count:,} {subset}" for subset, count in subsets.items())
        + f". {report.split_reason}"
    )
    say(f"Can train: {', '.join(trainable)}")
    for note in (note for of_model in notes.values() for note in of_model):
        say(f"  {note}")
    for warning in report.warnings:
        warn(warning)


@grouped("reading", reading_options)
def import_(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="A download in a known format, or movielens-small or lastfm.")
    ],
    out: Annotated[Path, Option(help="A new folder for Heed's tables.")],
    reading: dict[str, Any],
) -> None:
    """Turn a known format or a public dataset into Heed's tables."""
    from recsys_core.ingest.importing import import_data

    imported = import_data(source, out, **reading)
    if imported.licence:
        say(imported.licence)
    for warning in imported.warnings:
        warn(warning)
    warn(f"Wrote the tables to {imported.folder}.", "")
