"""The McAuley Lab's Amazon reviews."""

import ast
import html
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recsys_core.data.known.pieces import RATINGS, Tables, matching, one
from recsys_core.data.read import archives
from recsys_core.data.read.delimited import read_lines
from recsys_core.data.read.tables import cell_text, from_rows
from recsys_core.errors import HeedError


def read(files: list[Path]) -> Tables:
    """The 2014, 2018 and 2023 releases, which differ in the names of their fields."""
    metadata = matching(files, "meta*.json*")
    path = one([path for path in files if path not in metadata], "*.json*")
    fields = ("reviewerID user_id", "parent_asin asin", "overall rating", "unixReviewTime timestamp")
    rows = ([cell_text(_field(review, names)) for names in fields] for review in _json_lines(path))
    tables = {"interactions": from_rows(rows, path.name, RATINGS)}
    if not metadata:
        return tables

    path = one(metadata, "*")
    reviewed = set(tables["interactions"].cells["item_id"].unique())
    products: list[list[str]] = []
    links: list[tuple[str, str]] = []
    for product in _json_lines(path):
        # The metadata covers the whole shop, and a 5-core file of reviews a small part of it.
        if (item := cell_text(_field(product, "parent_asin asin"))) not in reviewed:
            continue
        title, about, brand = (_prose(_field(product, names)) for names in ("title", "description", "brand store"))
        categories = dict.fromkeys(html.unescape(cell_text(_field(product, "categories category"))).split("|"))
        products.append([item, title, f"{title}. {about}" if about else title, brand, "|".join(categories)])
        related = product["related"] if isinstance(product.get("related"), dict) else product
        bought = cell_text(_field(related, "also_bought also_buy bought_together")).split("|")
        links += [(item, other) for other in bought if other in reviewed]
    if not products:
        raise HeedError(f"{path.name} describes none of the reviewed products. Use the same category's file.")
    tables["items"] = from_rows(products, path.name, ("item_id", "title", "text", "brand", "categories"))
    if links:
        tables["item_links"] = from_rows(links, path.name, ("item_id", "neighbor_id"))
    return tables


def _json_lines(path: Path) -> Iterator[dict[str, Any]]:
    with archives.gunzipped(path) as plain:
        for number, line in enumerate(read_lines(plain, path.name, "utf-8"), 1):
            if not line.strip():
                continue
            try:
                # The 2014 metadata is in Python's notation, which literal_eval reads without running it.
                record = ast.literal_eval(line) if line.startswith("{'") else json.loads(line)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                record = None
            if not isinstance(record, dict) or not record.keys() & {"asin", "parent_asin"}:
                raise HeedError(
                    f"{path.name}, line {number} is not an Amazon review or product: a JSON object with an "
                    "asin. Save other data as CSV, TSV, Parquet or xlsx."
                )
            yield record


def _field(record: dict[str, Any], names: str) -> Any:
    return next((record[name] for name in names.split() if record.get(name) is not None), "")


def _prose(value: Any) -> str:
    """Amazon's texts are scraped HTML, whole or as a list of paragraphs."""
    text = " ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)
    return " ".join(html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", " ", text)).split())
