from datetime import date

import numpy as np
import pytest

from recsys_core.errors import HeedError
from recsys_core.explain.whatif import WhatIf, from_json, to_edit, to_json, toggled
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import Piece
from tests.variants import village_scorer

EVERYTHING = WhatIf(
    remove_items=("007", "7"),
    add_items=("b", "a"),
    mute_friends=("null",),
    add_friends=("a,b",),
    remove_words=(("1", "書"),),
    mute_neighbors=(("1", "2"),),
    texts=(("1", 'He said "hi"\n<b>😀</b>'),),
    date="2025-10-31",
    remove=(("genre", "verse"), ("tag", "1", "sea")),
)


@pytest.mark.parametrize("what_if", [WhatIf(), EVERYTHING, WhatIf(date=date(2025, 10, 31))])
def test_a_what_if_survives_json(what_if):
    assert from_json(to_json(what_if)) == what_if


@pytest.mark.parametrize(
    "text",
    ["", '{"add_items":["a"', "[]", '{"add_items":[["a"]]}', '{"texts":[["a"]]}', '{"date":5}', '{"add_item":["a"]}'],
)
def test_json_that_is_cut_short_misshapen_or_misspelt_gets_a_message(text):
    with pytest.raises(HeedError, match="cannot be read"):
        from_json(text)


def test_lists_lone_ids_numbers_and_dicts_are_taken_and_repeats_dropped():
    expected = WhatIf(add_items=("12",), mute_friends=("3", "4"), texts=(("1", "sea"),))
    assert WhatIf(add_items="12", mute_friends=[3, "3", 4], texts={1: "sea"}) == expected
    assert WhatIf(add_items=12, mute_friends=np.array([3, 4]), texts=[[1, "sea"]]) == expected
    assert expected
    assert not WhatIf(add_items=[], texts=None)


@pytest.mark.parametrize(
    "given", [{"remove_words": ("12", "sea")}, {"texts": "ab"}, {"mute_neighbors": [(1, 2, 3)]}, {"add_items": {1: 2}}]
)
def test_ids_where_pairs_belong_and_pairs_where_ids_belong_get_a_message(given):
    with pytest.raises(HeedError, match=next(iter(given))):
        WhatIf(**given)


def test_toggling_twice_undoes_it():
    once = toggled(EVERYTHING, "remove_words", ("2", "sea"))
    assert once.remove_words == (("1", "書"), ("2", "sea"))
    assert toggled(once, "remove_words", ("2", "sea")) == EVERYTHING


def test_ids_become_numbers():
    gate, arse = village_scorer("gate"), village_scorer("arse")
    what_if = WhatIf(
        remove_items=["i005"],
        add_items=["i009", "i002"],
        remove_words=[("i000", "Sea's")],
        mute_neighbors=[("i000", "i003")],
        texts={"i004": "moon"},
    )
    removed = {Piece("history", 5), Piece("word", gate.vocabulary.number("sea"), 0), Piece("neighbor", 3, 0)}
    assert to_edit(what_if, gate.model) == Edit(frozenset(removed), add_items=(9, 2), texts=((4, "moon"),))
    by_kind = WhatIf(remove=[("history", "i005"), ("word", "i000", "sea"), ("neighbor", "i000", "i003")])
    assert to_edit(by_kind, gate.model) == Edit(frozenset(removed))
    friends = to_edit(WhatIf(mute_friends="u001", add_friends="u007"), arse.model, 0)
    assert friends == Edit(frozenset({Piece("friend", 1)}), add_friends=(7,))
    assert to_edit(None, gate.model) == to_edit(WhatIf(), gate.model) == NO_EDIT


def test_a_date_with_a_zone_becomes_utc():
    edit = to_edit(WhatIf(date="2025-01-01T01:30+02:00"), village_scorer("carca").model)
    assert edit.date == np.datetime64("2024-12-31T23:30")


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("ease", {"add_items": "nope"}, "no item 'nope'"),
        ("arse", {"mute_friends": "nope"}, "no user 'nope'"),
        ("arse", {"add_friends": "u000"}, "their own friend"),
        ("gate", {"remove_words": [("i000", "zyzzyva")]}, "does not know the word 'zyzzyva'"),
        ("gate", {"mute_friends": "u001"}, "has no friends to remove"),
        ("gate", {"date": "2025-01-01"}, "does not read dates"),
        ("carca", {"date": "31/10/2025"}, "year first"),
        ("carca", {"date": "0001-01-01T00:00+05:00"}, "cannot be read"),
        ("carca", {"texts": {"i000": "sea"}}, "does not read an edited text"),
        ("gate", {"remove": [("genre", "verse")]}, "no evidence of kind 'genre'"),
        ("gate", {"remove": [("word", "sea")]}, r"belongs to the item.*\(kind, item, id\)"),
        ("popularity", {"remove_items": "i000"}, "has no past items to remove"),
    ],
)
def test_a_what_if_that_does_not_fit_the_run_says_why(name, given, message):
    with pytest.raises(HeedError, match=message):
        to_edit(WhatIf(**given), village_scorer(name).model, 0)
