"""The rules on the Steer page. They live in the address, and begin as the run's own."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from pages.components.shell import view
from pages.components.shell.text import notice
from pages.components.shell.wording import as_control
from recsys_core import HeedError
from recsys_core.api.browsing import BrowsedRun
from recsys_core.data.rules import NO_RULES, Rules
from recsys_core.rank.steering import steering_for

_SLIDERS = {
    "popularity": ("Less popularity", 2.0, "At 1, an item that is twice as popular falls to about twice its place."),
    "variety": ("More variety", 1.0, "An item falls if one above it goes to the same kinds of user."),
}
_TYPED = {
    "only": ("Only", "genre=crime, or stock>0", "No list holds an item that fails one of these tests."),
    "boost": ("Boost", "genre=crime:2", "At 2, such an item rises to about half its place. Under 1, it falls."),
    "at_most": ("At most", "2:author", "So many items in a list with any one value of the column."),
    "at_least": ("At least", "1:genre=poetry", "So many items in each list that pass the test."),
}


def typed_rules(run: BrowsedRun) -> Rules:
    """As they stand in the controls, mistakes and all."""
    try:
        return NO_RULES.plus(json.loads(asked)) if (asked := view.get("rules")) else run.stored.record.rules
    except (HeedError, ValueError, AttributeError, RecursionError):
        notice("The rules in this address cannot be read, so these are the run's own.", "warn")
        return run.stored.record.rules


def change(run: BrowsedRun, name: str, value: Any) -> None:
    rules = replace(typed_rules(run), **{name: getattr(NO_RULES, name)}).plus({name: value})
    view.put(rules=json.dumps(rules.given, separators=(",", ":"), ensure_ascii=False))
    if name in _SLIDERS:
        view.put(along=name)


def pick_rules(run: BrowsedRun) -> Rules:
    """Draw the controls. Returns the rules that make sense, so that one mistake does not undo the others."""
    rules = typed_rules(run)
    for name, (label, most, about) in _SLIDERS.items():
        now = getattr(rules, name)
        bounds = min(0.0, now), max(most, now)
        tied = view.bound(name, now, partial(change, run, name), bounds)
        st.slider(label, *bounds, step=0.05, help=about, **tied)
    sound = NO_RULES.plus({name: value for name, value in rules.given.items() if name not in _TYPED})
    for name, (label, example, about) in _TYPED.items():
        entries = list(getattr(rules, name))
        tied = view.bound(name, entries, partial(change, run, name))
        offered = list(dict.fromkeys([*entries, *run.rule_examples[name]]))
        st.multiselect(label, offered, placeholder=example, help=about, accept_new_options=True, **tied)
        for entry in entries:
            try:
                steering_for(run.data, NO_RULES.plus({name: entry}))
                sound = sound.plus({name: entry})
            except HeedError as error:
                notice(error.worded(as_control), "bad")
    if rules.exclude:
        labels = {item: run.item_choices.get(item, item) for item in rules.exclude}
        st.multiselect("Hidden items", **view.among("exclude", labels, list(labels), partial(change, run, "exclude")))
    if rules != run.stored.record.rules:
        st.button("Undo my changes", icon=":material/undo:", on_click=partial(view.put, rules=None))
    return sound
