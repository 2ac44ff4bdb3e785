"""Bring your own data: read it, map its columns, filter and split it, and train on it."""

from dataclasses import replace
from functools import partial

import streamlit as st

from pages.components import navigation, view
from pages.components.data import profile
from pages.components.data.choices import bound, remembered
from pages.components.data.mapping import map_columns
from pages.components.data.origin import kept_datasets, pick_origin
from pages.components.data.reading import read
from pages.components.text import notice, page_title, quiet
from pages.components.view import require_writable
from pages.components.wording import as_control
from recsys_core import HeedError
from recsys_core.api.jobs import once
from recsys_core.data.options import DataOptions
from recsys_core.jobs import queue
from recsys_core.store.library import keep_dataset
from recsys_core.views.commands import commands

page_title("Data", "From your own export to a first explanation. The files stay on the machine that runs Heed.")
require_writable()
origin = pick_origin()
if origin is None:
    kept_datasets()
    view.stop()
source, reading = read(origin)
if source is None:
    view.stop()
if source.licence:
    st.expander("Licence").text(source.licence)

st.subheader("Check the columns", anchor=False)
records, mapping = map_columns(origin, source, reading)
if records is None:
    view.stop()

st.subheader("Filter and split", anchor=False)
filters = profile.pick_filters(origin.choices, records)
options = DataOptions.of(**reading, **mapping, **filters)
try:
    prepared = remembered("prepared", (origin.identity, options), partial(profile.Prepared.of, records, options))
except HeedError as error:
    notice(error.worded(as_control), "bad")
    view.stop()
profile.advice(prepared.data.report, origin.choices)
profile.counts(prepared)
profile.charts(prepared)

st.subheader("Train", anchor=False)
if prepared.unfit:
    notice(prepared.unfit.worded(as_control), "bad", "Nothing can be trained yet.")
    view.stop()
profile.models(prepared)
with st.container(horizontal=True, vertical_alignment="bottom"):
    name = st.text_input(
        "Name of the data", placeholder=source.name, max_chars=60, width=280, **bound(origin.choices.events, "name", "")
    )
    everything = st.button(f"Train all {len(prepared.trainable)} models", type="primary", icon=":material/play_arrow:")
    by_hand = st.button("Choose settings first", icon=":material/tune:")
quiet(
    "They train one after another, in the background. When the first has finished, "
    "“See its recommendations” on the next page leads to your first explanation."
)
if everything or by_hand:
    data = replace(prepared.data, name=(name or "").strip() or source.name)
    with st.spinner("Saving the data"):
        kept = keep_dataset(data)
        first = once(queue.submit_all, prepared.trainable, data)[0] if everything else None
    navigation.go("train", prepared=kept, job=first)

with st.expander("The same from a terminal"):
    if origin.remark:
        quiet(origin.remark)
    st.code(commands(origin.argument, options, prepared.trainable), "bash", wrap_lines=True)
kept_datasets()
