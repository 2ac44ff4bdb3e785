import json

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core.cli import main
from recsys_core.store import library, managing, zips
from tests.app.driving import charts, errors, said, visit
from tests.synthetic import dataset, events_from, village

# Each user's test item is 5. User 3 has no history, and so is not judged.
DATA = dataset(events_from([[0], [0], [1], []], [[1], [2], [2]], [[5], [5], [5], [5]]), 4, 7)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HEED_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


def command(*words):
    with pytest.raises(SystemExit) as ended:
        main(list(words))
    return ended.value.code


def lists(*rows, columns=("user_id", "item_id", "rank")):
    return pd.DataFrame(rows, columns=columns)


def test_what_does_not_fit_is_counted_and_a_missing_user_scores_0():
    first = [("u000", item, rank) for rank, item in enumerate(["i000", "i001", "gone", "i004", "i004", "i005"])]
    run = heed.adopt(lists(*first, ("u001", "i003", 1), ("nobody", "i005", 1)), DATA)
    assert run.evaluate().per_user["ndcg@10"].tolist() == pytest.approx([1 / np.log2(3), 0, 0])
    assert list(run.recommend("u000")["item_id"]) == ["i004", "i005"] and run.recommend("u002").empty
    faults = {
        "unknown_users": 1,
        "unknown_items": 1,
        "repeats": 1,
        "seen_items": 2,
        "missing_users": 1,
        "short_lists": 2,
    }
    assert library.StoredRun(run.path).record.counts == {"rows": 8, "users": 2, "longest_list": 2, **faults}
    assert len(run.warnings) == len(faults) and "'gone'" in run.warnings[1]


@pytest.mark.parametrize(
    ("columns", "values", "order", "scores"),
    [
        (["Score"], [[0.1], [0.9], [0.5]], [4, 5, 3], [0.9, 0.5, 0.1]),
        (["position"], [[10], [9], [0]], [5, 4, 3], [1, 1 / 2, 1 / 3]),
        (["rank", "score"], [[1, 0.1], [2, 0.9], [3, 0.5]], [3, 4, 5], [1, 1 / 2, 1 / 3]),
        (["score"], [[1], [2], [1]], [4, 3, 5], [1, 1 / 2, 1 / 3]),
        ([], [[], [], []], [3, 4, 5], [1, 1 / 2, 1 / 3]),
    ],
    ids=["by score", "by rank", "rank before score", "ties by row", "rows alone"],
)
def test_the_order_of_a_list_is_the_one_that_is_judged(columns, values, order, scores):
    rows = [("u000", f"i00{item}", *more) for item, more in zip((3, 4, 5), values, strict=True)]
    run = heed.adopt(lists(*rows, columns=["User", "Item ID", *columns]), DATA)
    assert run.recommend("u000")[["item_id", "score"]].to_numpy().tolist() == [
        [f"i00{item}", pytest.approx(score)] for item, score in zip(order, scores, strict=True)
    ]
    assert run.evaluate().per_user["mrr@10"][0] == pytest.approx(1 / (1 + order.index(5)))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lists((0, "i004", 1)), "No user .* look like '0', and the data's like 'u000'"),
        (lists(("u000", "4.0", 1)), "No item"),
        (lists(("u000", "i004", "first")), "row 1, column 'rank'.*not a finite number"),
        (lists(("u000", 1), columns=["user_id", "rank"]), "no item_id column"),
        ("nowhere.csv", "no file"),
        (".", "is a folder"),
    ],
)
def test_lists_that_cannot_be_used_get_a_message_and_leave_nothing(table, message, tmp_path):
    with pytest.raises(heed.HeedError, match=message):
        heed.adopt(table, DATA, "run")
    assert not (tmp_path / "run").exists()


def test_exported_tables_read_back_as_the_same_data(tmp_path):
    run = heed.train("popularity", village(), "run", progress=False)
    assert command("export", "run", "--out", "tables") == 0 and command("export", "run", "--out", "tables") == 2
    back = heed.load_data("tables", context=["device", "spent"])
    assert back.fingerprint == run.data.fingerprint
    for name in ("events", "context", "items"):
        pd.testing.assert_frame_equal(getattr(back, name), getattr(run.data, name), check_names=False)
    assert (back.social == run.data.social).all() and (back.links == run.data.links).all()


def test_a_runs_own_lists_get_its_own_figures_and_travel_as_a_zip(tmp_path, capsys):
    assert command("recommend", "sample-ease", "--all", "-k", "50", "--out", "lists.parquet") == 0
    assert command("adopt", "lists.parquet", "--data", "sample-ease", "--out", "theirs", "--json") == 0
    assert json.loads(capsys.readouterr().out)["missing_users"] == 0
    (tmp_path / "theirs.zip").write_bytes(zips.pack(tmp_path / "theirs"))
    ours, theirs = heed.load_run("sample-ease"), heed.load_run(managing.add_path("theirs.zip"))
    assert theirs.evaluate().metrics == pytest.approx(ours.evaluate().metrics)
    pd.testing.assert_frame_equal(theirs.recommend_all(5), ours.recommend_all(5))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda run: run.explain("u000", "i004"), "cannot say why"),
        (lambda run: run.counterfactual("u000", "i004"), "cannot say why"),
        (lambda run: run.effects([("u000", "i004")]), "cannot say why"),
        (lambda run: run.audit(), "cannot say why"),
        (lambda run: run.recommend(history=["i001"]), "cannot take added items"),
        (lambda run: run.evaluate("valid"), "on test alone"),
        (lambda run: run.evaluate(protocol="sampled"), "on test alone"),
    ],
)
def test_what_lists_cannot_give_gets_a_message(ask, message):
    with pytest.raises(heed.HeedError, match=message):
        ask(heed.adopt(lists(("u000", "i004", 1)), DATA))


def test_every_page_shows_adopted_lists_or_says_why_not():
    ease = heed.load_run("sample-ease")
    key = heed.adopt(ease.recommend_all(10), ease.data, name="Theirs").path.name
    ndcg = ease.evaluate().metrics["ndcg@10"]
    for page, query, expected in [
        ("recommendations", {}, "cannot say why"),
        ("recommendations", {"panel": "beside", "other": "sample-ease"}, "share 10 of 10"),
        ("cross-attention", {}, "no such attention"),
        ("audit", {}, "nothing to audit"),
        ("compare", {"other": "sample-ease"}, f"from {ndcg:.4f} to {ndcg:.4f}"),
        ("curves", {"runs": key}, f"{ndcg:.4f}"),
        ("curves", {"run": "sample-ease", "runs": f"sample-ease/{key}"}, "this leaves out: Theirs"),
    ]:
        app = visit(page, **{"run": key, **query})
        assert expected in said(app) and not errors(app) and (page != "curves" or charts(app)), (page, query)
