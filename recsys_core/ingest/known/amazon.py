"""The McAuley Lab's Amazon reviews: the 2014, 2018 and 2023 releases, which differ in the names of their fields."""

import ast
import json
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from recsys_core.data import limits
from recsys_core.data.notes import FileUse, Note, counted, tallied
from recsys_core.errors import HeedError
from recsys_core.ingest.known.published import Published, Tables, only
from recsys_core.ingest.read.delimited import text_lines
from recsys_core.ingest.read.files import SUFFIXES, is_paperwork, suffix
from recsys_core.ingest.read.tables import Table, cell_text, from_rows
from recsys_core.ingest.roles import spelling

# Heed's column, and the fields that may hold it, best first.
_REVIEW = {
    "user_id": ("reviewerID", "user_id"),
    "item_id": ("parent_asin", "asin"),
    "rating": ("overall", "rating"),
    "timestamp": ("unixReviewTime", "timestamp"),
}
_PRODUCT = {
    "item_id": ("parent_asin", "asin"),
    "title": ("title",),
    "text": ("description",),
    "brand": ("brand", "store"),
    "categories": ("categories", "category"),
    "item_links.neighbor_id": ("related", "also_buy", "bought_together"),
}


def read(files: Published) -> Tables:
    metadata = files.matching("meta*.json*")
    reviews = [path for path in files.matching("*.json*") if path not in metadata]
    plain = [path for path in files.files if suffix(path) in SUFFIXES and not is_paperwork(path)]
    if plain and not reviews:
        events = _keyed_by_product(files.parts(plain, "interactions"))
    else:
        events = _reviews(files, only(reviews, "*.json*"))
    sides = _products(files, only(metadata, "meta*.json*"), set(events.cells["item_id"].unique())) if metadata else {}
    return {"interactions": events, **sides}


def _reviews(files: Published, path: Path) -> Table:
    uses: list[FileUse] = []
    with closing(_records(path, files.encoding(path), _REVIEW, uses)) as records:
        table = from_rows(([cell_text(value) for value in values] for values in records), path.name, [*_REVIEW])
    return replace(table, files=tuple(uses))


def _keyed_by_product(table: Table) -> Table:
    """The ratings alone are also published as CSV. A product's variants share its `parent_asin`."""
    spelt = {spelling(header): header for header in table.headers}
    key, *others = [spelt[word] for word in ("parentasin", "asin", "itemid", "item") if word in spelt] or [""]
    if not key:
        way_out = "If it has no header, name its columns, as with {header:user_id,item_id,rating,timestamp}."
        raise HeedError(f"{table.label} has no parent_asin or asin column.", way_out, table.label)
    return replace(table, cells=table.cells.drop(columns=others)).renamed({key: "item_id"})


def _products(files: Published, path: Path, reviewed: set[str]) -> Tables:
    products: list[list[str]] = []
    links: list[tuple[str, str]] = []
    scripts = 0
    uses: list[FileUse] = []
    with closing(_records(path, files.encoding(path), _PRODUCT, uses)) as records:
        for key, name, about, brand, categories, related in records:
            # The metadata covers the whole shop, and a 5-core file of reviews a small part of it.
            item = cell_text(key)
            if item not in reviewed:
                continue
            title = _prose(name)
            if "getTime" in title:
                title = ""
                scripts += 1
            labels = "|".join(dict.fromkeys(cell_text(categories).split("|")))
            products.append([item, title, ". ".join(filter(None, (title, _prose(about)))), _prose(brand), labels])
            if isinstance(related, dict):
                related = related.get("also_bought") or related.get("bought_together")
            links += [(item, other) for other in cell_text(related).split("|") if other in reviewed]
    if not products:
        cause = f"{path.name} describes none of the reviewed products."
        raise HeedError(cause, "Use the same category's file.", path.name)
    files.notes += tallied(uses[0].rows - len(products), "skipped", "row", "of products with no review.", path.name)
    if scripts:
        files.notes.append(Note(f"left out {counted(scripts, 'title')} of scraped JavaScript.", file=path.name))
    tables = {"items": replace(from_rows(products, path.name, list(_PRODUCT)[:-1]), files=tuple(uses))}
    if links:
        tables["item_links"] = replace(from_rows(links, path.name, ("item_id", "neighbor_id")), files=())
    return tables


def _records(
    path: Path, encoding: str, fields: Mapping[str, tuple[str, ...]], uses: list[FileUse]
) -> Generator[list[Any], None, None]:
    """The values of these fields in each line. After the last, the file's use is added to `uses`."""
    rows = 0
    seen: dict[str, Any] = {}
    with text_lines(path, path.name, encoding) as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                record = _parsed(line, path.name, number)
                rows += 1
                seen |= record
                limits.COLUMNS.check(len(seen), path.name)
                yield [
                    next((record[name] for name in names if record.get(name) is not None), "")
                    for names in fields.values()
                ]
    columns = {name: column for column, names in fields.items() for name in names}
    uses.append(FileUse(path.name, "", rows, encoding, {str(name): columns.get(name, "") for name in seen}))


def _parsed(line: str, file: str, number: int) -> dict[str, Any]:
    try:
        # The 2014 metadata is in Python's notation, which literal_eval reads without running it.
        record = ast.literal_eval(line) if line.startswith("{'") else json.loads(line)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        record = None
    if not isinstance(record, dict) or not record.keys() & {"asin", "parent_asin"}:
        cause = f"{file}, line {number} is not an Amazon review or product: a JSON object with an asin."
        raise HeedError(cause, "Save other data as CSV, TSV, Parquet or xlsx.", file)
    return record


def _prose(value: Any) -> str:
    """A text is whole, or a list of paragraphs."""
    return " ".join((" ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)).split())
