import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core import cli
from tests.fixtures.tiny import edited

OPTIONS = ["--column", "user_id=Wer", "--column", "item_id=Was", "--min-rating", "3", "--keep", "Art=Kauf"]


def heed_(*words):
    with pytest.raises(SystemExit) as ended:
        cli.main(list(map(str, words)))
    return ended.value.code


def learned(run):
    data = run.stored.model.data
    return set(zip(data.users[data.train.users], data.items.index[data.train.items], strict=True))


@pytest.fixture(scope="module")
def months(tmp_path_factory):
    """April's export has March's rows but for one user's and one item's, and new users and items."""
    folder, rng = tmp_path_factory.mktemp("months"), np.random.default_rng(0)
    late = np.arange(1500) >= 1200
    users, items = rng.integers(50 + 5 * late), (rng.random(1500) ** 2 * (60 + 5 * late)).astype(int)
    rows = pd.DataFrame({"Wer": [f"ü{user}" for user in users], "Was": [f"x{item}" for item in items]})
    rows = rows.assign(rating=rng.integers(1, 6, 1500), Art=rng.choice(["Kauf", "Kauf", "Blick"], 1500))
    rows = rows.assign(timestamp=pd.date_range("2025-01-01", periods=1500, freq="h")).drop_duplicates(["Wer", "Was"])
    rows[rows.index < 1200].to_csv(folder / "march.csv", index=False, encoding="cp1252")
    rows = rows.query("Wer != 'ü0' and Was != 'x1'")
    rows.to_csv(folder / "april.csv", index=False, encoding="cp1252")
    reading = [*OPTIONS, "--encoding", "march.csv=cp1252", "--set", "penalty=7", "--seed", "4"]
    assert heed_("train", "ease", "--data", folder / "march.csv", "--out", folder / "old", *reading) == 0
    assert heed_("update", folder / "old", "--data", folder / "april.csv", "--out", folder / "new") == 0
    return folder, rows.query("rating >= 3 and Art == 'Kauf'")


def test_update_reads_and_trains_as_the_run_did(months):
    folder, liked = months
    old, new = (heed.load_run(folder / name) for name in ("old", "new"))
    assert learned(new) == set(zip(liked["Wer"], liked["Was"], strict=True))
    record = new.stored.record
    assert (new.settings, record.seed, record.split, record.started_from) == ({"penalty": 7}, 4, old.data.split, "old")
    assert heed_("update", old.path, "--data", folder / "april.csv", "--out", new.path) == 2


def test_a_run_that_kept_no_options_falls_back_on_its_columns_and_says_so(months, tmp_path, capsys):
    folder, _ = months
    about = shutil.copytree(folder / "old", tmp_path / "older") / "data/dataset.json"
    about.write_bytes(edited(about.read_bytes(), report=json.loads(about.read_bytes())["report"] | {"options": None}))
    newer = ["--data", folder / "april.csv", "--out", tmp_path / "new", "--encoding", "cp1252", "--min-rating", "5"]
    assert heed_("update", tmp_path / "older", *newer) == 0
    assert "only its columns and its split are known" in capsys.readouterr().err
    assert set(heed.load_run(tmp_path / "new").data.events["rating"]) == {5}


def test_later_events_are_judged_against_the_lists_as_they_stand(months, capsys):
    folder, liked = months
    old, later = heed.load_run(folder / "old"), liked[liked.index >= 1200]
    lists, known = old.recommend_all(10).groupby("user_id")["item_id"].agg(set), later["Wer"].isin(old.data.users)
    recalls = [len(set(items) & lists[user]) / len(items) for user, items in later[known].groupby("Wer")["Was"]]
    assert heed_("evaluate", old.path, "--future", folder / "april.csv", "--json") == 0
    out, err = capsys.readouterr()
    [found] = json.loads(out)
    assert (found["on"], found["users"], found["left_out"]) == ("future", len(recalls), later["Wer"][~known].nunique())
    assert found["metrics"]["recall@10"] == pytest.approx(np.mean(recalls))
    assert f"count as misses: {(~later['Was'][known].isin(old.data.item_ids)).sum()}." in err


def test_the_runs_own_test_events_are_no_future(run):
    test = run.data.events.query("subset == 2")
    later = pd.DataFrame({"user_id": run.data.users[test["user"]], "item_id": run.data.items.index[test["item"]]})
    with pytest.raises(heed.HeedError, match=r"None of these 960 events can be judged.* 960 are not after"):
        run.evaluate(future=later)


