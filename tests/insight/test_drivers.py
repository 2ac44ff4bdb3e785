from collections import Counter

import numpy as np
import pytest

from recsys_core.explain.lists import top_items
from recsys_core.insight.drivers import Profiler, drivers
from recsys_core.models.base.edits import NO_EDIT
from tests.synthetic import HEAVY
from tests.variants import NEURAL, village_scorer


@pytest.mark.parametrize("model", NEURAL)
def test_a_kind_moves_what_removing_all_its_pieces_moves(model):
    """The pool holds every candidate here, so the figure is that of ranking the whole catalogue again."""
    scorer, k = village_scorer(model), 6
    for user in (HEAVY, 3):
        evidence = dict(enumerate(scorer.evidence_of_each(user, range(scorer.data.n_items), NO_EDIT)))
        candidates, before = set(evidence) - set(scorer.history.seen_by(user)), set(top_items(scorer, user, k))
        for place, replaced in enumerate(Profiler(scorer, k).of(user).without_kind):
            edit = NO_EDIT.without(piece for item in candidates for piece in evidence[item][place].pieces(item))
            assert replaced == pytest.approx(len(before - set(top_items(scorer, user, k, edit))) / k)


def test_a_part_that_is_the_same_for_all_items_moves_nothing_however_large():
    scorer = village_scorer("gate")
    profiler = Profiler(scorer, 3)
    parts = drivers(scorer, [profiler.of(user) for user in range(4)], 3).parts.set_index("name")
    values = scorer.parts(0, [NO_EDIT], np.arange(scorer.data.n_items))[0]
    [constant] = [name for name, row in zip(scorer.model.parts, values, strict=True) if row.min() == row.max() != 0]
    assert parts.loc[constant, ["lead", "replaced"]].tolist() == pytest.approx([0, 0], abs=1e-6)
    assert parts["lead"].sum() == pytest.approx(1) and parts["replaced"].max() > 0


def test_the_leading_pieces_are_those_that_most_receipts_put_first(run):
    profiler, firsts = Profiler(run.stored.judged, 3), Counter()
    users = range(0, 48, 6)  # of one club, so that they share past items
    for user in run.data.users[users]:
        effects = run.effects((user, item) for item in run.recommend(user, 3)["item_id"])
        firsts.update((user, piece) for piece in effects["id"][effects.groupby("item_id")["effect"].idxmax()])
    pieces = drivers(profiler.scorer, [profiler.of(user) for user in users], 3).pieces
    by_users = Counter(piece for _, piece in firsts)
    assert list(pieces["users"]) == [count for _, count in by_users.most_common(5)]
    for one in pieces.itertuples():
        assert one.recommendations == sum(count for (_, piece), count in firsts.items() if piece == one.id)
        assert (one.user_id, one.id) in firsts
