import re

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from sample_data.generate import FOLDER, generate
from sample_data.shop import generate_shop


def read(name):
    return pd.read_csv(FOLDER / name, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def events():
    events = read("book_club/interactions.csv").merge(read("truth/causes.csv"), validate="one_to_one")
    events = events.sort_values("timestamp")
    return events.assign(position=events.groupby("user_id").cumcount())


@pytest.fixture(scope="module")
def items():
    return read("book_club/items.csv").set_index("item_id")


def test_the_generator_reproduces_the_committed_tables():
    for name, table in (generate() | generate_shop()).items():
        pd.testing.assert_frame_equal(table.astype(str), read(name), obj=name)


def test_each_reader_ends_with_two_valid_and_three_test_events(events):
    assert events.timestamp.is_unique
    for _, splits in events.groupby("user_id").split:
        assert splits.tolist() == ["train"] * (len(splits) - 5) + ["valid"] * 2 + ["test"] * 3


def test_four_books_are_never_read(events, items):
    assert len(items.index.difference(events.item_id)) == 4


def test_a_theme_cause_names_the_liked_words_in_the_blurb(events, items):
    themes = read("truth/themes.csv").set_index("theme").words.str.split("|")
    assert themes.explode().is_unique
    liked = {
        reader.user_id: {word for theme in reader.themes.split("|") for word in themes[theme]}
        for reader in read("truth/readers.csv").itertuples()
    }
    words = {book: set(re.findall(r"\w+", text.lower())) for book, text in items.text.items()}
    for event in events[events.cause == "theme"].itertuples():
        assert set(event.source.split("|")) == liked[event.user_id] & words[event.item_id]


def test_a_friend_cause_names_the_followed_influencer_who_read_the_book_earlier(events):
    follows = set(read("book_club/social.csv").itertuples(index=False, name=None))
    influencer = read("truth/readers.csv").set_index("user_id").influencer.to_dict()
    read_at = events.set_index(["user_id", "item_id"]).timestamp.to_dict()
    for event in events[events.cause == "friend"].itertuples():
        assert event.source == influencer[event.user_id]
        assert (event.user_id, event.source) in follows
        assert read_at[event.source, event.item_id] < event.timestamp


def test_an_author_cause_names_a_recently_read_older_book_by_the_same_author(events, items):
    position = events.set_index(["user_id", "item_id"]).position.to_dict()
    author, year = items.author.to_dict(), items.year.astype(int).to_dict()
    for event in events[events.cause == "author"].itertuples():
        assert author[event.source] == author[event.item_id]
        assert year[event.source] <= year[event.item_id]
        assert 1 <= event.position - position[event.user_id, event.source] <= 3


def test_the_causes_come_in_the_documented_shares(events):
    shares = events.cause.value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"theme": 0.35, "friend": 0.27, "author": 0.28, "chance": 0.10}, abs=0.02)


def test_in_the_shop_trios_top_word_is_the_planted_one():
    run, planted = heed.load_run("sample-shop"), "|".join(read("truth/shop_interests.csv").words)
    readings = [run.words(item).dropna() for item in run.data.item_ids]
    marked = [(words, words.word.str.contains(planted)) for words in readings]
    first, chance = np.mean([(own[words.attention.idxmax()], own.mean()) for words, own in marked if own.any()], 0)
    assert run.language == "zh" and first > 0.8 > 0.4 > chance
