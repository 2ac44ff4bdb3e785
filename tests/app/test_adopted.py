import json

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core.cli import main
from recsys_core.store import library, zips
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


def as_judged(run):
    return heed.load_run(run.path, as_judged=True)


def lists(*rows, columns=("user_id", "item_id", "rank")):
    return pd.DataFrame(rows, columns=columns)


def test_what_does_not_fit_is_counted_and_a_missing_user_scores_0():
    first = [("u000", item, rank) for rank, item in enumerate(["i000", "i001", "gone", "i004", "i004", "i005"])]
    run = heed.adopt(lists(*first, ("u001", "i003", 1), ("nobody", "i005", 1)), DATA)
    assert run.evaluate().per_user["ndcg@10"].tolist() == pytest.approx([1 / np.log2(3), 0, 0])
    assert list(as_judged(run).recommend("u000")["item_id"]) == ["i004", "i005"] and run.recommend("u002").empty
    assert list(run.recommend("u000")["item_id"]) == ["i004"]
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
    assert as_judged(run).recommend("u000")[["item_id", "score"]].to_numpy().tolist() == [
        [f"i00{item}", pytest.approx(score)] for item, score in zip(order, scores, strict=True)
    ]
    assert run.evaluate().per_user["mrr@10"][0] == pytest.approx(1 / (1 + order.index(5)))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lists((0, "i004", 1)), "No user .* look like '0', and the data's like 'u000'"),
        (lists(("u000", "4.0", 1)), "No item"),
        (lists(("u000", "i004", "first")), "row 1, column 'rank'.*not a number"),
        (lists(("u000", 1, 2), columns=["user_id", "rank", "score"]), "no item_id column"),
        ("nowhere.csv", "no file"),
        (lists(("u000", "i004", 5), ("u000", "i005", 3), columns=["user", "item", "rating"]), "could be 'rating'"),
        (lists(("u000", "i004", 1), ("u000", "i005", 2), columns=["user", "item", "x"]), "--column score=HEADER"),
        (lists(*[("u000", f"i00{item}", item % 2) for item in range(3, 7)]), "several lists"),
        (lists(("u000", "i004", None), ("u000", "i005", None)), "nothing in 'rank'"),
        (np.zeros((4, 7), int), "no lists in this ndarray"),
        ({"u000": {"i004", "i005"}}, "no order"),
        (7, "no lists in this int"),
    ],
)
def test_lists_that_cannot_be_used_get_a_message_and_leave_nothing(table, message, tmp_path):
    with pytest.raises(heed.HeedError, match=message):
        heed.adopt(table, DATA, "run")
    assert not (tmp_path / "run").exists()


BEST = {"u000": ["i004", "i005", "i003"], "u001": ["i005", "i006", "i003"], "u002": ["i006", "i003", "i005"]}
LONG = lists(*[(user, item, rank) for user, items in BEST.items() for rank, item in enumerate(items, 1)])
SCORED = LONG.assign(score=1 / LONG["rank"])
SHUFFLED = SCORED.sample(frac=1, random_state=0).drop(columns="rank")
NESTED = {user: [{"rating": 0.5, "itemId": item} for item in items] for user, items in BEST.items()}
TWO = pd.concat([LONG.assign(algorithm="als"), LONG.assign(algorithm="other", rank=4 - LONG["rank"])])


def by_user(lists, header="prediction"):
    return pd.DataFrame({"customer_id": list(lists), header: list(lists.values())})


def has_the_best_lists(run):
    return as_judged(run).recommend_all(5).groupby("user_id")["item_id"].agg(list).to_dict() == BEST


