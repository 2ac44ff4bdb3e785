"""The data options, and the commands that read data and train nothing."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from recsys_core.cli.options import DATA_HELP, commas, grouped, pairs
from recsys_core.cli.output import Json, print_json, say, warn


def data_options(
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
    header: Annotated[str | None, Option(metavar="A,B,C", help="Column names, for a file that has none.")] = None,
    encoding: Annotated[str | None, Option(help="Of the text files, if not UTF-8.")] = None,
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
        "header": commas(header) or None,
        "encoding": encoding,
        "day_first": day_first,
    }
    return {name: value for name, value in options.items() if value is not None}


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
        print_json(
            {**asdict(report), "models": trainable, "model_notes": notes, "split": dataset.split, "events": subsets}
        )
        return
    say(f"{dataset.name}: {report.users:,} users, {report.items:,} items, {report.interactions:,} interactions")
    say(f"{report.friendships:,} friendships, {report.item_links:,} item links")
    say(f"From {report.start} to {report.end}" if report.start else "No timestamps: row order is time order")
    for table, roles in report.columns.items():
        say(
            f"Columns of {table}: "
            + ", ".join(role if role == name else f"{role} = {name!r}" for role, name in roles.items())
        )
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


def import_(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="A download in a known format, or movielens-small or lastfm.")
    ],
    out: Annotated[Path, Option(help="A new folder for Heed's tables.")],
) -> None:
    """Turn a known format or a public dataset into Heed's tables."""
    from recsys_core.data.known.importing import import_data

    imported = import_data(source, out)
    say(imported.licence)
    warn(f"Wrote the tables to {imported.folder}.", "")
