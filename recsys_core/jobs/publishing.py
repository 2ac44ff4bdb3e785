"""Every user's list for today with its reasons, in batches, and then the list for a stranger."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from recsys_core.explain.customers import Voice, with_reasons
from recsys_core.jobs.shards import map_users
from recsys_core.rank.ranking import rank_users
from recsys_core.rank.reordering import gave_way
from recsys_core.rank.steering import steered
from recsys_core.store.runs import StoredRun
from recsys_core.training.baselines import reference_model


def batches(
    run: StoredRun, k: int, voice: Voice, broken: Counter[str], ray: str | None = None
) -> Iterator[pd.DataFrame]:
    """`broken` gains the quotas that gave way, each with its number of lists."""
    for table, counts in map_users(run, partial(_shard, k=k, voice=voice), np.arange(run.data.n_users), ray):
        broken.update(counts)
        yield table
    # Not every model can answer for nobody, so a stranger gets the most popular items that the rules allow.
    data, stranger = run.data.undivided(), np.array([run.data.n_users])
    popular = steered(reference_model(data).scorer(data.today), run.record.rules)
    yield with_reasons(popular, stranger, rank_users(popular, stranger, k), voice)


def _shard(run: StoredRun, users: np.ndarray, k: int, voice: Voice) -> tuple[pd.DataFrame, dict[str, int]]:
    lists, steering = rank_users(run.today, users, k), run.today.steering
    return with_reasons(run.today, users, lists, voice), gave_way(lists.items, steering) if steering else {}
