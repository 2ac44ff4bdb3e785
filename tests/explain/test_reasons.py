import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from recsys_core.explain.effects import measure
from recsys_core.explain.lists import recommend, recommend_all
from recsys_core.explain.naming import events_of
from recsys_core.explain.reasons import reasons_for
from recsys_core.explain.receipts import explain
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.evidence import USERS, WORDS, Evidence, Kind
from recsys_core.models.registry import MODELS
from tests.synthetic import HEAVY, dataset, events_from
from tests.variants import trained, village_scorer

PEER, TAG = Kind("peer", "peer", USERS), Kind("tag", "tag", WORDS, "item")


class Planted(Scorer):
    """Item 3 gets `fame`, `tags` from its two tags, and `peers` from user 1. A huge bias is the same for all items."""

    def __init__(self, fame=0.0, tags=(0.0, 0.0), peers=0.0):
        titles = {"title": ["Common", "Rare", "Other", "Die Hard", "Filler"]}
        data = dataset(events_from([[0, 1], [0, 1, 3], [0]]), 3, 5, days=[0, 0, 0, 0, 70, 0], items=titles)
        super().__init__(trained("ease", data), data.known)
        self.model.parts, self.model.kinds = ("bias", "fame", "tags", "peers"), (TAG, PEER)
        self.model.vocabularies, self.model.causes = {WORDS: ["die", "heist"]}, {"fame": "it is famous"}
        self.fame, self.tags, self.peers = fame, np.array(tags), peers

    def parts(self, user, edits, items):
        def row(edit):
            tags, peers = edit.kept(TAG, np.arange(2), 3), edit.kept(PEER, np.array([1]))
            return np.outer([0, self.fame, self.tags[tags].sum(), self.peers * len(peers)], items == 3)

        return torch.tensor(np.array([row(edit) for edit in edits]) + np.array([100, 0, 0, 0])[:, None])

    def evidence(self, user, item, edit):
        return [Evidence(TAG, np.arange(2)), Evidence(PEER, np.array([1]))]


PEER_TOOK = "your peer u001 took it in May 2019"


@pytest.mark.parametrize(
    ("planted", "reason"),
    [
        ({"fame": 5}, "Because it is famous."),
        ({"fame": 5, "peers": 0.01}, "Because it is famous."),
        ({"fame": 5, "peers": 3}, f"Because {PEER_TOOK}, and above all because it is famous."),
        ({"fame": 1, "peers": 5}, f"Because {PEER_TOOK}."),
        ({"tags": (1, 4)}, "Because of the tag “heist”."),
        ({"tags": (2, 2.1), "peers": 3}, f"Because {PEER_TOOK}, and because of the tag “heist”."),
        ({"fame": -5, "peers": 1}, "It scores no higher than a typical item does for this user."),
    ],
    ids=["no piece", "a trifle", "mostly no piece", "a person", "a tag", "not the largest part", "not recommended"],
)
def test_a_reason_leads_with_the_largest_effect(planted, reason):
    receipt = explain(Planted(**planted), 0, 3)
    assert receipt.reason == reason
    assert list(receipt.parts["lift"][:2]) == pytest.approx([0, planted.get("fame", 0) * 2 / 3])  # of 3 unseen items


def test_one_piece_behind_both_leading_parts_is_the_whole_reason():
    class Twice(Planted):
        def parts(self, user, edits, items):
            return super().parts(user, edits, items)[:, [0, 3, 2, 3]]

    assert explain(Twice(peers=5), 0, 3).reason == f"Because {PEER_TOOK}."


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if model.kinds])
def test_a_reason_names_only_evidence_that_raises_the_score(name):
    scorer, named = village_scorer(name), 0
    for user in (HEAVY, 3, 13):
        items = [scorer.data.item_number(item) for item in recommend(scorer, user, 4)["item_id"]]
        for item, reason in zip(items, reasons_for(scorer, measure(scorer, user, items)), strict=True):
            receipt = explain(scorer, user, item)
            assert receipt.reason == reason
            if first := re.search(r"“(.*?)”|(u\d{3})|of its (.*?)(?:,| and|\.$)", reason):
                told = receipt.evidence[receipt.evidence["kind"] != "date_part"]
                assert first[first.lastindex] == told["label"][told["effect"].idxmax()]
            for label in re.findall(r"“(.*?)”|(u\d{3})", reason):
                assert receipt.evidence["effect"][receipt.evidence["label"] == "".join(label)].max() > 0
                named += 1
    assert named >= 4


def test_a_score_that_its_evidence_only_lowers_gets_no_piece_as_its_reason():
    # Item 1 comes with item 0 or with item 2, and never both, so EASE sets 0 against 2.
    data = dataset(events_from([[0, 1], [0, 1], [1, 2], [1, 2], [0]]), 5, 3)
    receipt = explain(trained("ease", data).scorer(data.train), 4, 2)
    assert receipt.evidence["effect"].item() < -0.01
    assert receipt.reason.startswith("It scores no higher")


def rated():
    """User 0 gave item 0 half a star, and item 1 five. Item 2 goes with item 0, and item 3 with item 1."""
    data = dataset(events_from([[0, 1], [0, 2], [1, 3]]), 3, 5, days=[0, 31, 0, 0, 0, 0])
    return replace(data, events=data.events.assign(rating=[0.5, 4, 4, 4, 4, 5]))


def test_a_past_item_has_its_rating_and_date_and_a_reason_says_when_it_was_rated_low():
    scorer = trained("itemknn", rated()).scorer(rated().known)
    low, high = (explain(scorer, 0, item) for item in (2, 3))
    assert low.reason == "Because you took “i000” (though you rated it low, at 0.5)."
    assert high.reason == "Because you took “i001”."
    facts = low.evidence.query("kind == 'history'")[["rating", "date"]].to_numpy().tolist()
    assert facts == [[0.5, "2019-03-01T00:00:00Z"], [5, "2019-04-01T00:00:00Z"]]


def test_a_dislike_stays_in_the_history_and_out_of_every_list():
    dislike = {
        "user": [0],
        "item": [2],
        "subset": np.int8(0),
        "rating": 1.0,
        "timestamp": np.datetime64("2019-03-09", "us"),
    }
    data = replace(rated(), dislikes=pd.DataFrame(dislike))
    scorer = trained("itemknn", data).scorer(data.known)
    everyone = recommend_all(scorer, 9)
    assert (
        list(recommend(scorer, 0, 9)["item_id"])
        == list(everyone.query("user_id == 'u000'")["item_id"])
        == ["i003", "i004"]
    )
    assert events_of(scorer, 0)[["item_id", "disliked"]].to_numpy().tolist() == [
        ["i001", False],
        ["i002", True],
        ["i000", False],
    ]


def test_where_a_model_knows_nothing_popular_items_fill_the_list_and_are_marked():
    data = dataset(events_from([[0], [0, 1], [3, 4], [4], [4, 3], [2]]), 6, 5)
    scorer = trained("itemknn", data).scorer(data.known)
    listed = recommend(scorer, 0, 4)
    assert listed[["item_id", "filler"]].to_numpy().tolist() == [
        ["i001", False],
        *([f"i00{n}", True] for n in (4, 3, 2)),
    ]
    assert recommend_all(scorer, 4).head(4).equals(listed)
    assert (explain(scorer, 0, 4).rank, explain(scorer, 0, 4).reason[:23]) == (2, "The model knows nothing")
