"""citeulike-a: libraries of articles, with abstracts and citations."""

from pathlib import Path

from recsys_core.data.known.pieces import Tables, matching, one, pick
from recsys_core.data.parse.numbers import to_numbers
from recsys_core.data.read import archives
from recsys_core.data.read.delimited import read_lines, read_loosely
from recsys_core.data.read.tables import Table, from_frame, from_rows


def read(files: list[Path]) -> Tables:
    def pairs(name: str, header: tuple[str, str]) -> Table:
        """Line n holds a count, then the articles that go with user or article n."""
        with archives.gunzipped(one(files, name)) as path:
            lines = enumerate(read_lines(path, name, "utf-8"))
            return from_rows(((str(n), item) for n, line in lines for item in line.split()[1:]), name, header)

    raw = read_loosely(one(files, "raw-data.csv"), "latin-1")
    articles = pick(raw, item_id="doc.id", title="raw.title", text="raw.abstract").cells
    articles = articles.assign(
        item_id=to_numbers(articles["item_id"], False) - 1,  # this file alone counts from 1
        text=articles["title"].str.rstrip(".") + ". " + articles["text"],
    )
    tables = {
        "interactions": pairs("users.dat", ("user_id", "item_id")),
        "items": from_frame(articles, raw.label),
    }
    if matching(files, "citations.dat"):
        tables["item_links"] = pairs("citations.dat", ("item_id", "neighbor_id"))
    return tables
