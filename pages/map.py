"""Every item as a point, with a user's past, list and attention drawn over them."""

from contextlib import suppress
from functools import partial

import numpy as np
import streamlit as st

from pages.components import navigation, runs, subject, view
from pages.components.navigation import browse
from pages.components.pickers import offer_another, pick_user_or_everyone
from pages.components.text import heading, line, notice, page_title, plain_table, quiet
from pages.components.view import writable
from pages.components.widgets import Row, file_button, plotly_map, row_list, word_heatmap
from recsys_core import HeedError, Run, WhatIf
from recsys_core.api.explaining import NEW_USER
from recsys_core.data.notes import counted
from recsys_core.views.catalogue_map import CatalogueMap
from recsys_core.views.spec import shorten

MOST_TRAITS = 6
MOST_ITEMS = 30


def clicked(what: str) -> None:
    """The map names an item, or an area: a region's number, or the four sides of a box."""
    kind, _, value = what.partition(":")
    view.put(**subject.of_item(value) if kind == "item" else {"area": value, "item": None})


def chosen_area(found: CatalogueMap) -> np.ndarray | None:
    labels = {str(number): f"{number + 1}. {region.label}" for number, region in enumerate(found.regions)}
    area = view.get("area") or ""
    tied = view.among("area", labels, area if area in labels else None, lambda one: view.put(area=one, item=None))
    st.selectbox("Region", index=None, placeholder="Choose one, or select a box", **tied)
    if area in labels:
        return found.regions[int(area)].members
    with suppress(ValueError, TypeError):
        return found.within(*map(float, area.split(",")))
    return None


def an_area(run: Run, found: CatalogueMap, members: np.ndarray) -> None:
    heading(f"What these share: {counted(members.sum(), 'item')}")
    shared = found.shared(members, MOST_TRAITS)
    if len(shared):
        plain_table(shared)
    else:
        quiet("No word or value is commoner among them than in the whole catalogue.")
    popular = run.item_choices[run.item_choices.index.isin(found.items.index[members])].head(MOST_ITEMS)
    rows = [Row(item, title) for item, title in popular.items()]
    row_list("area", "The most popular of them", rows, subject.show_item, 260)


def an_item(run: Run, item: str, user: str | None) -> None:
    heading(run.title(item))
    text = run.data.texts[run.data.item_number(item)]
    if run.attended(*navigation.SHOWS["words"]):
        words = run.item_words(item, WhatIf(), user)
        word_heatmap("words", words.text, words.tokens, "attention")
        navigation.link("words", "Open its words", item=item)
    elif text != run.title(item):
        line(shorten(text, 600))
    if user is not None:
        navigation.link("recommendations", "Open its receipt", item=item, whatif=None)


def page() -> None:
    page_title("Map", "Every item is a point, placed by the code that the model learned for it.")
    run = runs.current_run()
    try:
        with st.spinner("Placing the items. This is done once, and can take half a minute."):
            found = run.catalogue_map(writable())
    except HeedError as error:
        notice(str(error))
        offer_another(run, lambda key: not runs.usable()[key].model_type.baseline and runs.opened(key).has_codes)
    how, who, where = st.columns(3, gap="medium")
    colour = view.one_of("colour", list(found.colours))
    how.selectbox("Colour by", **view.among("colour", found.colours, colour))
    with who:
        user = pick_user_or_everyone(run)
    with where:
        members = chosen_area(found)
    user = None if user == NEW_USER else user
    item = view.get("item") if view.get("item") in found.items.index else None

    picture, opened = st.columns([2, 1], gap="medium")
    with picture:
        plotly_map("map", found.figure(colour, user, item, members), runs.current_key(), clicked)
        with st.container(horizontal=True, wrap=False):
            quiet(f"{found.reading(colour)} {found.caveat}")
            file_button("HTML", partial(found.page, colour, user, item), "map.html")
    with opened:
        if item is not None:
            an_item(run, item, user)
        if members is not None:
            an_area(run, found, members)
        quiet("Click a point for its words, or a label for its region. To select a box, use the map's toolbar.")
        if user is None:
            quiet("Choose a user to see their past, their list and the attention between the two.")
        elif run.attended(*navigation.SHOWS["cross-attention"]):
            quiet("Lines join each listed item to the two past items that it attends to most. Click a star for more.")
        else:
            quiet("This model has no attention on past items, so no lines join them to the list.")


browse(page)
