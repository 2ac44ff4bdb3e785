import csv
import io
import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from recsys_core import WhatIf
from recsys_core.explain.items import item_words
from recsys_core.explain.receipts import explain
from recsys_core.models.registry import MODELS
from recsys_core.views.html import receipt_page
from recsys_core.views.tables import as_csv, as_json
from tests.synthetic import HEAVY, TEST_ONLY, WORDLESS, WORDY, dataset, events_from, village
from tests.variants import scrambled, village_scorer

HOSTILE = '</title></td></pre><script>x()</script><img src=x onerror=y> "q" &amp; {body} $5'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, text):
        self.text += text


@pytest.mark.parametrize("dtype", [str, object, "category"])
def test_a_title_that_looks_like_a_formula_stays_text_and_a_negative_number_stays_a_number(dtype):
    titles = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "  =1", "\t=1", "\r=1", "\n=1"]
    table = pd.DataFrame({"=title": pd.Series([*titles, "a=b", 'a,"b"', "a\r=1"], dtype=dtype), "score": -1.5})
    rows = list(csv.reader(io.StringIO(as_csv(table), newline="")))
    assert [row[0] for row in rows] == ["'=title", *(f"'{title}" for title in titles), "a=b", 'a,"b"', "a\r=1"]
    assert {row[1] for row in rows[1:]} == {"-1.5"}
    assert table["=title"][0] == "=1+1"


def test_what_is_missing_is_null_in_json():
    table = pd.DataFrame({"a": [np.nan, -np.inf, 1.5], "b": pd.array([None, 2, 3], dtype="Int64")})
    assert json.loads(as_json(table)) == [{"a": None, "b": None}, {"a": None, "b": 2}, {"a": 1.5, "b": 3}]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("user", "item"), [(HEAVY, WORDY), (TEST_ONLY, WORDLESS)])
def test_every_receipt_exports_with_its_numbers(name, user, item):
    receipt = explain(village_scorer(name), user, item)
    stored = json.loads(as_json(receipt))
    assert (stored["score"], stored["base"]) == (receipt.score, receipt.base)
    assert [row["effect"] for row in stored["evidence"]] == list(receipt.evidence["effect"])
    assert (
        f"Score {receipt.score:.3f}, rank {receipt.rank}."
        in Page(receipt_page(receipt, village_scorer(name).model, "run")).text
    )


def test_the_html_page_shows_hostile_titles_and_texts_as_typed_and_gains_no_tag_from_them():
    def page(junk):
        data = village()
        items = data.items.assign(title=junk, text=junk + " " + data.items["text"] + " " + junk)
        data = replace(data, items=items, users=data.users + junk)
        scorer = scrambled("gate", data, max_words=99).scorer(data.known)
        html = receipt_page(
            explain(scorer, HEAVY, WORDY),
            scorer.model,
            junk,
            None,
            item_words(scorer, WORDY),
            WhatIf(add_items=["i029"]),
        )
        return Page(html), items["text"].iloc[WORDY]

    (hostile, text), (harmless, _) = page(HOSTILE), page(HOSTILE.replace("<", "(").replace(">", ")"))
    assert hostile.tags == harmless.tags
    assert not [tag for tag, attributes in hostile.tags if tag == "script" or {"src", "href"} & set(attributes)]
    assert f"Why “{HOSTILE}” for user u000{HOSTILE}" in hostile.text
    assert text in hostile.text


def test_a_long_history_is_cut_to_its_strongest_and_the_cut_is_stated():
    data = dataset(events_from([range(50)]), 1, 51)
    model = scrambled("ease", data)
    model.weights[:50, 50] = model.tensor(np.arange(50.0))
    text = Page(receipt_page(explain(model.scorer(data.train), 0, 50), model, "run")).text
    assert "The other 10 measured effects sum to +45.000." in text
