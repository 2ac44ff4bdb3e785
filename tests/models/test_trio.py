"""What is particular to Trio. `test_equations.py` holds its scores and its loss against the plain ones."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from recsys_core.explain.items import item_neighbors
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Piece
from recsys_core.models.trio.about import HISTORY
from recsys_core.models.trio.config import TrioConfig
from recsys_core.models.trio.counts import count
from tests.models.plain import plain_of
from tests.models.plain.trio import counted
from tests.synthetic import HEAVY, N_ITEMS, N_USERS, NEW_ITEM, UNTOUCHED, WORDY, dataset, events_from, village
from tests.variants import scrambled, untrained, village_scorer


@pytest.mark.parametrize("variant", ["trio", "trio, later", "trio, in no order"])
def test_the_counts_are_those_of_dense_tables_and_of_eases_own_formula(variant):
    amounts = np.random.default_rng(0).integers(1, 9, len(village().events)).astype(float)
    data, users = replace(village(), events=village().events.assign(weight=amounts)), np.arange(N_USERS) % 3 > 0
    config = untrained(variant, data).config
    found, (features, merit, popularity) = count(config, data, users), counted(config, data, np.flatnonzero(users))
    np.testing.assert_allclose(found.popularity, [*popularity, 0], atol=1e-6)
    for item, near in enumerate(found.neighbors[:-1].numpy()):
        near = near[near < N_ITEMS]
        best = -np.sort(-merit[item][merit[item] > 0])[: config.neighbors]
        np.testing.assert_allclose(merit[item, near], best, rtol=1e-5)
        np.testing.assert_allclose(found.pairs[item, : len(near)].float(), features[item, near], rtol=0.01, atol=0.001)


def test_no_users_own_events_reach_the_counts_that_they_train_on():
    def counts_for_the_heavy_user(data):
        batches = untrained("trio", data).batches
        own = batches.fold_of[HEAVY]
        return batches.counts[own], batches.counts[own - 1]

    events = village().events.copy()
    rows = events.index[(events["user"] == HEAVY) & (events["subset"] == 0)]
    events.loc[rows, "item"] = np.setdiff1d(np.arange(N_ITEMS), events["item"][events["user"] == HEAVY][-4:])[
        : len(rows)
    ]
    (own, other), (own_after, other_after) = map(
        counts_for_the_heavy_user, (village(), replace(village(), events=events))
    )
    assert all(map(torch.equal, own, own_after)) and not any(map(torch.equal, other, other_after))


@pytest.mark.parametrize("predict", ["next", "later", "any"])
@pytest.mark.parametrize("witnesses", [0, 3])
def test_a_target_is_counted_beside_its_past_only_if_other_users_took_both(predict, witnesses):
    pairs = [[2 * pair, 2 * pair + 1] for pair in range(6)] * (1 + witnesses)
    data = dataset(events_from(pairs), len(pairs), 12, days=[0, 9] * len(pairs))
    model, counted_targets = untrained("trio", data, predict=predict), []
    for batch in model.batches.epoch(np.random.default_rng(0)):
        items = model.encode(batch.catalogue)
        weighed = model.weigh(batch.requests, items.codes[batch.past], items.codes)
        [terms] = model.read(weighed, items.take(batch.candidates), batch.counts)
        counted_targets += (terms.counted[batch.targets.rows, batch.targets.columns] > 0).tolist()
    assert len(counted_targets) == len(pairs) and any(counted_targets) == bool(witnesses)
    assert model.neighbors[1, 0] == 0  # which a request may well use


@pytest.mark.parametrize(
    ("predict", "day", "heard"), [("next", 2, True), ("next", 9, False), ("later", 2, True), ("later", 9, False)]
)
def test_neither_a_friend_nor_recent_popularity_tells_of_a_target_before_its_time(predict, day, heard):
    # User 0 takes item 0 on day 5, and item 1 on day 9. Their friend has item 1 alone.
    data = dataset(events_from([[0, 1], [1]]), 2, 2, days=[5, 9, day], social=[(0, 1)])
    [batch] = untrained("trio", data, predict=predict).batches.epoch(np.random.default_rng(0))
    assert batch.requests.friends.took.columns.tolist() == [1] * heard
    assert float(batch.trends[batch.requests.periods[0], 1, 0]) == pytest.approx(np.log(2) * heard)


def test_a_pieces_effect_has_a_closed_form_and_its_logit_is_the_sum_of_its_terms():
    scorer = village_scorer("trio", double=True)
    plain, g = plain_of(scorer), 3 * scorer.model.gain.exp().item()
    whole, part = (
        plain.scores_under(HEAVY)[UNTOUCHED],
        scorer.parts(HEAVY, [NO_EDIT], np.array([UNTOUCHED]))[0, 0].item(),
    )
    for evidence in scorer.evidence(HEAVY, UNTOUCHED, NO_EDIT)[:2]:
        removals = [
            whole - plain.scores_under(HEAVY, NO_EDIT.without([one]))[UNTOUCHED] for one in evidence.pieces(UNTOUCHED)
        ]
        np.testing.assert_allclose(-g * np.log1p(evidence.attention * np.expm1(-part / g)), removals, atol=1e-6)
        terms = np.nan_to_num(np.exp(sum(evidence.logit.values())))
        np.testing.assert_allclose(terms / np.expm1(part / g), evidence.attention, atol=1e-6)


def test_uniform_attention_is_the_mean_logit_plus_log_n():
    scorer = village_scorer("trio", double=True)
    past, friends = scorer.evidence(HEAVY, UNTOUCHED, NO_EDIT)[:2]
    logits, others = sum(past.logit.values()), np.nansum(np.exp(sum(friends.logit.values())))
    expected = 3 * scorer.model.gain.exp().item() * np.log1p(np.exp(logits.mean() + np.log(len(logits))) + others)
    control = scorer.with_uniform(HISTORY)
    parts = control.parts(HEAVY, [NO_EDIT], np.array([UNTOUCHED]))[0, :, 0]
    assert parts[0].item() == pytest.approx(expected)
    assert control.scores(np.array([HEAVY]))[0, UNTOUCHED].item() == pytest.approx(parts.sum().item())


def test_an_items_audience_scores_it_as_their_own_lists_do_and_a_new_item_goes_by_its_words():
    scorer, users = village_scorer("trio", double=True), np.arange(N_USERS)
    near, word = scorer.read(WORDY, NO_EDIT)[-1].ids[0], scorer.vocabulary.number("sea")
    edits = [
        NO_EDIT,
        Edit(texts=((WORDY, "moon"),)),
        NO_EDIT.without([Piece("word", word, WORDY), Piece("neighbor", near, WORDY)]),
    ]
    plain = plain_of(scorer)
    expected = [[plain.scores_under(user, edit)[WORDY] for user in users] for edit in edits]
    np.testing.assert_allclose(scorer.audience(WORDY, edits, users), expected, atol=1e-5)

    bare = NO_EDIT.without(scorer.read(UNTOUCHED, NO_EDIT)[1].pieces(UNTOUCHED))
    scorer = scrambled("trio", village(linked=False), trending=False).scorer(village(linked=False).known)
    typed = scorer.audience(NEW_ITEM, [Edit(texts=((NEW_ITEM, village().texts[UNTOUCHED]),))], users)
    torch.testing.assert_close(typed, scorer.audience(UNTOUCHED, [bare], users))


def test_an_items_neighbours_are_those_that_would_raise_it_most_for_a_user_with_nothing_else():
    scorer = village_scorer("trio", double=True)
    alone = scorer.scores_under(N_USERS, [Edit(add_items=(item,)) for item in range(N_ITEMS)], np.array([3]))[:, 0]
    found = item_neighbors(scorer, 3, user=HEAVY)
    assert list(found["id"]) == list(village().items.index[np.argsort(-alone)[:10]])
    taken = found["id"].isin(village().items.index[scorer.history.of(HEAVY)[-11:]])
    assert taken.any() and list(found["effect"] > 1e-9) == list(taken)


def walks(shuffled, dated):
    """Each user walks along a ring of items, and one of their steps is held out: the last, or else any."""
    rng = np.random.default_rng(0)
    steps = [rng.permutation(8) if shuffled else np.arange(8) for _ in range(200)]
    taken = [(user + row) % 50 for user, row in enumerate(steps)]
    days = np.concatenate([*(row[:-1] for row in steps), *(row[-1:] for row in steps)]) if dated else None
    return dataset(events_from([row[:-1] for row in taken], [row[-1:] for row in taken]), 200, 50, days=days)


@pytest.mark.parametrize("dated", [False, True])
def test_the_defaults_tell_a_split_in_order_from_one_at_random(dated):
    assert TrioConfig.resolve(walks(True, dated)).predict == "any"
    assert TrioConfig.resolve(walks(False, dated)).predict == ("later" if dated else "next")
