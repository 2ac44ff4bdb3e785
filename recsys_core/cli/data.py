"""The data options, and the commands that read data and train nothing."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from recsys_core.cli.options import DATA_HELP, commas, grouped, pairs
from recsys_core.cli.output import Json, print_json, say, warn
from recsys_core.data.notes import counted

if TYPE_CHECKING:
    from recsys_core.data.dataset import Report


def reading_options(
    table: Annotated[
        list[str] | None, Option(metavar="FILE=TABLE", help="Say which table a file or a FILE:SHEET is.")
    ] = None,
    header: Annotated[
        list[str] | None, Option(metavar="[FILE=]A,B,C", help="Column names, for the interactions or a file with none.")
    ] = None,
    encoding: Annotated[
        list[str] | None, Option(metavar="[FILE=]NAME", help="Of one text file, or of them all, if not UTF-8.")
    ] = None,
) -> dict[str, Any]:
    """The arguments of `read_source` that were given."""
    options = {
        "tables": pairs("--table", table),
        "header": {file: commas(names) for file, names in _by_file(header).items()},
        "encoding": _by_file(encoding),
    }
    return {name: value for name, value in options.items() if value}


def _by_file(entries: list[str] | None) -> dict[str, str]:
    """An entry that names no file is under ""."""
    return {file.strip(): value.strip() for file, _, value in (entry.rpartition("=") for entry in entries or ())}


@grouped("reading", reading_options)
def data_options(
    reading: dict[str, Any],
    split: Annotated[
        str | None, Option(metavar="given|temporal|last|random|items|none", help="Heed chooses if left out.")
    ] = None,
    split_seed: Annotated[int | None, Option(min=0, help="For the random and items splits.")] = None,
    min_rating: Annotated[float | None, Option(help="Keep the rows rated this or higher.")] = None,
    dislike_below: Annotated[
        float | None, Option(help="Rows rated lower are dislikes: not learned from, and never recommended back.")
    ] = None,
    core: Annotated[int | None, Option(help="Keep the users and items with at least this many events.")] = None,
    context: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Keep a column as each event's context.")
    ] = None,
    column: Annotated[list[str] | None, Option(metavar="ROLE=HEADER", help="Say which column plays a role.")] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="TEST", help='Keep the rows that pass COLUMN=A,B or "COLUMN>0".')
    ] = None,
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How to read 03/04/2021.")] = None,
) -> dict[str, Any]:
    """The arguments of `load_data` that were given."""
    options = {
        "split": split,
        "seed": split_seed,
        "min_rating": min_rating,
        "dislike_below": dislike_below,
        "core": core,
        "context": context or None,
        "columns": pairs("--column", column) or None,
        "keep": keep or None,
        "day_first": day_first,
    }
    return reading | {name: value for name, value in options.items() if value is not None}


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
    from recsys_core.training.capacity import fitness

    dataset = dataset_at(data, **options)
    report, (trainable, notes) = dataset.report, fitness(dataset)
    subsets = {subset.name.lower(): int((dataset.events["subset"] == subset).sum()) for subset in Subset}
    if json:
        facts = {name: value for name, value in asdict(report).items() if name != "notes"}
        facts |= {"warnings": report.warnings, "models": trainable, "model_notes": notes, "split": dataset.split}
        print_json(facts | {"events": subsets, "dislikes": len(dataset.dislikes)})
        return
    say(f"{dataset.name}: {report.users:,} users, {report.items:,} items, {report.interactions:,} interactions")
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
    from recsys_core.data.known.importing import import_data

    imported = import_data(source, out, **reading)
    if imported.licence:
        say(imported.licence)
    for warning in imported.warnings:
        warn(warning)
    warn(f"Wrote the tables to {imported.folder}.", "")
