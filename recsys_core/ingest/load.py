"""From files or DataFrames to a `Dataset`, in three steps that a page can also take one at a time."""

from typing import Any

from recsys_core.data.dataset import Dataset
from recsys_core.data.options import DataOptions
from recsys_core.ingest.parse.records import interpret
from recsys_core.ingest.prepare import prepare
from recsys_core.ingest.sources import Input, Inputs, read_source


def load_data(
    source: Inputs,
    *,
    items: Input | None = None,
    users: Input | None = None,
    social: Input | None = None,
    item_links: Input | None = None,
    name: str | None = None,
    **options: Any,
) -> Dataset:
    """Read, check, filter and split a dataset. Its `report` says what Heed made of the files.

    Args:
        source: A folder of tables or in a known format, a zip of one, an interactions file or DataFrame,
            a list of files, or "sample".
        items: The items table, as a file or DataFrame. It replaces the folder's.
        users: The same, for users' names and attributes.
        social: The same, for who follows whom.
        item_links: The same, for items' neighbours.
        name: What to call the dataset, instead of the name of its file or folder.
        options: The fields of `DataOptions`, such as `split="last"`, `columns={"user_id": "Kunde"}` or
            `keep=["event=cart,purchase"]`. docs/data.md explains each.

    Raises:
        HeedError: For bad input, with the place and the way out.
    """
    chosen = DataOptions.of(**options)
    sides = {"items": items, "users": users, "social": social, "item_links": item_links}
    records = interpret(read_source(source, chosen, sides, name), chosen)
    return prepare(records, chosen)
