"""Clubs of users who each take items of their own genre, but for those whose later items are made noise."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tests.synthetic import dataset, events_from

GENRES, EACH = 6, 35
HOSTILE = '<img src="http://example.invalid/x.png"> **b** ![i](http://example.invalid/i) &amp;'


def clubs(seed=0, users=480, noisy=lambda length, friends, plan: False, **items):
    """History length, friends, dates and a user's `plan` are drawn apart from taste, and from one another."""
    rng, n_items = np.random.default_rng(seed), GENRES * EACH
    lengths, friends = rng.integers(6, 10, users), rng.integers(0, 4, users)
    plans, train, valid, test = rng.choice(["free", "paid", "trial"], users), [], [], []
    for user, length in enumerate(lengths):
        taken = EACH * (user % GENRES) + rng.permutation(EACH)[: length + 2]
        if noisy(length, friends[user], plans[user]):
            taken[length:] = rng.choice(np.setdiff1d(range(n_items), taken[:length]), 2, replace=False)
        for subset, part in zip((train, valid, test), np.split(taken, [length - 1, length]), strict=True):
            subset.append(part)
    events = events_from(train, valid, test)
    data = dataset(
        events,
        users,
        n_items,
        days=[100 * subset + rng.integers(100) for _, _, subset in events],
        items={"genre": [f"g{item // EACH}" for item in range(n_items)], **items},
        social=[(user, (user + 1 + step) % users) for user in range(users) for step in range(friends[user])],
    )
    return replace(data, people=pd.DataFrame({"name": "", "plan": plans}))
