"""What changed between two runs' lists. Users and items are matched by id, so the runs need share nothing else."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.notes import counted
from recsys_core.errors import HeedError
from recsys_core.evaluation.protocol import to_list
from recsys_core.insight.exposure import also_in, slots_of
from recsys_core.insight.findings import percent
from recsys_core.models.base.contract import Scorer
from recsys_core.rank.ranking import rank_users


@dataclass(frozen=True, eq=False, repr=False)
class Diff:
    k: int
    users: int  # who are in both runs, and have a list in the old one
    sampled: bool  # whether those are a sample of such users
    overlap: float  # the mean share of an old top k that is in the new one
    taken: float  # the mean share that had to go, since the user has taken the item or it has left the catalogue
    only_old: int  # users
    only_new: int
    # The least `overlap` first: `user_id`, `name`, `overlap`, and the best item that `left` and that `entered`, by id.
    changed_users: pd.DataFrame
    # The largest change first: `item_id`, `title`, the lists that it is in `before` and `after`, the `change`, and a
    # `user_id` for whom it came or went.
    gained: pd.DataFrame
    lost: pd.DataFrame

    def __repr__(self) -> str:
        who = f"a sample of {self.users:,} users" if self.sampled else f"the {counted(self.users, 'user')}"
        said = [f"On average, {percent(self.overlap)} of a user's top {self.k} stays, over {who} in both runs."]
        if self.taken:
            said.append(
                f"Another {percent(self.taken)} had to go, as the user has since taken the item or it is withdrawn."
            )
        if self.only_old or self.only_new:
            said.append(
                f"Left out are {counted(self.only_old, 'user')} of the old run alone, and {self.only_new:,} of the new."
            )
        return " ".join(said)


def diff_lists(old: Scorer[Any], new: Scorer[Any], k: int = 10) -> Diff:
    before = old.data
    after = new.data
    shared = np.flatnonzero(before.users.isin(after.users))
    if not len(shared):
        raise HeedError(
            f"These runs have no user in common. The old one's ids look like {before.users[0]!r}, and the new one's "
            f"like {after.users[0]!r}."
        )
    users = to_list(shared, max(before.n_items, after.n_items))
    sampled = len(users) < len(shared)
    was = rank_users(old, users, k).items
    users = after.users.get_indexer(before.users[users[was[:, 0] >= 0]])
    was = was[was[:, 0] >= 0]
    if not len(users):
        raise HeedError("The old run has no list for any user who is in both runs.")
    # Items take the new run's numbers, and those that only the old run has come after them.
    gone = ~before.items.index.isin(after.items.index)
    ids = after.items.index.append(before.items.index[gone])
    titles = np.append(after.titles, before.titles[gone])
    was = np.append(ids.get_indexer(before.items.index), -1)[was]
    now = rank_users(new, users, k).items

    left = (was >= 0) & ~also_in(was, now)
    entered = (now >= 0) & ~also_in(now, was)
    lengths = (was >= 0).sum(1)
    rows, places = np.nonzero(left)
    seen = new.history.seen.tocoo()
    items = was[rows, places]
    had_to = (items >= after.n_items) | np.isin(
        users[rows] * len(ids) + items, seen.row * np.int64(len(ids)) + seen.col
    )

    def best(lists: np.ndarray, among: np.ndarray) -> np.ndarray:
        first = lists[np.arange(len(lists)), among.argmax(1)]
        return pd.Series(ids[first], dtype=object).where(among.any(1), None).to_numpy()

    def moved(lists: np.ndarray, among: np.ndarray, sign: int) -> pd.DataFrame:
        slots = pd.DataFrame({"item": lists.T[among.T], "user_id": after.users[users[np.nonzero(among.T)[1]]]})
        table = counts[sign * counts["change"] > 0].join(slots.drop_duplicates("item").set_index("item"))
        return table.sort_values("change", ascending=sign < 0, kind="stable", ignore_index=True)

    counts = pd.DataFrame({"item_id": ids, "title": titles})
    counts = counts.assign(before=slots_of(was, len(ids)), after=slots_of(now, len(ids)))
    counts["change"] = counts["after"] - counts["before"]
    people = pd.DataFrame({"user_id": after.users[users], "name": after.user_names[users]})
    people = people.assign(overlap=1 - left.sum(1) / lengths, left=best(was, left), entered=best(now, entered))
    return Diff(
        k=k,
        users=len(users),
        sampled=sampled,
        overlap=float(people["overlap"].mean()),
        taken=float((had_to / lengths[rows]).sum() / len(users)),
        only_old=before.n_users - len(shared),
        only_new=after.n_users - len(shared),
        changed_users=people[left.any(1) | entered.any(1)].sort_values("overlap", kind="stable", ignore_index=True),
        gained=moved(now, entered, 1),
        lost=moved(was, left, -1),
    )
