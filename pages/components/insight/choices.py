"""What a report is asked to measure. The address holds it, and what the address leaves out is as last measured."""

import json
from contextlib import suppress

import streamlit as st

from pages.components.shell import runs, view
from pages.components.shell.text import notice
from recsys_core.api.browsing import BrowsedRun
from recsys_core.evaluation.metrics import MAX_K
from recsys_core.insight.groups import columns_of
from recsys_core.insight.report import Report
from recsys_core.store.reports import Request

_USUAL = "(usual)"


def pick_request(run: BrowsedRun, last: Report | None, disabled: bool) -> Request:
    others = {key: other for key, other in runs.same_data(run.stored).items() if other.folder != run.path}
    named = last.baseline.name if last and last.baseline.kind == "run" else None
    key = view.get("other") or next((key for key, other in others.items() if other.record.name == named), _USUAL)
    if key not in (_USUAL, *others):
        notice(f"“{key}” is not another run on this data and split, so it cannot be the baseline.", "warn")
        key = _USUAL
    columns = columns_of(run.data)
    by = [column for column in _asked_columns(last) if column in columns]
    k = view.one_of("k", range(1, MAX_K + 1), last.k if last else Request().k)

    labels = {_USUAL: "The usual one", **runs.labels_of(others)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("Baseline", disabled=disabled, **view.among("other", labels, key))
        st.multiselect(
            "Also seek weak segments by",
            columns,
            placeholder="A column of the items or users" if columns else "This data has no such columns",
            disabled=disabled or not columns,
            **view.bound("by", by, lambda chosen: view.put(by=json.dumps(chosen))),
        )
        st.selectbox("List length", range(1, MAX_K + 1), width=110, disabled=disabled, **view.bound("k", k))
    return Request(k=k, by=tuple(dict.fromkeys(by)), versus=others[key].folder.resolve() if key in others else None)


def _asked_columns(last: Report | None) -> list[str]:
    if (asked := view.get("by")) is None:
        return last.by if last else []
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(asked), list):
            return list(map(str, listed))
    return [asked]  # as someone would type it
