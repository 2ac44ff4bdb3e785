"""Reading newer files as a dataset was read."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.options import DataOptions
from recsys_core.errors import HeedError
from recsys_core.ingest.parse.records import interpret
from recsys_core.ingest.prepare import prepare
from recsys_core.ingest.read.databases import is_database
from recsys_core.ingest.roles import role_key
from recsys_core.ingest.sources import Inputs, read_source, survey_source

NOT_KEPT = (
    "This run is from before Heed kept the reading options, so only its columns and its split are known. Any filter "
    "that it had, such as a minimum rating or a core, is not applied unless it is given again."
)


def options_like(data: Dataset, source: Inputs) -> dict[str, Any]:
    """The arguments of `load_data` that read `source` as `data` was read."""
    options = asdict(data.report.options or _recovered(data))
    if options["split"] is None and data.split != "given":
        options["split"] = data.split  # left to choose, Heed might choose otherwise as the data grows
    if not is_database(source):
        options["query"] = {}
    # Next month's file may have another name, so what was said of a file passes to its table.
    tables = {use.name.casefold(): use.table for use in data.report.files}
    present = set() if isinstance(source, pd.DataFrame) else {name.casefold() for name in _names_in(source)}
    gone = tables.keys() - present
    options["tables"] = {file: table for file, table in options["tables"].items() if file in present}
    for name in ("header", "encoding"):
        kept = {file: value for file, value in options[name].items() if file not in gone}
        options[name] = {
            tables[file]: value for file, value in options[name].items() if file in gone and tables[file]
        } | kept
    return options


def later_events(data: Dataset, source: Inputs) -> tuple[pd.DataFrame, list[str]]:
    """`user_id`, `item_id` and any `timestamp` of the likes in a file of interactions, and what to say about them."""
    options, warnings = options_like(data, source), [NOT_KEPT] * (data.report.options is None)
    columns = {
        role: header for role, header in options["columns"].items() if "." not in role.removeprefix("interactions.")
    }
    reading = {name: options[name] for name in ("tables", "header", "encoding", "query")}
    tests = {name: options[name] for name in ("keep", "dislike", "day_first")}
    try:
        alike = DataOptions.of(**reading, columns=columns | {"split": ""}, **tests)
        records = interpret(read_source(source, alike), alike)
    except HeedError as error:
        try:  # it may be in Heed's own form, though the run's files were not
            records = interpret(read_source(source), DataOptions.of(columns={"split": ""}, **tests))
        except HeedError:
            way_out = "Give a file of interactions with the same columns as the run's."
            raise HeedError(error.cause, way_out, error.file, error.row, error.column) from error
    ratings = {name: options[name] for name in ("min_rating", "dislike_below") if options[name] is not None}
    if ratings and "rating" not in records.events:
        ratings, warnings = (
            {},
            [*warnings, "The run's data was filtered by rating. These events have none, so all count."],
        )
    later = prepare(records, DataOptions.of(**ratings))
    ids = {"user_id": later.users[later.events["user"]], "item_id": later.items.index[later.events["item"]]}
    return pd.DataFrame(ids).join(later.events.filter(["timestamp"])), warnings


def _recovered(data: Dataset) -> DataOptions:
    named = data.report.columns.items()
    columns = {role_key(table, role): one for table, roles in named for role, one in roles.items() if one != role}
    return DataOptions(columns=columns, context=list(data.context))


def _names_in(source: Any) -> list[str]:
    try:
        return list(survey_source(source))
    except HeedError:
        return []  # reading says why
