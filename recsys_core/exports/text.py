"""Results to take away: JSON, CSV, and an explanation as one HTML file."""

import csv
import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys_core.explain.items import ItemWords
from recsys_core.explain.names import NOUNS
from recsys_core.explain.receipts import FLAGS, Explanation

_MOST_ROWS = 40


def plain(value: Any) -> Any:
    """The value in JSON's types. What is missing becomes null, and a table a list of rows."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    return None if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)) else value


def as_json(value: Any) -> str:
    return json.dumps(plain(value), indent=1, ensure_ascii=False, allow_nan=False, default=str)


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, and stays text."""

    def defused(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    text = {name: column.map(defused) for name, column in table.items() if not pd.api.types.is_numeric_dtype(column)}
    safe = table.copy()
    for name, column in text.items():
        safe[name] = column
    write = partial(safe.rename(columns=defused).to_csv, index=False, lineterminator="\n")
    written = write()
    # Python may leave a carriage return unquoted, and what follows it would start a row.
    return write(quoting=csv.QUOTE_NONNUMERIC) if "\r" in written else written


def as_html(
    explanation: Explanation, run: str, notes: Mapping[str, str], words: ItemWords | None, what_if: str = ""
) -> str:
    """A page with no script and nothing to fetch. `notes` go under the heading of "parts" or of a kind of evidence."""
    who = "a new user" if explanation.user_id is None else f"user {explanation.user_id}"
    title = escape(f"Why “{explanation.title}” for {who}")
    parts = explanation.parts.rename(columns={"name": "Part", "value": "Value"})
    body = [
        f"<h1>{title}</h1>",
        f"<p class=note>{escape(run)}</p>",
        f"<p class=note>Under this what-if: <code>{escape(what_if)}</code></p>" if what_if else "",
        f"<p><b>Score {explanation.score:.3f}, rank {explanation.rank}.</b> {escape(explanation.reason)}</p>",
        "<h2>The score's exact parts</h2>",
        f"<p class=note>{escape(notes.get('parts', ''))}</p>",
        _table(parts),
    ]
    for kind, pieces in explanation.evidence.groupby("kind", sort=False):
        shown = pieces.loc[pieces["effect"].abs().sort_values(ascending=False, kind="stable").index[:_MOST_ROWS]]
        table = shown[["label", "attention", "share", "effect"]].dropna(axis=1, how="all").rename(columns=str.title)
        body += [f"<h2>{NOUNS[str(kind)].capitalize()}s</h2>", f"<p class=note>{escape(notes.get(str(kind), ''))}</p>"]
        body += [_heatmap(words)] if kind == "word" and words else []
        body.append(_table(table.assign(Note=shown["flag"].map(FLAGS).fillna(""))))
        if others := pieces["effect"].count() - len(shown):
            rest = pieces["effect"].sum() - shown["effect"].sum()
            body.append(f"<p class=note>The other {others:,} measured effects sum to {rest:+.3f}.</p>")
    body.append(f"<p class=note>{_GLOSSARY}</p>")
    body.append(
        f"<details><summary>All the numbers, as JSON</summary><pre>{escape(as_json(explanation))}</pre></details>"
    )
    return _PAGE.format(title=title, style=_STYLE, body="\n".join(body))


def _table(table: pd.DataFrame) -> str:
    def cell(name: str, value: Any) -> str:
        if isinstance(value, str):
            return f"<td>{escape(value)}</td>"
        width = 90 * abs(value) / max(table[name].abs().max(), 1e-9)
        colour = "attention" if name == "Attention" else "raises" if value >= 0 else "lowers"
        number = f"{value:.1%}" if name == "Attention" else f"{value:+.3f}"
        return (
            f'<td class=number><span>{number}</span><i style="width:{width:.0f}px;background:var(--{colour})"></i></td>'
        )

    head = "".join(f"<th>{'' if name == 'Label' else name}</th>" for name in table)
    rows = ("".join(cell(str(name), value) for name, value in row.items()) for row in table.to_dict("records"))
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def _heatmap(words: ItemWords) -> str:
    pieces, done, peak = [], 0, words.tokens["attention"].max()
    for token in words.tokens.dropna(subset="attention").itertuples():
        shade = f"background:rgba(139,92,246,{0.7 * token.attention / peak:.2f})"
        pieces += [escape(words.text[done : token.start]), f'<mark style="{shade}">{escape(token.word)}</mark>']
        done = token.end
    return f"<p class=text dir=auto>{''.join(pieces)}{escape(words.text[done:])}</p>"


_GLOSSARY = (
    "<b>Attention</b> is the model's own weight. A <b>share</b> is an exact term of the score. An <b>effect</b> is "
    "the score minus the score without that piece, measured by running the model. It is a fact about the model, "
    "not about the person. Made with Heed."
)
_STYLE = """
:root{color-scheme:light dark;--attention:#8b5cf6;--raises:#1f8ac0;--lowers:#e0771b}
body{font:15px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}
table{border-collapse:collapse;width:100%}th{text-align:left}td,th{padding:.2rem .6rem;border-bottom:1px solid #8884}
.number{white-space:nowrap;font-variant-numeric:tabular-nums}.number span{display:inline-block;width:4em}
.number i{display:inline-block;height:.7em}.note{opacity:.75}.text{line-height:2;white-space:pre-wrap}
mark{color:inherit;padding:.1em .15em;border-radius:3px}pre{white-space:pre-wrap}
"""
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head><body>
{body}
</body></html>
"""