SHAPES = {
    "estimates": SHUFFLED.set_axis(["uid", "iid", "est"], axis=1),
    "with the truth": SHUFFLED.rename(columns={"score": "predicted_rating"}).assign(rating=range(9)),
    "spaces": by_user({user: " ".join(items) for user, items in BEST.items()}),
    "brackets": by_user({user: str(items) for user, items in BEST.items()}, "item_id"),
    "wide": pd.DataFrame(BEST, ["rec_1", "rec_2", "rec_10"]).T.iloc[:, ::-1].rename_axis("user").reset_index(),
    "gaps in the scores": SCORED.assign(score=[1, np.nan, -np.inf] * 3),
    "unscored last": SHUFFLED.assign(score=SHUFFLED["score"].where(SHUFFLED["score"] > 0.4)),
    "never": pd.concat([SHUFFLED, lists(("u000", "i006", -np.inf), columns=SHUFFLED.columns)]),
    "left join": pd.concat([SCORED, pd.DataFrame({"user_id": ["u003"]})]),
    "a source for each item": LONG.assign(model=["als", "als", "popular"] * 3),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_lists_are_read_in_the_shapes_that_systems_write(shape):
    SHAPES[shape].to_csv("lists.csv", index=False)
    assert has_the_best_lists(heed.adopt("lists.csv", DATA))


@pytest.mark.parametrize(
    "given",
    [
        BEST,
        pd.Series(BEST).map(np.array),
        {user: rows.set_index("item_id")["score"].to_dict() for user, rows in SHUFFLED.groupby("user_id")},
        {user: rows[["item_id", "score"]].to_numpy().tolist() for user, rows in SHUFFLED.groupby("user_id")},
        SHUFFLED.set_index(["user_id", "item_id"])["score"],
        SHUFFLED.to_numpy(),
        list(LONG.itertuples(index=False, name=None)),
        SHUFFLED.to_dict("records"),
        by_user(NESTED, "recommendations"),
    ],
    ids=["dict", "series", "scores", "pairs", "two levels", "array", "tuples", "records", "nested"],
)
def test_lists_are_read_from_pythons_containers(given):
    assert has_the_best_lists(heed.adopt(given, DATA))


@pytest.mark.parametrize("data", ["run", "events.csv"])
def test_the_reading_options_reach_the_lists(data, tmp_path, capsys):
    heed.train("popularity", DATA, "run", progress=False)
    events = {"user_id": DATA.users[DATA.events["user"]], "item_id": DATA.items.index[DATA.events["item"]]}
    events = pd.DataFrame(events).assign(split=np.array(["train", "valid", "test"])[DATA.events["subset"]])
    unused = lists(*[("u003", item, "test") for item in ("i003", "i004", "i006")], columns=events.columns)
    pd.concat([events, unused]).to_csv("events.csv", index=False)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/_SUCCESS").touch()
    for number, part in enumerate((LONG[:3], LONG[3:])):
        part.to_csv(f"parts/part-{number}.csv", index=False)
    SHUFFLED.assign(tag="mine").to_csv("run.txt", sep=" ", header=False, index=False)
    SHUFFLED.rename(columns={"score": "x", "user_id": "who"}).to_csv("odd.csv", index=False)
    TWO.to_csv("two.csv", index=False)

    assert command("adopt", "two.csv", "--data", data, "--out", "blend") == 2
    assert "one for each 'algorithm'" in capsys.readouterr().err
    for number, (words, ranked_by) in enumerate(
        {
            "parts": "'rank', as a rank",
            "run.txt --header run.txt=user_id,item_id,score,tag": "'score', as a score",
            "odd.csv --column score=x --column lists.user_id=who": "'x', as a score",
            "two.csv --keep algorithm=als": "'rank', as a rank",
        }.items()
    ):
        assert command("adopt", *words.split(), "--data", data, "--out", str(number)) == 0
        assert ranked_by in capsys.readouterr().out and has_the_best_lists(heed.load_run(str(number)))


def test_lists_with_no_test_item_are_said_to_have_seen_the_test_rows():
    run = heed.load_run("sample-popularity")
    assert "seems to have seen the test rows" in heed.adopt(run.recommend_all(10), run.data).warnings[-1]


def test_exported_tables_read_back_as_the_same_data(tmp_path):
    run = heed.train("popularity", village(), "run", progress=False)
    assert command("export", "run", "--out", "tables") == 0 and command("export", "run", "--out", "tables") == 2
    back = heed.load_data("tables", context=["device", "spent"])
    assert back.fingerprint == run.data.fingerprint
    for name in ("events", "context", "items"):
        pd.testing.assert_frame_equal(getattr(back, name), getattr(run.data, name), check_names=False)
    assert (back.social == run.data.social).all() and (back.links == run.data.links).all()


def test_a_runs_own_lists_get_its_own_figures_and_travel_as_a_zip(tmp_path, capsys):
    assert command("recommend", "sample-ease", "--all", "--as-judged", "-k", "50", "--out", "lists.parquet") == 0
    assert command("adopt", "lists.parquet", "--data", "sample-ease", "--out", "theirs", "--json") == 0
    assert json.loads(capsys.readouterr().out)["missing_users"] == 0
    (tmp_path / "theirs.zip").write_bytes(zips.pack(tmp_path / "theirs"))
    ours, theirs = heed.load_run("sample-ease"), heed.load_run(library.add_path("theirs.zip"))
    assert theirs.evaluate().metrics == pytest.approx(ours.evaluate().metrics)
    ours, theirs = as_judged(ours), as_judged(theirs)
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
    ease = heed.load_run("sample-ease", as_judged=True)
    key = heed.adopt(ease.recommend_all(10), ease.data, name="Theirs").path.name
    ndcg = ease.evaluate().metrics["ndcg@10"]
    for page, query, expected in [
        ("recommendations", {}, "cannot say why"),
        ("recommendations", {"panel": "beside", "other": "sample-ease", "judged": "1"}, "share 10 of 10"),
        ("cross-attention", {}, "no such attention"),
        ("audit", {}, "nothing to audit"),
        ("compare", {"other": "sample-ease"}, f"from {ndcg:.4f} to {ndcg:.4f}"),
        ("curves", {"runs": key}, f"{ndcg:.4f}"),
        ("curves", {"run": "sample-ease", "runs": f"sample-ease/{key}"}, "this leaves out: Theirs"),
    ]:
        app = visit(page, **{"run": key, **query})
        assert expected in said(app) and not errors(app) and (page != "curves" or charts(app)), (page, query)
