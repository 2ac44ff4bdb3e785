"""Choosing what a page is about: a run, a user, an item, the held-out events, or the data to train on."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd
import streamlit as st

from pages.components import navigation, runs, subject, view
from pages.components.text import notice, quiet
from pages.components.view import require_writable
from pages.components.wording import as_control
from recsys_core import HeedError, Run
from recsys_core.api.comparing import can_be_judged
from recsys_core.api.explaining import NEW_USER
from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import Note, counted
from recsys_core.data.text import WORDS
from recsys_core.explain.naming import matching
from recsys_core.models.base.evidence import USERS, Kind, Owner
from recsys_core.store.library import dataset_at, find_dataset, is_sample
from recsys_core.store.runs import StoredRun

_AS_JUDGED = (
    "Lists and receipts read all that is known of a user. Switch this on to hide the test period, as the metrics do, "
    "and to see which of the hidden items each list found."
)
_MOST_LISTED = 1200  # past this, the browser is sent only what matches a search
_EVERYONE = "(everyone)"


def run_picker() -> None:
    listed = runs.refresh_library()
    usable = runs.usable()
    key = view.get("run")
    if not usable:
        return
    if key not in usable:
        if key is not None:
            why = listed.unreadable.get(key) or ("It has no weights yet." if key in listed.runs else "It is not here.")
            notice(f"The run “{key}” cannot be shown. {why} This is another run.", "warn")
            view.put(user=None, item=None, whatif=None)
        key = next(iter(usable))
        view.put(run=key)
    run = usable[key]
    with st.sidebar:
        st.selectbox("Run", **view.among("run", runs.labels_of(usable), key, subject.show_run))
        status = "" if run.status == "finished" else f" It is {run.status}: these are its best weights so far."
        quiet(f"{run.title} on {run.record.dataset}. {run.model_type.summary}{status}")
        view.switch("As judged", "judged", help=_AS_JUDGED)


def run_attending(shape: tuple[Owner, str], over: str) -> tuple[Run, Kind]:
    """The run in the URL, and its evidence of this shape. If it has no such attention, say so and offer another."""
    run = runs.current_run()
    return run, run.attended(*shape) or _say_why_not(run, shape, over)


def _say_why_not(run: Run, shape: tuple[Owner, str], over: str) -> NoReturn:
    def could(other: StoredRun) -> bool:
        kinds = (*other.model_type.kinds, *other.model_type.item_kinds)
        return any(kind.attention and kind.shape == shape for kind in kinds)

    why = "was trained without" if could(run.stored) else "is of a model that has no"
    why = f"“{run.name}” {why} such attention."
    if shape[1] == WORDS and not any(run.data.texts):
        why = "No item in this data has a text or a title, so no model can read any."
    elif shape[1] == USERS and not len(run.data.social):
        why = "This data has no table of friends, so no model can listen to any."
    notice(f"This page shows attention over {over}. {why}")
    offer_another(run, lambda key: could(runs.usable()[key]) and runs.opened(key).attended(*shape))


def offer_another(run: Run, fits: Callable[[str], object]) -> NoReturn:
    """End the page with a button for the first other run that has what it needs."""
    for key, other in runs.others(run.stored).items():
        if fits(key):
            st.button(f"Switch to {other.title}", type="primary", on_click=subject.show_run, args=(key,))
            name = other.record.name
            dataset = other.record.dataset
            st.text(name if dataset in name else f"{name}, on {dataset}")
            break
    view.stop()


def choose(
    label: str, choices: pd.Series, name: str, current: str | None, on_change: Callable[[Any], None] | None, **more: Any
) -> None:
    """A searchable list of `choices` (id -> label)."""
    shown = choices
    many = len(choices) > _MOST_LISTED
    row = st.container(horizontal=many, vertical_alignment="bottom", wrap=not many)
    chosen = on_change or (lambda entry: view.put(**{name: entry}))

    def searched() -> None:
        """Show the best match at once, where showing is all that a choice does. The others are in the list."""
        query = st.session_state[f"search-{name}"]
        best = matching(choices, query, 1)
        if current is not None and query.strip() and len(best):
            chosen(best.index[0])

    if many:
        look: dict[str, Any] = {"placeholder": "Type, then Enter", "width": 130}
        query = row.text_input("Search them all", key=f"search-{name}", on_change=searched, **look)
        shown = matching(choices, query, 200)
        if query and shown.empty:
            notice(f"Nothing matches “{query}”.")
        if current is not None and current not in shown.index:
            shown = pd.concat([choices[[current]], shown])
    row.selectbox(label, **view.among(name, shown.to_dict(), current, on_change), **more)
    if name in ("user", "item") and current not in (None, _EVERYONE):
        view.about(**{name: choices[current]})


def pick_user(run: Run) -> str | None:
    """For a page about a user: the one in the URL, or None for a new one."""
    choices = _with_new_user(run)
    user = _user_in_url(choices, "This is another.") or run.first_user
    view.put(user=user)
    choose("User", choices, "user", user, subject.show_user)
    return None if user == NEW_USER else user


def pick_user_or_everyone(run: Run) -> str | None:
    """For a page about an item: the user in the URL, who may be `NEW_USER`, or None for everyone."""
    users = _with_new_user(run) if view.get("user") == NEW_USER else run.user_choices
    user = _user_in_url(users, "This is for everyone.")

    def chosen(one: str) -> None:
        subject.show_user(None if one == _EVERYONE else one, view.get("item"))

    choose("User", pd.concat([pd.Series({_EVERYONE: "Everyone"}), users]), "user", user or _EVERYONE, chosen)
    return user


def _with_new_user(run: Run) -> pd.Series:
    new = "add_items" in run.about.additions
    return pd.concat([pd.Series({NEW_USER: "A new user…"}), run.user_choices]) if new else run.user_choices


def _user_in_url(choices: pd.Series, instead: str) -> str | None:
    wanted = view.get("user")
    if wanted is None or wanted in choices.index:
        return wanted
    why = "This run takes no new user." if wanted == NEW_USER else f"There is no user “{wanted}” in this run's data."
    notice(f"{why} {instead}", "warn")
    view.put(user=None, whatif=None)
    return None


def pick_item(run: Run, default: str, label: str = "Item", name: str = "item") -> str:
    """The one in the URL. A default is pinned there too, or a what-if that reorders the list would swap it."""
    item = view.get(name) or default
    if item not in run.item_choices.index:
        notice(f"There is no item “{item}” in this run's data. This is another.", "warn")
        item = default
    view.put(**{name: item})
    hint = None if run.data.items["title"].ne("").any() else "This data has no titles, so items are shown by id."
    choose(label, run.item_choices, name, item, subject.show_item if name == "item" else None, help=hint)
    return item


def pick_item_and_user(run: Run) -> tuple[str, str | None]:
    """The item in the URL, or else the most popular, and the user, under their pickers."""
    what, who = st.columns([6, 4], gap="medium")
    with what:
        item = pick_item(run, run.item_choices.index[0])
    with who:
        return item, pick_user_or_everyone(run)


def held_out_subset(needed: Iterable[StoredRun]) -> str:
    """Validation, unless the visitor asks for test: a figure that guided a choice is no longer a fair one."""
    if all(can_be_judged(run, "valid") for run in needed):
        return view.tabs("on", {"valid": "Validation", "test": "Test"})
    quiet("Adopted lists are judged on test alone.")
    return "test"


def pick_data(current: StoredRun | None, key: str | None) -> tuple[Dataset | None, str]:
    """The dataset, and what `--data` would name it. `current` is the run to start from, with its `key`."""
    require_writable()
    sources = {"sample": "The book club (simulated)", "path": "A folder or file on this machine"}
    if current and not is_sample(current):
        sources = {"run": f"This run's data: {current.record.dataset}", **sources}
    prepared = find_dataset(view.get("prepared"))
    if prepared:
        sources = {"prepared": f"From the Data page: {_loaded(str(prepared)).name}", **sources}
    elif view.get("prepared"):
        notice("The data from the Data page is no longer kept. Prepare it again there.", "warn")
    chosen = view.one_of("data", list(sources))
    st.selectbox("Data", **view.among("data", sources, chosen))
    if current and chosen == "run":
        return _described(current.data), str(key)
    if chosen == "prepared":
        return _described(_loaded(str(prepared))), str(prepared)
    source = "sample"
    if chosen == "path":
        source = (view.get("path") or "").strip().strip('"')
        st.text_input("Path", placeholder="A folder with interactions.csv", **view.bound("path", source))
        navigation.link("data", "To upload, map columns or filter, use the Data page")
    try:
        with st.spinner("Reading the data"):
            return (_described(_loaded(source, *stamps_of(source).items())) if source else None), source
    except HeedError as error:
        notice(_elsewhere(error), "bad")
        return None, source


def _described(data: Dataset) -> Dataset:
    sizes = counted(data.n_users, "user"), counted(data.n_items, "item"), counted(len(data.events), "event")
    quiet(f"{', '.join(sizes)}. {data.report.split_reason}")
    if data.report.notes:
        with st.expander(f"Notes on the data ({len(data.report.notes)})"):
            for note in data.report.notes:
                quiet(_elsewhere(note))
    return data


def _elsewhere(message: HeedError | Note) -> str:
    return message.worded(as_control) + (" That is set on the Data page." if message.options else "")


@lru_cache(maxsize=2)
def _loaded(source: str, *stamps: object) -> Dataset:
    return dataset_at(source)


def stamps_of(source: str) -> dict[str, float]:
    """When it, and each file in it, was last changed."""
    try:
        path = Path(source).expanduser()
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return {source: 0.0} | {one.name: one.stat().st_mtime for one in files}
    except (OSError, ValueError, RuntimeError):
        return {source: 0.0}  # reading it will say what is wrong
