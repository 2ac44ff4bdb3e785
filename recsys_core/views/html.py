"""HTML, from the templates beside this file. Every value is escaped, so users' text stays text."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from recsys_core.data.text import WORDS
from recsys_core.explain.items import ItemWords
from recsys_core.explain.naming import meaning_of_parts, with_notes
from recsys_core.explain.receipts import FLAGS, Explanation
from recsys_core.explain.verdicts import Audit, in_words, subject_of
from recsys_core.explain.whatif import WhatIf, described
from recsys_core.models.base.contract import Model
from recsys_core.models.base.evidence import Kind
from recsys_core.views import spec
from recsys_core.views.audit import findings_on
from recsys_core.views.tables import as_json

_TEMPLATES = Environment(
    loader=PackageLoader(__package__ or ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["colours"] = spec
_TEMPLATES.tests["missing"] = pd.isna
_MOST_ROWS = 40


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


def receipt_page(
    receipt: Explanation,
    model: Model[Any],
    about: str,
    audit: Audit | None = None,
    words: ItemWords | None = None,
    what_if: WhatIf | None = None,
    frame: str = "page",
) -> str:
    """The `frame` is "page", or "cell" for a notebook."""
    data = model.data
    user = receipt.user_id
    by_kind = {kind: receipt.evidence[receipt.evidence["kind"] == kind.name] for kind in model.kinds}
    return render(
        "receipt",
        frame=frame,
        receipt=receipt,
        who="a new user" if user is None else f"user {data.user_names[data.user_number(user)]}",
        about=about,
        what_if=described(what_if, data) if what_if else "",
        meanings=meaning_of_parts(model),
        sections=[_section(kind, pieces, audit, words) for kind, pieces in by_kind.items() if len(pieces)],
        json=as_json(receipt),
    )


def _section(kind: Kind, pieces: pd.DataFrame, audit: Audit | None, words: ItemWords | None) -> dict[str, Any]:
    pieces = pieces.sort_values("effect", key=abs, ascending=False, kind="stable")
    shown = pieces.head(_MOST_ROWS)
    rows = shown[["attention", "share", "effect"]].assign(note=shown["flag"].map(FLAGS))
    rows.insert(0, "", with_notes(shown["label"], shown))
    verdicts = [
        f"Audit of this attention ({subject_of(one, [kind]).lower()}): {one.verdict}. {in_words(one)}"
        for one in findings_on(audit, kind).values()
    ]
    shaded = words is not None and kind.shape == ("item", WORDS) and words.tokens["attention"].any()
    return {
        "kind": kind,
        "verdicts": (verdicts or ["Audit of this attention: not run yet."]) if kind.attention else [],
        "spans": list(_spans(words)) if words and shaded else [],
        "rows": rows.dropna(axis=1, how="all").rename(columns=str.title),
        "others": pieces["effect"].iloc[_MOST_ROWS:].dropna(),
    }


def _spans(words: ItemWords) -> Iterator[tuple[str, str, float]]:
    """The whole text in stretches, each with its state and its shade."""
    tokens = words.tokens[words.tokens["attention"].notna() | words.tokens["removed"]]
    done = 0
    for token, shade in zip(tokens.itertuples(), 0.7 * tokens["attention"] / tokens["attention"].max(), strict=True):
        yield words.text[done : token.start], "", 0
        yield token.word, "removed" if token.removed else "read", shade
        done = token.end
    yield words.text[done:], "", 0
