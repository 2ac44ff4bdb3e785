import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recsys_core as heed
from recsys_core.data.dataset import Subset
from recsys_core.data.splits import Log, divide
from recsys_core.ingest.load import load_data
from recsys_core.store.record import read_record

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=20)
ROWS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9), st.integers(0, 12)), min_size=1, max_size=40)


def grid(users, items):
    """Every user takes every item, one a day."""
    frame = pd.DataFrame([(user, item) for item in range(items) for user in range(users)], columns=["user", "item"])
    return frame.assign(timestamp=pd.Timestamp("2021-01-01") + pd.to_timedelta(frame["item"], "D"))


def events_of(rows):
    frame = pd.DataFrame(rows, columns=["user", "item", "timestamp"])
    frame["timestamp"] = pd.to_datetime(frame["timestamp"], unit="D")
    return frame.sort_values("timestamp", kind="stable")


def divided(events, split, seed=0):
    log = Log(events.assign(pair=events["user"] * 10 + events["item"]), np.ones(len(events), bool))
    return divide(log, split, seed)[0]


@SEEDED
@given(rows=ROWS, split=st.sampled_from(["given", "temporal", "last", "last-event", "random", "items", "none"]))
def test_no_event_is_lost_or_in_two_subsets(rows, split):
    # One user with a long history, so that every split has somebody to judge.
    rows = rows + [(9, item, day) for item, day in zip(range(40), np.arange(40) * 0.5 - 1, strict=True)]
    frame = events_of(rows)
    if split == "given":
        frame["split"] = np.resize(["test", "train", "valid", "train"], len(frame))
    data = load_data(frame, split=split)
    found = zip(data.users[data.events["user"]], data.items.index[data.events["item"]], strict=True)
    assert sorted(found) == sorted({(str(user), str(item)) for user, item, _ in rows})
    assert set(data.events["subset"]) == set(Subset)
    assert data.events["timestamp"].is_monotonic_increasing


@SEEDED
@given(rows=ROWS)
def test_temporal_subsets_follow_each_other_and_share_no_instant(rows):
    events = events_of(rows)
    subsets = divided(events, "temporal")
    spans = events["timestamp"].groupby(subsets).agg(["min", "max"])
    assert len(spans) == (3 if events.drop_duplicates(["user", "item"])["timestamp"].nunique() >= 3 else 1)
    assert (spans["max"].to_numpy()[:-1] < spans["min"].to_numpy()[1:]).all()


@SEEDED
@given(rows=ROWS)
def test_last_holds_out_whole_moments_and_a_repeat_falls_by_its_own_time(rows):
    events = events_of(rows)
    for _, own in events.assign(subset=divided(events, "last")).groupby("user"):
        moments = sorted(set(own.drop_duplicates("item")["timestamp"]))
        cuts = moments[-2:] if len(moments) >= 3 else []
        assert list(own["subset"]) == [sum(time >= cut for cut in cuts) for time in own["timestamp"]]


def test_an_order_whose_lines_have_times_of_their_own_stays_whole():
    rows = grid(1, 6).assign(invoice_no=list("aabbcc"))
    assert list(load_data(rows).events["subset"]) == [0, 0, 1, 1, 2, 2]
    assert list(load_data(rows, split="last-event").events["subset"]) == [0, 0, 0, 0, 1, 2]


def test_a_stored_run_of_the_old_last_opens_unchanged_as_last_event(tmp_path):
    data = load_data(grid(2, 6).assign(order_id=1), split="last-event")
    run = heed.train("popularity", data, tmp_path / "run", progress=False)
    for name, old in {"run.json": 1, "data/dataset.json": 2}.items():
        stored = json.loads((run.path / name).read_text().replace("last-event", "last"))
        (run.path / name).write_text(json.dumps(stored | {"format": old}))
    old = heed.load_run(run.path).data
    assert (old.digest, old.report) == (data.digest, data.report)
    assert old.split == read_record(run.path).split == "last-event"


@SEEDED
@given(rows=ROWS)
def test_last_event_holds_out_the_last_two_of_three_or_more(rows):
    events = events_of(rows).drop_duplicates(["user", "item"])
    subsets = divided(events, "last-event")
    for _, own in pd.Series(subsets).groupby(events["user"].to_numpy()):
        tail = [Subset.VALID, Subset.TEST] if len(own) >= 3 else []
        assert list(own) == [Subset.TRAIN] * (len(own) - len(tail)) + tail


@SEEDED
@given(rows=ROWS, seed=st.integers(0, 9))
def test_items_are_held_out_whole(rows, seed):
    events = events_of(rows)
    assert (events.assign(subset=divided(events, "items", seed)).groupby("item")["subset"].nunique() == 1).all()


@pytest.mark.parametrize("split", ["temporal", "random", "items"])
def test_a_tenth_is_valid_and_a_tenth_is_test(split):
    events = load_data(grid(3, 20), split=split).events
    assert pd.crosstab(events["user"], events["subset"]).to_numpy().tolist() == [[16, 2, 2]] * 3


@pytest.mark.parametrize("split", ["random", "items"])
def test_the_seed_decides_a_random_split(split):
    first, again, other = (load_data(grid(3, 20), split=split, seed=seed).fingerprint for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    "frame, split, reason",
    [
        (grid(200, 10), "temporal", "leaves at least 200 users"),
        (grid(199, 10), "last", "would leave only 199"),
        (grid(200, 10).drop(columns="timestamp"), "last", "has no times"),
        (grid(1, 3).assign(split=["train", "valid", "test"]), "given", "has a split column"),
    ],
)
def test_the_automatic_split_says_why_and_none_shares_its_subsets(frame, split, reason):
    data, whole = load_data(frame), load_data(frame, split="none")
    assert (data.split, whole.split) == (split, "none")
    assert reason in data.report.split_reason
    assert whole.fingerprint == data.fingerprint


def test_a_given_split_with_no_valid_takes_it_from_train():
    data = load_data(grid(1, 4).assign(split=["train", "train", "train", "test"]))
    assert list(data.events["subset"]) == [Subset.TRAIN, Subset.TRAIN, Subset.VALID, Subset.TEST]
    assert "no valid rows" in data.report.split_reason


def test_data_too_small_to_split_loads_with_a_warning():
    assert "leaves nobody to judge" in load_data(grid(2, 2)).report.warnings[0]
