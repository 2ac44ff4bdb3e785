"""From files or DataFrames to a `Dataset`, in three steps that a page can also take one at a time."""

from collections.abc import Mapping

from recsys_core.data.dataset import Dataset
from recsys_core.data.parse.records import interpret
from recsys_core.data.prepare import prepare
from recsys_core.data.read.options import EncodingOption, HeaderOption, Names
from recsys_core.data.read.sources import Input, Inputs, read_source


def load_data(
    source: Inputs,
    *,
    items: Input | None = None,
    users: Input | None = None,
    social: Input | None = None,
    item_links: Input | None = None,
    name: str | None = None,
    split: str | None = None,
    seed: int = 0,
    min_rating: float | None = None,
    dislike_below: float | None = None,
    core: int | None = None,
    keep: Names | None = None,
    context: Names | None = None,
    columns: Mapping[str, str] | None = None,
    tables: Mapping[str, str] | None = None,
    header: HeaderOption = None,
    encoding: EncodingOption = None,
    day_first: bool | None = None,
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
        split: "given", "temporal", "last", "random", "items" or "none". Heed chooses if this is None.
        seed: For the "random" and "items" splits.
        min_rating: Keep the rows rated this or higher.
        dislike_below: Rows rated lower than this are dislikes: never learned, judged or recommended back.
        core: Keep the users and items with at least this many events.
        keep: Tests that a row of the interactions must pass, such as "Quantity>0" or "event=cart,purchase".
        context: Other columns of the interactions, to keep as each event's context.
        columns: Role to header, such as {"user_id": "Kunde", "items.title": "Name"}. "" leaves a role out.
        tables: File to table, such as {"stock.csv": "items", "shop.xlsx:2024": "interactions"}. "" leaves a file out.
        header: Names for the columns of interactions that have no header, or a mapping from files to such names.
        encoding: Of every text file, or a mapping from files to their encodings. Others are UTF-8.
        day_first: Whether 03/04/2021 is in April. Needed only if no date in the column settles it.

    Raises:
        HeedError: For bad input, with the place and the way out.
    """
    found = read_source(
        source,
        items=items,
        users=users,
        social=social,
        item_links=item_links,
        name=name,
        tables=tables,
        header=header,
        encoding=encoding,
    )
    records = interpret(found, columns=columns, context=context, keep=keep, day_first=day_first)
    return prepare(records, split=split, seed=seed, min_rating=min_rating, dislike_below=dislike_below, core=core)
