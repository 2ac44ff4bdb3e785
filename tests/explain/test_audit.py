from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from recsys_core.errors import HeedError
from recsys_core.explain.audit import agreement, audit, sample_pairs
from recsys_core.explain.effects import leave_one_out
from recsys_core.explain.verdicts import judge
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.models.base.evidence import PAST_ITEMS
from recsys_core.models.baselines import ItemToItemScorer
from recsys_core.models.trio.scorer import TrioScorer
from tests.models.plain import plain_of
from tests.synthetic import dataset, events_from, village
from tests.variants import scrambled, trained, village_scorer


class Attending(ItemToItemScorer):
    """A linear model, given whatever attention a test makes of its true effects."""

    def __init__(self, attend):
        rng = np.random.default_rng(0)
        data = dataset(events_from([rng.choice(60, 10, replace=False) for _ in range(60)]), 60, 60)
        super().__init__(trained("ease", data), data.train)
        self.attend, self.rng = attend, rng

    def evidence(self, user, item, edit):
        (found,) = super().evidence(user, item, edit)
        effects = leave_one_out(self, user, [item], found.pieces(item), edit)[1][:, 0, 0]
        weights = np.exp(10 * self.attend(effects, self.rng))
        return [replace(found, attention=weights / weights.sum())]


def finding_for(attend):
    return audit(Attending(attend), 60).kinds["history"]


def test_attention_that_is_the_true_effect_is_faithful():
    finding = finding_for(lambda effects, _: effects)
    assert (finding.verdict, finding.pairs) == ("faithful", 60)
    assert finding.recovered == pytest.approx(1)


def test_shuffled_attention_is_no_better_than_random():
    finding = finding_for(lambda effects, rng: rng.permutation(effects))
    assert finding.verdict == "no better than random"
    assert abs(finding.kendall_tau) < 0.1


def test_attention_that_is_backwards_is_no_better_than_random():
    finding = finding_for(lambda effects, _: -effects)
    assert finding.verdict == "no better than random"
    assert finding.lead[1] < 0


def test_even_attention_is_exactly_random():
    finding = finding_for(lambda effects, _: 0 * effects)
    assert (finding.verdict, finding.lead, finding.kendall_tau) == ("no better than random", (0, 0), None)
    assert finding.distance_from_uniform == pytest.approx(0)


def test_attention_that_is_half_noise_is_partly_faithful():
    finding = finding_for(lambda effects, rng: effects + rng.normal(0, 2 * effects.std(), len(effects)))
    assert finding.verdict == "partly faithful"


def test_tau_is_against_the_size_of_the_effect_and_all_on_one_piece_is_furthest_from_uniform():
    assert finding_for(lambda effects, _: np.abs(effects)).kendall_tau == pytest.approx(1)
    assert finding_for(lambda effects, _: 5 * (effects == effects.max())).distance_from_uniform == pytest.approx(1)


def test_deletion_curves_match_a_hand_calculation():
    # The older past item adds 3 to item 2, and the newer adds 1. The first tenth takes one, the sixth both.
    data = dataset(events_from([[0, 1]]), 1, 3)
    model = trained("ease", data)
    model.weights[:2, 2] = model.weights.new_tensor([3, 1])
    finding = audit(model.scorer(data.train)).kinds["history"]
    assert finding.curves["effect"].score == finding.curves["share"].score == [0, *[-3] * 5, *[-4] * 5]
    assert finding.curves["recency"].score == [0, *[-1] * 5, *[-4] * 5]
    assert finding.deletion["effect"] == pytest.approx(-3.3)
    assert (finding.verdict, finding.deletion["attention"]) == ("too few pairs", None)


@pytest.mark.parametrize(
    ("attention", "verdict"), [(-0.7, "faithful"), (-0.6, "partly faithful"), (0.0, "no better than random")]
)
def test_the_verdict_follows_the_stated_rule(attention, verdict):
    areas = {"random": np.zeros(10), "effect": np.full(10, -1.0), "attention": np.full(10, attention)}
    assert judge(areas)[0] == verdict
    assert judge({order: values[:9] for order, values in areas.items()})[0] == "too few pairs"


