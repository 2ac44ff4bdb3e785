"""citeulike-a: libraries of articles, with abstracts and citations."""

from recsys_core.ingest.known.published import Published, Tables
from recsys_core.ingest.parse.numbers import to_numbers
from recsys_core.ingest.read.delimited import text_lines
from recsys_core.ingest.read.tables import Table, from_frame, from_rows


def read(files: Published) -> Tables:
    raw = files.text("raw-data.csv", ",", encoding="latin-1")
    articles = files.pick(raw, "items", item_id="doc.id", title="raw.title", text="raw.abstract").cells
    articles = articles.assign(
        item_id=to_numbers(articles["item_id"], False) - 1,  # this file alone counts from 1
        text=articles["title"].str.rstrip(".") + ". " + articles["text"],
    )
    tables = {
        "interactions": _pairs(files, "users.dat", "interactions", ("user_id", "item_id")),
        "items": from_frame(articles, raw.label),
    }
    if files.matching("citations.dat"):
        tables["item_links"] = _pairs(files, "citations.dat", "item_links", ("item_id", "neighbor_id"))
    return tables


def _pairs(files: Published, name: str, into: str, header: tuple[str, str]) -> Table:
    """Line n holds a count, then the articles that go with user or article n."""
    path = files.one(name)
    with text_lines(path, path.name, files.encoding(path)) as lines:
        rows = ((str(number), item) for number, line in enumerate(lines) for item in line.split()[1:])
        return files.pick(from_rows(rows, path.name, header), into)
