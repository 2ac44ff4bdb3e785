"""What stands under each of a report's findings: its figures, and the users and items that it names."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from recsys_core.data.notes import counted
from recsys_core.explain.verdicts import MEANINGS
from recsys_core.insight.findings import percent, shortfall
from recsys_core.insight.report import Report

_MOST_GROUPS = 40


class Link(NamedTuple):
    title: str
    detail: str
    user_id: str
    item_id: str


@dataclass(frozen=True, eq=False)
class Details:
    tables: list[pd.DataFrame]
    links: dict[str, list[Link]]  # by heading. Each leads to a receipt


def details(report: Report, section: str) -> Details:
    tables = {"accuracy": [_accuracy], "exposure": [_exposure, _groups], "trust": [_trust], "checks": [_checks]}
    links = {"exposure": _items, "segments": _weak, "drivers": _pieces}
    named = links[section](report) if section in links else {}
    made = (make(report) for make in tables.get(section, ()))
    return Details([table for table in made if len(table)], {heading: rows for heading, rows in named.items() if rows})


def _accuracy(report: Report) -> pd.DataFrame:
    found = report.accuracy
    k = report.k
    measures = {
        f"Share of a user's later items found (Recall@{k})": found.recall,
        f"The same, weighted by place in the list (NDCG@{k})": found.ndcg,
        f"Share of users with at least one find (hit rate@{k})": found.hit_rate,
    }
    rows = [
        (name, one.value, one.baseline, f"{one.low:+.4f} to {one.high:+.4f}", one.verdict)
        for name, one in measures.items()
    ]
    return pd.DataFrame(rows, columns=["Measure", "This run", "Baseline", "Difference (95%)", "Verdict"])


def _exposure(report: Report) -> pd.DataFrame:
    found = report.exposure
    measures = {  # the field, how it is written, and the same figure for the events
        "Items recommended to someone": ("shown", "{:,}".format, None),
        "Share that goes to the most popular 1% of items": ("head_slots", percent, found.head_events),
        "Gini: 0 if all items get as much, 1 if one gets all": ("gini", "{:.2f}".format, found.events_gini),
        "Novelty: one more means items half as widely taken": ("novelty", "{:.1f}".format, found.events_novelty),
        "Share of a list that two users have in common": ("similarity", percent, None),
        "Variety: 0 if a list's items go to the same users, 1 if unrelated": ("variety", "{:.2f}".format, None),
    }
    rows = [
        (name, form(getattr(found, field)), form(getattr(found.baseline, field)), "" if taken is None else form(taken))
        for name, (field, form, taken) in measures.items()
        if getattr(found, field) is not None
    ]
    return pd.DataFrame(rows, columns=["Measure", "This run", "Baseline", "What users took"])


def _groups(report: Report) -> pd.DataFrame:
    groups = report.exposure.groups
    rows = [
        (f"{one.column}: {one.value}", f"{one.items:,}", percent(one.slots), percent(one.events))
        for one in groups.head(_MOST_GROUPS).itertuples()
    ]
    if len(groups) > _MOST_GROUPS:
        rows.append((f"and {len(groups) - _MOST_GROUPS:,} more, which the JSON lists", "", "", ""))
    return pd.DataFrame(rows, columns=["The least shown first", "Items", "Of recommendations", "Of events"])


def _trust(report: Report) -> pd.DataFrame:
    if report.trust is None:
        return pd.DataFrame()
    table = report.trust[["subject", "verdict"]].assign(meaning=report.trust["verdict"].map(MEANINGS))
    return table.set_axis(["Attention on", "The audit's verdict", "What that means"], axis=1)


def _checks(report: Report) -> pd.DataFrame:
    rows = [(one.require, f"{one.value:.6g}", "met" if one.passed else "FAILED") for one in report.checks.itertuples()]
    return pd.DataFrame(rows, columns=["Requirement", "Value", "Result"])


def _items(report: Report) -> dict[str, list[Link]]:
    found = report.exposure
    over = [
        _link(one.title, f"In {counted(one.lists, 'list')}; its share of events would give {one.expected:,.0f}.", one)
        for one in found.over_exposed.itertuples()
    ]
    hidden = [
        _link(one.title, f"Number {one.place:,} by popularity, with {counted(one.events, 'event')}.", one)
        for one in found.popular_never_shown.itertuples()
    ]
    lists = "sampled list" if found.sampled else "list"
    return {"The most over-exposed items": over, f"The most popular items in no {lists}": hidden}


def _weak(report: Report) -> dict[str, list[Link]]:
    rows = []
    for one in report.segments[report.segments["weak"]].itertuples():
        gap = shortfall(one, report.k)
        figures = f"{counted(one.users, 'user')}; 95% interval {percent(one.low, True)} to {percent(one.high, True)}"
        baseline = f"The baseline gets {percent(one.baseline, True)} here."
        rows.append(_link(_opening(one.label), f"{_opening(gap)} ({figures}). {baseline}", one))
    return {"The weak segments, each leading to an item that the run missed": rows}


def _pieces(report: Report) -> dict[str, list[Link]]:
    if (found := report.drivers) is None:
        return {}
    named = {}
    for kind in found.kinds.itertuples():
        named[f"The {kind.nouns} that most often raise a recommendation most"] = [
            _link(
                one.label,
                f"In {one.recommendations:,} of {counted(found.recommendations, 'recommendation')} measured, for "
                f"{counted(one.users, 'user')}.",
                one,
            )
            for one in found.pieces[found.pieces["kind"] == kind.kind].itertuples()
        ]
    return named


def _link(title: str, detail: str, row: Any) -> Link:
    return Link(title, detail, row.user_id, row.item_id)


def _opening(text: str) -> str:
    return text[:1].upper() + text[1:]
