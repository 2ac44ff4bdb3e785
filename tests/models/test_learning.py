"""Each neural model learns a pattern planted in its own signal.

It must miss the pattern before it is trained, and when that signal is shuffled.
"""

import numpy as np
import pytest

from recsys_core.evaluation.protocol import rank_held_out
from tests.synthetic import dataset, events_from
from tests.variants import trained, untrained


def recall(model, k):
    return rank_held_out(model, "test").means([k])[f"recall@{k}"]


def themed_books(shuffled):
    """A reader keeps to one of 8 themes, which one word of a text names. Items 96 and up are untouched in train."""
    rng, themes = np.random.default_rng(0), np.arange(112) % 8
    texts = [f"theme{theme} " + " ".join(f"noise{n}" for n in rng.choice(12, 3, replace=False)) for theme in themes]
    train = [rng.choice(np.arange(user % 8, 96, 8), 9, replace=False) for user in range(48)]
    test = [np.arange(96 + user % 8, 112, 8) for user in range(48)]
    texts = rng.permutation(texts) if shuffled else texts
    return dataset(events_from(train, test=test), 48, 112, items={"text": texts})


@pytest.mark.parametrize(
    ("name", "settings"),
    [("gate", {"outer_width": 24, "neighbors": "off", "epochs": 120}), ("trio", {"predict": "any", "epochs": 30})],
)
def test_cold_items_are_placed_by_their_words(name, settings):
    def precision(make, shuffled):
        """How often a reader's best cold item is of their theme. Chance is 1 in 8."""
        data = themed_books(shuffled)
        model = make(name, data, width=16, cold_dropout=0.5, **settings).eval()
        best = 96 + model.scorer(data.train).scores(np.arange(48))[:, 96:].argmax(1).numpy()
        return np.mean(best % 8 == np.arange(48) % 8)

    assert precision(trained, shuffled=False) > 0.85
    assert precision(trained, shuffled=True) < 0.35
    assert precision(untrained, shuffled=False) < 0.7  # random codes of equal words are a little alike


def copying_friends(shuffled):
    """Eight leaders take three items each, and their followers all take item 24. Later, each copies their leader.

    For users 88 and up that copy is held out, so only the friendship tells which it is. Chance is 1 in 8.
    """
    rng, followers = np.random.default_rng(0), np.arange(8, 152)
    leaders = followers % 8
    copied = 3 * leaders + followers // 8 % 3
    train = [range(3 * leader, 3 * leader + 3) for leader in range(8)]
    train += [[24, item] if user < 88 else [24] for user, item in zip(followers, copied, strict=True)]
    events = events_from(train, test=[[]] * 88 + [[item] for item in copied[80:]])
    days = [part + (user >= 8 and item != 24) for user, item, part in events]
    social = zip(followers, rng.permutation(leaders) if shuffled else leaders, strict=True)
    return dataset(events, 152, 25, days=days, social=social)


@pytest.mark.parametrize("branches", ["static", "dynamic"])
def test_arse_recommends_what_a_friend_took(branches):
    settings = {
        "branches": branches,
        "item_bias": "learned",
        "pool_gain": 1,
        "width": 16,
        "slices": 3,
        "dropout": 0.3,
        "learning_rate": 0.03,
        "epochs": 100,
    }
    assert recall(trained("arse", copying_friends(shuffled=False), **settings), 3) > 0.7
    assert recall(trained("arse", copying_friends(shuffled=True), **settings), 3) < 0.3
    assert recall(untrained("arse", copying_friends(shuffled=False), **settings), 3) < 0.3


def test_trio_recommends_what_a_friend_took():
    settings = {"predict": "later", "clock": "end", "learning_rate": 0.03, "epochs": 12, "trending": False}
    assert recall(trained("trio", copying_friends(shuffled=False), **settings), 3) > 0.9
    assert recall(trained("trio", copying_friends(shuffled=True), **settings), 3) < 0.3
    assert recall(untrained("trio", copying_friends(shuffled=False), **settings), 3) < 0.7


def chains(shuffled):
    """Users take pairs (a, a + 20). The held-out item ends the last pair, of a history with other pairs left open."""
    rng = np.random.default_rng(0)
    train, test = [], []
    for _ in range(200):
        a, b, c, d, e, f = rng.choice(20, 6, replace=False)
        history = [a, b, b + 20, c, d, d + 20, e, f]
        train.append(rng.permutation(history) if shuffled else history)
        test.append([f + 20])
    return dataset(events_from(train, test=test), 200, 40)


def test_carca_continues_from_the_last_item():
    # Four pairs are open, so a model that ignores order finds the right one a quarter of the time at best.
    settings = {"width": 24, "heads": 1, "blocks": 1, "max_history": 8, "dropout": 0.2}
    settings |= {"learning_rate": 0.02, "batch_size": 512, "epochs": 20}
    assert recall(trained("carca", chains(shuffled=False), **settings), 1) > 0.8
    assert recall(trained("carca", chains(shuffled=True), **settings), 1) < 0.3
    assert recall(untrained("carca", chains(shuffled=False), **settings), 1) < 0.3


def walks(shuffled):
    """Each step goes to an item's own successor, but for one in four, which goes anywhere. The last is held out."""
    rng, train, test = np.random.default_rng(0), [], []
    while len(train) < 200:
        walk = [rng.integers(60)]
        for _ in range(7):
            walk.append(rng.integers(60) if rng.random() < 0.25 else (walk[-1] + 7) % 60)
        if len({*walk, (walk[-1] + 7) % 60}) == 9:
            train.append(rng.permutation(walk) if shuffled else walk)
            test.append([(walk[-1] + 7) % 60])
    return dataset(events_from(train, test=test), 200, 60)


@pytest.mark.parametrize("alone", [{"counts": False}, {"likeness": False}], ids=["codes", "counts"])
def test_trio_continues_from_the_last_item(alone):
    settings = {"width": 24, "learning_rate": 0.03, "batch_size": 128, "epochs": 10, **alone}
    assert recall(trained("trio", walks(shuffled=False), **settings), 1) > 0.8
    assert recall(trained("trio", walks(shuffled=True), **settings), 1) < 0.4
    assert recall(untrained("trio", walks(shuffled=False), **settings), 1) < 0.4