def test_only_events_after_the_runs_last_count_even_under_an_old_date_bound(months, tmp_path):
    folder, _ = months
    rows = pd.read_csv(folder / "april.csv", encoding="cp1252", parse_dates=["timestamp"])
    options = {"columns": {"user_id": "Wer", "item_id": "Was"}, "keep": ["Art=Kauf", "timestamp<2025-02-15"]}
    run = heed.train("popularity", heed.load_data(rows, core=6, **options), tmp_path / "run", progress=False)
    after, overlapping = (rows[rows["timestamp"] >= start] for start in ("2025-02-15", "2025-02-05"))
    assert run.evaluate(future=overlapping).metrics == run.evaluate(future=after).metrics


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A run on the first 500 rows, with every side table. The rest are the new month, with a return of row 0."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"user_id": rng.integers(30 + np.arange(600) // 100), "item_id": rng.integers(60, size=600)})
    rows = rows.assign(plays=rng.integers(1, 9, 600), shop=rng.choice(list("aab"), 600), paid="yes", returned="")
    rows.loc[0, "shop"], rows.loc[550, "item_id"] = "a", 99
    rows.loc[599] = rows.loc[0].to_dict() | {"returned": "yes"}
    rows["timestamp"] = pd.date_range("2025-01-01", periods=600, freq="h")
    tables = {
        "items": pd.DataFrame({"item_id": range(62), "Label": [f"Thing {item}" for item in range(62)], "size": 3}),
        "users": pd.DataFrame({"user_id": range(30), "name": [f"Customer {user}" for user in range(30)]}),
        "social": pd.DataFrame({"user_id": range(20), "friend_id": range(1, 21)}),
        "item_links": pd.DataFrame({"item_id": range(20), "neighbor_id": range(1, 21)}),
    }
    for folder, events in (("may", rows[:500]), ("june", rows)):
        (tmp_path / folder).mkdir()
        for name, table in (tables | {"interactions": events}).items():
            table.to_csv(f"{folder}/{name}.csv", index=False)
    rows[480:].to_csv("month.csv", index=False)
    options = "--column weight=plays --column items.title=Label --keep shop=a,b --keep paid=yes --dislike returned=yes"
    options += " --context shop --split temporal"
    for folder in ("may", "june"):
        assert heed_("train", "popularity", "--data", folder, "--out", f"{folder}-run", *options.split()) == 0
    return heed.load_run("june-run").data


@pytest.mark.parametrize("newer", ["--data june/interactions.csv", "--append month.csv"])
def test_update_keeps_what_it_is_not_given_and_learns_from_everything(shop, newer):
    assert heed_("update", "may-run", *newer.split(), "--out", "new") == 0
    new = heed.load_run("new")
    assert new.data.undivided().digests == shop.undivided().digests
    assert learned(new) == set(zip(shop.users[shop.today.users], shop.items.index[shop.today.items], strict=True))
    assert len(shop.dislikes) == 1 and new.evaluate().users > 0


def test_update_refuses_to_forget_unasked_and_can_hold_out(shop, capsys):
    assert heed_("update", "may-run", "--data", "month.csv", "--out", "new") == 2
    assert re.search("lacks .* --append.* --forget", capsys.readouterr().err)
    assert heed_("update", "may-run", "--data", "month.csv", "--out", "new", "--forget", "--hold-out") == 0
    new = heed.load_run("new")
    assert len(learned(new)) == len(new.data.train.items) < len(new.data.events) <= 120


def test_a_new_test_replaces_only_those_on_its_column(shop):
    assert heed_("update", "may-run", "--data", "june", "--out", "new", "--keep", "shop=a") == 0
    assert heed.load_run("new").data.report.options.keep == ["paid=yes", "shop=a"]


def test_a_diff_matches_users_and_items_by_id(months, capsys):
    old, new = (heed.load_run(months[0] / name) for name in ("old", "new"))
    lists = [run.recommend_all(5) for run in (old, new)]
    lists = [one[one["user_id"].isin(set(old.data.users) & set(new.data.users))] for one in lists]
    was, now = (one.groupby("user_id")["item_id"].agg(set) for one in lists)
    stays = pd.Series({user: len(was[user] & now[user]) / 5 for user in was.index})
    change = lists[1]["item_id"].value_counts().sub(lists[0]["item_id"].value_counts(), fill_value=0)
    found = heed.diff(old, new, 5)
    assert (found.users, found.only_old, found.overlap) == pytest.approx((49, 1, stays.mean()))
    assert dict(found.changed_users[["user_id", "overlap"]].to_numpy()) == pytest.approx(stays[stays < 1].to_dict())
    for table, expected, own, other in ((found.gained, change > 0, now, was), (found.lost, change < 0, was, now)):
        assert dict(table[["item_id", "change"]].to_numpy()) == change[expected].to_dict()
        assert table["change"].abs().is_monotonic_decreasing
        assert all(one.item_id in own[one.user_id] - other[one.user_id] for one in table.itertuples())
    seen = {user: new.data.today.seen_by(new.data.user_number(user)) for user in was.index}
    taken = {user: {"x1", *new.data.items.index[items]} for user, items in seen.items()}
    assert found.taken == pytest.approx(np.mean([len(was[user] & taken[user]) / 5 for user in was.index]))

    assert heed_("diff", old.path, old.path, "--json") == 0
    same = json.loads(capsys.readouterr().out)
    assert [same[key] for key in ("users", "overlap", "changed_users", "gained", "lost")] == [50, 1, [], [], []]
    with pytest.raises(heed.HeedError, match="no user in common"):
        heed.diff(old, heed.load_run("sample-popularity"))
