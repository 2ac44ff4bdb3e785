"""Put rules on a run's lists, see what they cost, and hand the lists over. The rules live in the address."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from pages.components import navigation, runs, subject, view
from pages.components.navigation import browse
from pages.components.pickers import pick_user
from pages.components.text import command, line, notice, page_title, plain_table, quiet
from pages.components.view import writable
from pages.components.widgets import Row, file_button, row_list, show
from pages.components.wording import as_control
from recsys_core import HeedError, Run
from recsys_core.api.comparing import change_between
from recsys_core.api.publishing import as_download
from recsys_core.data.notes import command_line, counted
from recsys_core.data.rules import NO_RULES, Rules
from recsys_core.views.lines import cost_chart
from recsys_core.views.runs import costs_in_words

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
_LANGUAGES = {"en": "English", "zh": "Chinese"}


def typed_rules(run: Run) -> Rules:
    """As they stand in the controls, mistakes and all."""
    asked = view.get("rules")
    try:
        return NO_RULES.plus(json.loads(asked)) if asked else run.stored.record.rules
    except (HeedError, ValueError, AttributeError, RecursionError):
        notice("The rules in this address cannot be read, so these are the run's own.", "warn")
        return run.stored.record.rules


def change(run: Run, name: str, value: Any) -> None:
    rules = replace(typed_rules(run), **{name: getattr(NO_RULES, name)}).plus({name: value})
    view.put(rules=json.dumps(rules.given, separators=(",", ":"), ensure_ascii=False))
    if name in _SLIDERS:
        view.put(along=name)


def pick_rules(run: Run) -> Rules:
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
                run.check_rules(**{name: entry})
                sound = sound.plus({name: entry})
            except HeedError as error:
                notice(error.worded(as_control), "bad")
    if rules.exclude:
        labels = {item: run.item_choices.get(item, item) for item in rules.exclude}
        st.multiselect("Hidden items", **view.among("exclude", labels, list(labels), partial(change, run, "exclude")))
    if rules != run.stored.record.rules:
        st.button("Undo my changes", icon=":material/undo:", on_click=partial(view.put, rules=None))
    return sound


def save(run: Run, rules: Rules) -> None:
    if not writable():
        quiet("This server is read-only, so these rules cannot be saved. The address in your browser keeps them.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        usual = f"{run.name.removesuffix(', steered')}, steered"
        name = view.text("Name", "name", placeholder=usual, max_chars=60)
        if st.button("Save as a run", type="primary", icon=":material/save:"):
            with st.spinner("Judging it on every user"):
                key = run.saved_with(rules, name.strip() or usual)
            runs.refresh_library()
            view.put(**subject.of_run(key), rules=None, name=None)
            st.rerun()
    quiet("A saved run is judged on test, and works on every page. It can then be published.")


def hand_over(run: Run) -> None:
    record = run.stored.record
    before = runs.same_data(run.stored).get(record.started_from or "")
    if before and record.rules != before.record.rules and run.about.data is run.data:
        change = change_between(before, run.stored, "test")
        line(f"NDCG@10 changed by {change}.", f"On test, against “{before.record.name}”: {change.verdict}.")
        navigation.link("report", "Report on this run")
    if not writable():
        return
    st.subheader("Publish", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        language = view.tabs("language", _LANGUAGES)
        verb = view.text("What customers did", "verb", placeholder="bought").strip()
        file_button("Every user's list, as CSV", partial(as_download, run.stored, language, verb or None), "lists.csv")
    quiet("Each item comes with a reason that its customer could read. For many users, or a database, use the command.")
    words = ["heed", "publish", runs.current_key(), "--to", "lists.sqlite", "--language", language]
    command(command_line([*words, "--verb", verb] if verb else words))


def figures(run: Run, rules: Rules) -> None:
    costs = run.costs
    plain_table(costs_in_words(costs.table(rules)))
    where = "on validation" if costs.on_valid else "with no accuracy, as this run has no validation events left to find"
    quiet(f"The top ten of {counted(len(costs.users), 'user')}, {where}. The head is the top 1% of items.")
    for warning in costs.warnings(rules):
        notice(warning, "warn")


def curve(run: Run, rules: Rules) -> None:
    slider = view.tabs("along", {"popularity": "Along popularity", "variety": "Along variety"})
    points = run.costs.curve(rules, slider)
    reading = "Each point is a setting of the slider, with the other rules as they are."
    show("cost", cost_chart(points, slider), f"{reading} The large one is where it stands.", points)


def lists(run: Run, rules: Rules) -> None:
    user = pick_user(run) or run.first_user
    before, after = (run.steered_list(user, one) for one in (NO_RULES, rules))

    def hide(item: str) -> None:
        change(run, "exclude", [*typed_rules(run).exclude, item])

    kept = set(after["item_id"])
    shown = {"With no rules": before, "With these rules": after}
    for column, (label, table) in zip(st.columns(2), shown.items(), strict=True):
        rows = []
        for one in table.itertuples():
            row = Row(one.item_id, one.title, lead=str(one.rank), struck=one.item_id not in kept)
            rows.append(row.moved(one.rank_before - one.rank, ""))
        with column:
            line("", label)
            row_list(label.lower().replace(" ", "-"), label, rows, hide)
    quiet("Click an item to hide it from everyone's list.")


def page() -> None:
    page_title("Steer", "Put rules on the lists, and see what they cost. Nothing is trained again.")
    run = runs.current_run()
    left, right = st.columns([3, 8], gap="large")
    with left:
        rules = pick_rules(run)
    with right:
        figures(run, rules)
        if run.costs.on_valid:
            curve(run, rules)
        lists(run, rules)
        if rules == run.stored.record.rules:
            hand_over(run)
        else:
            save(run, rules)


browse(page)
