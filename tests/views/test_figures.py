"""The pages' figures in Python, and results in a notebook."""

import ast
import copy
import io
import json
import re
from html import unescape

import altair as alt
import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core.explain.naming import labels_of
from recsys_core.paths import APP_ROOT
from recsys_core.store.runs import StoredRun
from recsys_core.views.lines import groups_chart, lines_chart
from tests.app.driving import tables, visit
from tests.fixtures.tiny import finished
from tests.insight.planted import EACH, GENRES, HOSTILE, clubs
from tests.models.plain import plain_of
from tests.synthetic import HEAVY, WORDY

USER, BOOK = "reader-003", "book-042"


def sample(model):
    return heed.load_run(f"sample-{model}")


@pytest.mark.parametrize(
    ("page", "model", "query", "plot"),
    [
        ("words", "gate", {"item": BOOK}, lambda run: [run.plot.words(BOOK)]),
        ("words", "gate", {"item": BOOK, "user": USER}, lambda run: [run.plot.words(BOOK, user=USER)]),
        ("neighbours", "gate", {"item": BOOK}, lambda run: [run.plot.neighbours(BOOK)]),
        ("friends", "arse", {"user": USER}, lambda run: [run.plot.friends(USER)]),
        ("cross-attention", "carca", {"user": USER}, lambda run: [run.plot.cross_attention(USER)]),
        (
            "recommendations",
            "carca",
            {"user": USER, "item": BOOK, "evidence": "(parts)"},
            lambda run: run.plot.receipt(USER, BOOK).vconcat[:1],
        ),
        (
            "recommendations",
            "carca",
            {"user": USER, "item": BOOK, "evidence": "history"},
            lambda run: run.plot.receipt(USER, BOOK).vconcat[1:2],
        ),
        (
            "curves",
            "ease",
            {"runs": "sample-ease"},
            lambda run: [heed.plot.curves([run], "recall"), heed.plot.curves(run)],
        ),
    ],
)
def test_a_pages_chart_and_pythons_hold_the_same_data(page, model, query, plot):
    charts = plot(sample(model))
    for drawn, chart in zip(tables(visit(page, run=f"sample-{model}", **query))[: len(charts)], charts, strict=True):
        assert isinstance(chart, alt.TopLevelMixin) and len(drawn) > 4
        pd.testing.assert_frame_equal(drawn, chart.data.where(chart.data.notna(), np.nan), check_dtype=False)
        chart.save(picture := io.StringIO(), "svg")
        assert re.search(r"role-mark [^>]*><(path|text|line)", picture.getvalue()), "its table is not what it draws"


def test_a_chart_past_altairs_limit_on_rows_displays():
    chart = sample("carca").plot.cross_attention(USER, 200)
    chart.data = pd.concat([chart.data] * 4)
    [rows] = chart.to_dict(validate=False)["datasets"].values()
    assert len(rows) == len(chart.data) > 5000 and chart._repr_mimebundle_()


def test_a_chart_can_be_changed_joined_and_saved(tmp_path):
    run = sample("gate")
    both = run.plot.words(BOOK).properties(title="Figure 1") | run.plot.neighbours(BOOK)
    both.save(tmp_path / "both.svg")
    assert all(text in (tmp_path / "both.svg").read_text() for text in ("Figure 1", "Alice Adams", "Effect"))