@pytest.mark.parametrize(
    ("variant", "attended", "unattended"),
    [
        ("gate", ["word", "neighbor"], ["history"]),
        ("arse", ["friend", "friend_dynamic"], ["history"]),
        ("arse, dynamic alone", ["friend"], ["history"]),
        ("arse, mean of friends", [], ["friend", "friend_dynamic", "history"]),
        ("carca", ["history"], ["attribute", "date_part"]),
        ("itemknn", [], ["history"]),
    ],
)
def test_each_kind_is_audited_against_its_own_part_of_the_score(variant, attended, unattended):
    scorer = village_scorer(variant, double=True)
    found, plain = audit(scorer, 6, seed=2), plain_of(scorer)
    parts_under = cache(lambda user, edit: plain.parts(plain.inputs(user, edit)))
    assert sorted(found.kinds) == sorted(attended + unattended)
    for name, finding in found.kinds.items():
        assert (finding.deletion["attention"] is not None) == (name in attended)
        changes = []
        for user, item in sample_pairs(scorer, 6, np.random.default_rng(2)):
            pieces = next(one for one in scorer.evidence(user, item, NO_EDIT) if one.kind.name == finding.kind).pieces(
                item
            )
            before, after = (parts_under(user, edit) for edit in (NO_EDIT, NO_EDIT.without(pieces)))
            change = sum((after[part] - before[part])[item].item() for part in before if finding.part in (None, part))
            changes += [change] * (len(pieces) >= 2)
        assert finding.pairs == len(changes) > 0
        assert [curve.score[-1] for curve in finding.curves.values()] == pytest.approx(
            [np.mean(changes)] * len(finding.curves), abs=1e-5
        )


def test_trios_attention_is_exact_and_no_test_is_claimed_for_it():
    found = audit(village_scorer("trio"), 12).kinds
    for name in ("history", "friend"):
        assert (found[name].verdict, found[name].curves, found[name].lead) == ("exact", {}, None)
        assert set(found[name].deletion.values()) == {None} and 0 < found[name].distance_from_uniform < 1
    assert found["word"].verdict != "exact" and found["word"].curves


def test_a_model_that_claims_exact_attention_but_shuffles_it_fails():
    class Shuffled(TrioScorer):
        def evidence(self, user, item, edit):
            past, *rest = super().evidence(user, item, edit)
            return [replace(past, attention=np.random.default_rng(user).permutation(past.attention)), *rest]

    found = audit(Shuffled(village_scorer("trio").model, village().known), 16).kinds
    assert (found["history"].verdict, found["friend"].verdict) == ("no better than random", "exact")


def test_pieces_that_the_attention_was_not_offered_count_in_neither_its_distance_nor_its_agreement():
    class Wider(Attending):
        """The attention gets only the first three pieces."""

        def evidence(self, user, item, edit):
            (found,) = super().evidence(user, item, edit)
            return [replace(found, attention=np.append(self.three, np.full(7, np.nan)))]

    def wider(*three):
        scorer = Wider(lambda effects, _: effects)
        scorer.three, scorer.model.kinds = three, (PAST_ITEMS.but(attention=True),)
        return scorer

    assert audit(wider(1 / 3, 1 / 3, 1 / 3), 12).kinds["history"].distance_from_uniform == pytest.approx(0)
    found = agreement(wider(0.5, 0.3, 0.2), wider(0.2, 0.3, 0.5), 4).iloc[0]
    assert [found["attention_tau"], found["same_top"], found["same_top_by_chance"]] == pytest.approx([-1, 0, 1 / 3])


def test_an_audit_repeats_with_its_seed():
    scorer = village_scorer("ease")
    assert audit(scorer, 12, seed=1) == audit(scorer, 12, seed=1)
    assert audit(scorer, 12, seed=1).kinds != audit(scorer, 12, seed=2).kinds
    assert audit(scorer, 12).kinds["history"].verdict == "no attention"


def test_an_audit_that_cannot_run_says_why():
    with pytest.raises(HeedError, match="nothing to audit"):
        audit(village_scorer("popularity"))
    with pytest.raises(HeedError, match="pairs must be 1 or more"):
        audit(village_scorer("ease"), 0)


@pytest.mark.parametrize("name", ["trio", "gate", "arse", "carca"])
def test_a_run_agrees_with_itself_fully_and_with_another_less(name):
    scorer, columns = village_scorer(name), ["attention_tau", "effect_tau", "same_top"]
    same = agreement(scorer, scorer, 6)
    assert list(same["kind"]) == [kind.name for kind in scorer.model.attends]
    np.testing.assert_allclose(same[columns].astype(float), 1)
    other = agreement(scorer, trained(name, village(), seed=7).scorer(village().known), 6)
    assert other[columns].to_numpy().mean() < 0.8


def test_runs_on_different_data_cannot_be_compared():
    data = village().undivided()
    with pytest.raises(HeedError, match="different data"):
        agreement(village_scorer("carca"), scrambled("carca", data).scorer(data.known))
