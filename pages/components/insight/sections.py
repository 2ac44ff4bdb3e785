"""One section of a report: its finding, its charts, its figures, and the names that lead to receipts."""

import json
from collections.abc import Callable, Sequence
from html import escape

import streamlit as st

from pages.components.shell import navigation
from pages.components.shell.text import line, plain_table, quiet
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import show
from recsys_core.data.rules import Rules
from recsys_core.insight.details import Link, details
from recsys_core.insight.findings import TITLES, methods
from recsys_core.insight.remedies import remedies
from recsys_core.insight.report import Report
from recsys_core.plots.report import figures
from recsys_core.store.runs import StoredRun


def finding(sentence: str) -> None:
    st.html(f'<p class="heed-finding">{escape(sentence)}</p>')


def section(report: Report, name: str, run: StoredRun) -> None:
    st.subheader(TITLES[name], anchor=False, divider="gray")
    finding(report.findings[name])
    for figure in figures(report, name):
        show(*figure)
    more = details(report, name)
    for table in more.tables:
        plain_table(table)
    onward = "List →" if run.model_type.lists_only else "Receipt →"
    columns = st.columns(len(more.links), gap="medium") if more.links else []
    for place, (column, (heading, links)) in enumerate(zip(columns, more.links.items(), strict=True)):
        with column:
            line("", heading)
            rows = [Row(str(row), one.title, one.detail, tail=onward) for row, one in enumerate(links)]
            row_list(f"{name}-{place}", heading, rows, _opener(links))
    if mending := remedies(report, name, run.data, run.record.rules):
        rows = [Row(label, label, tail="Try it, and see the cost →") for label in mending]
        row_list(f"{name}-rules", "Rules to try", rows, lambda label: _try(mending.get(label)))
    if method := methods(report).get(name):
        quiet(method)


def _try(rules: Rules | None) -> None:
    if rules:
        navigation.later("steer", rules=json.dumps(rules.given))


def _opener(links: Sequence[Link]) -> Callable[[str], None]:
    by_row = {str(row): link for row, link in enumerate(links)}

    def clicked(row: str) -> None:
        if link := by_row.get(row):
            navigation.later("recommendations", user=link.user_id, item=link.item_id, whatif=None, judged="1")

    return clicked