@pytest.mark.parametrize("model", ["trio", "gate", "arse", "carca"])
def test_attention_equals_the_slow_transcriptions_weights(model, tmp_path):
    run = heed.load_run(finished(tmp_path / model, model))
    user, item = run.data.user_ids[HEAVY], run.data.item_ids[WORDY]
    stored = StoredRun(run.path)
    expected = plain_of(stored.model.double().scorer(stored.data.today)).weights(HEAVY, WORDY)
    expected = {name: row for (name, what), row in expected.items() if what == "attention"}
    assert expected.keys() == {kind.name for kind in stored.model_type.kinds if kind.attention}
    for name, weights in expected.items():
        kind = stored.model.kind_named(name)
        labelled = dict(zip(labels_of(stored.model, kind, list(weights)), weights.values(), strict=True))
        assert run.attention(name, user=user, item=item).iloc[0].to_dict() == pytest.approx(labelled, abs=1e-5)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: sample("ease").plot.words(BOOK), "no attention over words"),
        (lambda: sample("gate").plot.words("nothing"), "nothing"),
        (lambda: sample("carca").plot.cross_attention(USER, measure="luck"), "measure must be"),
        (lambda: sample("carca").plot.cross_attention(None), "no history"),
        (lambda: sample("trio").attention("history", item=BOOK), "user="),
        (lambda: heed.plot.curves("sample-gate"), "load_run"),
        (lambda: heed.plot.curves(sample("ease"), "luck"), "must be one of"),
        (lambda: heed.plot.curves(sample("ease"), by="epoch"), "trained in epochs"),
        (lambda: heed.compare(sample("ease"), "sample-gate"), "two runs"),
    ],
)
def test_what_cannot_be_drawn_gets_a_message(ask, message):
    with pytest.raises(heed.HeedError, match=message):
        ask()


def test_compare_gives_each_metrics_paired_change_and_the_lists():
    old, new = sample("popularity"), sample("ease")
    found, (before, after) = heed.compare(old, new, 5), (run.evaluate("valid").metrics for run in (old, new))
    for name, row in found.metrics.iterrows():
        assert list(row[:3]) == pytest.approx([before[name], after[name], after[name] - before[name]])
    assert found.metrics.loc["ndcg@5", "verdict"] == "better" and found.lists.overlap == heed.diff(old, new, 5).overlap
    assert found.settings.to_numpy().tolist() == [["model", "Popularity", "EASE"]]


def test_no_two_of_many_series_look_alike():
    names = [f"run {number}" for number in range(30)]
    table = pd.DataFrame({"series": names, "x": 1, "group": "all", "mean": 0.5})
    for chart, other in (
        (lines_chart(table, "x", "mean", ("", ""), names), "strokeDash"),
        (groups_chart(table, ("", ""), names), "shape"),
    ):
        encoding = next(layer["encoding"] for layer in chart.spec["layer"] if other in layer["encoding"])
        looks = zip(*(encoding[channel]["scale"]["range"] for channel in ("color", other)), strict=True)
        assert len(set(map(str, looks))) == len(names)


def test_results_show_themselves_and_a_users_text_stays_text(tmp_path):
    run = heed.train(
        "ease",
        clubs(users=60, title=[f"{HOSTILE} {item}" for item in range(GENRES * EACH)]),
        tmp_path / "run",
        progress=False,
    )
    top = run.recommend(run.data.user_ids[0]).iloc[0]
    receipt, evaluation, report = run.explain(top["user_id"], top["item_id"]), run.evaluate(), run.report()
    for result, expected in [
        (run, f"{run.evaluate('valid').metrics['ndcg@10']:.4f}"),
        (receipt, receipt.reason),
        (evaluation, f"{evaluation.metrics['recall@20']:.4f}"),
        (report, report.findings["accuracy"]),
        (heed.compare(run, run), "no clear difference"),
    ]:
        html = result._repr_html_()
        assert expected in unescape(html) and HOSTILE not in html and not re.search("<(script|img|body)", html)
    assert copy.deepcopy(receipt).score == receipt.score


def test_the_example_notebook_runs_and_each_cell_shows_something(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells, names = json.loads((APP_ROOT / "docs" / "example.ipynb").read_bytes())["cells"], {}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        *body, last = ast.parse("".join(cell["source"])).body
        exec(compile(ast.Module(body, []), "cell", "exec"), names)
        shown = eval(compile(ast.Expression(last.value), "cell", "eval"), names)
        assert shown._repr_mimebundle_() if isinstance(shown, alt.TopLevelMixin) else shown._repr_html_()
    assert (tmp_path / "words.pdf").read_bytes().startswith(b"%PDF")
