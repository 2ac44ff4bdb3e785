"""Sign off a whole model: is it accurate, what does it show, whom does it fail, and what drives it?"""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import streamlit as st

from pages.components import navigation, runs, view
from pages.components.jobs import offer_job
from pages.components.text import finding, line, notice, page_title, plain_table, quiet, showing_errors
from pages.components.view import writable
from pages.components.widgets import Row, file_button, row_list, show
from recsys_core import Run
from recsys_core.api import reporting
from recsys_core.data.rules import Rules
from recsys_core.evaluation.metrics import MAX_K
from recsys_core.insight import checks
from recsys_core.insight.costs import remedies
from recsys_core.insight.details import Link
from recsys_core.insight.report import Report
from recsys_core.insight.segments import columns_of
from recsys_core.store.activity import is_active
from recsys_core.store.library import is_sample
from recsys_core.store.reports import Request
from recsys_core.store.runs import StoredRun
from recsys_core.views.report import Section, sections
from recsys_core.views.runs import caveats
from recsys_core.views.tables import as_json

_USUAL = "(usual)"
WHAT = "It lists every user's recommendations and measures what drives a sample of them. That can take a minute or two."


def pick_request(run: Run, last: Report | None, disabled: bool) -> Request:
    others = runs.rivals(run.stored)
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
    asked = view.get("by")
    if asked is None:
        return last.by if last else []
    with suppress(ValueError, RecursionError):
        listed = json.loads(asked)
        if isinstance(listed, list):
            return list(map(str, listed))
    return [asked]  # as someone would type it


def draw_section(section: Section, report: Report, run: StoredRun) -> None:
    name = section.name
    more = section.details
    st.subheader(section.title, anchor=False, divider="gray")
    finding(section.finding)
    for figure in section.figures:
        show(*figure)
    for table in more.tables:
        plain_table(table)
    onward = "List →" if run.model_type.lists_only else "Receipt →"
    columns = st.columns(len(more.links), gap="medium") if more.links else []
    for place, (column, (heading, links)) in enumerate(zip(columns, more.links.items(), strict=True)):
        with column:
            line("", heading)
            rows = [Row(str(row), one.title, one.detail, tail=onward) for row, one in enumerate(links)]
            row_list(
                f"{name}-{place}",
                heading,
                rows,
                partial(_open, dict(zip((row.id for row in rows), links, strict=True))),
            )
    mending = remedies(report, name, run.data, run.record.rules)
    rows = [Row(label, label, tail="Try it, and see the cost →") for label in mending]
    row_list(f"{name}-rules", "Rules to try", rows, partial(_try, mending))
    if section.method:
        quiet(section.method)


def _open(links: Mapping[str, Link], row: str) -> None:
    if row in links:
        navigation.later("recommendations", user=links[row].user_id, item=links[row].item_id, whatif=None, judged="1")


def _try(mending: Mapping[str, Rules], label: str) -> None:
    if label in mending:
        navigation.later("steer", rules=json.dumps(mending[label].given))


page_title("Report", "The whole model at once, beside a baseline. Click a name to see one such recommendation.")
run = runs.current_run()
stored = run.stored
busy = is_active(run.path, "report")
report, why_none = reporting.last_report(stored)
if warning := caveats(stored):
    notice(warning, "warn")
request = pick_request(run, report, disabled=busy or not (writable() or is_sample(stored)))
offer = partial(offer_job, stored, "report", what=WHAT, start=lambda: reporting.submit_report(stored, request))
if is_sample(stored):
    with st.spinner("Measuring"):
        report = reporting.sample_report(stored, request)
elif report is None or busy:
    offer(lead=why_none, button="Make the report")
    view.stop()
elif not reporting.answers(report, stored, request):
    offer(lead="The report below was made with other choices.", button="Make it again with these")

summary = st.container(border=True)
take_away = st.container(horizontal=True)
body = st.container()
example = "coverage@10>0.2, gini<0.9, weak_segments==0"
typed = view.text("Requirements that it must meet, with commas between them", "require", placeholder=example)
required = []
for text in filter(str.strip, typed.split(",")):
    with showing_errors():
        required.append(checks.parse(text))
shown = reporting.completed(stored, report, required)
found = sections(shown)
with summary:
    for section in found:
        line(section.finding, f"{section.title}.")
with take_away:
    file_button("Report as a page", lambda: run.report_html(shown), "report.html")
    file_button("JSON", lambda: as_json(shown), "report.json")
for section in found:
    with st.container() if section.name == "checks" else body:  # the checks stand under the box that names them
        draw_section(section, shown, stored)
if shown.trust is not None:
    with body:
        navigation.link("audit", "See the audit" if len(shown.trust) else "Audit this attention")
