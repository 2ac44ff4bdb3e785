"""A report's charts, and the report as one HTML file that opens offline and prints."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from recsys_core.explain.lists import recommend
from recsys_core.explain.receipts import explain
from recsys_core.insight.details import Details, details
from recsys_core.insight.findings import TITLES, methods
from recsys_core.insight.report import Report
from recsys_core.models.base.contract import Scorer
from recsys_core.views.bars import beside_chart, intervals_chart
from recsys_core.views.evidence import strongest_pieces
from recsys_core.views.html import render
from recsys_core.views.lines import lines_chart
from recsys_core.views.saving import picture
from recsys_core.views.spec import ATTENTION, LOWERS, NEUTRAL, RAISES, SERIES, Figure

_OWN = "This run"
_MOST_SEGMENTS = 24
_MOST_PIECES = 8


class Section(NamedTuple):
    name: str
    title: str
    finding: str
    figures: list[Figure]
    details: Details
    method: str


def sections(report: Report) -> list[Section]:
    drawn = {"accuracy": _accuracy, "exposure": _exposure, "segments": _segments, "drivers": _drivers, "trust": _trust}
    notes = methods(report)
    found = []
    for name, finding in report.findings.items():
        figures = list(drawn[name](report)) if name in drawn else []
        found.append(Section(name, TITLES[name], finding, figures, details(report, name), notes.get(name, "")))
    return found


def _baseline(report: Report) -> str:
    return f"Baseline: {report.baseline.name}"


def _accuracy(report: Report) -> Iterator[Figure]:
    names = [_OWN, _baseline(report)]
    table = report.accuracy.by_k
    table = table.drop(columns="baseline").assign(series=[names[other] for other in table["baseline"]])
    titles = ("Length of the list", "Share of later items found")
    chart = lines_chart(table, "k", "mean", titles, names, {names[1]: NEUTRAL}, y_format="%", zero=True)
    reading = "Higher is better. Bands are each one's own 95% interval, and can overlap though the difference is real."
    yield Figure("accuracy", chart, reading, table)


def _exposure(report: Report) -> Iterator[Figure]:
    bands = report.exposure.bands
    labels = [
        f"No. {one.first:,}" + (f" to {one.last:,}" if one.last > one.first else "") for one in bands.itertuples()
    ]
    series = {"events": ("What users took", SERIES[2]), "slots": (_OWN, SERIES[0])}
    series["baseline"] = (_baseline(report), NEUTRAL)
    chart = beside_chart(bands.assign(label=labels), series, "Share of events, or of recommendations")
    reading = (
        "Items by popularity, from the top 1% down to the long tail. Where the run's bar is longer than what users "
        "took, it pushes those items."
    )
    yield Figure("exposure", chart, reading, bands)


def _segments(report: Report) -> Iterator[Figure]:
    table = report.segments
    if table.empty:
        return
    # Heed's own groups always show. Of the columns' many, those furthest behind the rest do.
    behind = ((table["recall"] - table["others"]) / table["margin"]).where(table["by"].isin(report.by), -1e6)
    shown = table.loc[behind.mask(table["weak"], -1e9).fillna(0).nsmallest(_MOST_SEGMENTS).index].sort_index()
    rows = shown.assign(value=shown["recall"], series=shown["weak"].map({True: "Weak", False: _OWN}))
    colours = {_OWN: SERIES[0], "Weak": LOWERS}
    overall = report.accuracy.recall.value
    chart = intervals_chart(rows, colours, "Share of later items found", ".0%", overall, _baseline(report))
    reading = "Each group, with its 95% interval. The dashed line is the figure for all users."
    if len(shown) < len(table):
        reading += f" {len(shown)} of {len(table)} are drawn, with those furthest behind among them."
    yield Figure("segments", chart, reading, table)


def _drivers(report: Report) -> Iterator[Figure]:
    found = report.drivers
    title = "Share of the recommendations that would change"
    rows = [{"label": "The most popular items instead", "other": 1 - report.exposure.popular}]
    reading = "How much of the run's lists differs from the baseline of popular items."
    if found is not None and len(found.kinds):
        rows[:0] = [{"label": f"Without {one.phrase}", "own": one.replaced} for one in found.kinds.itertuples()]
        rows.append({"label": "The best candidates, shuffled", "other": found.shuffled})
        reading = (
            f"Heed removes all the evidence of one kind, and ranks each user's {found.pool} best candidates again. "
            "Other items could then enter too, so the real change is at least this."
        )
    elif report.baseline.kind != "popularity":
        rows.append({"label": "The baseline's lists, against the same", "other": 1 - report.exposure.baseline.popular})
    table = pd.DataFrame(rows)
    series = {"own": ("Evidence removed", SERIES[0]), "other": ("For scale", NEUTRAL)}
    chart = beside_chart(table, {name: look for name, look in series.items() if name in table}, title)
    yield Figure("drivers", chart, reading, table)
    if found is not None and len(found.parts) > 1:
        parts = found.parts
        series = {"lead": ("Share of the lead", RAISES), "replaced": ("Would change without it", SERIES[0])}
        meanings = "".join(f" “{one.name.capitalize()}” is {one.meaning}." for one in parts.itertuples() if one.meaning)
        reading = (
            "A score is a sum of these parts. The lead is how far a user's recommendations outscore their other "
            f"candidates, so a part that is the same for all items has none of it.{meanings}"
        )
        yield Figure("parts", beside_chart(parts.assign(label=parts["name"]), series, "Share"), reading, parts)


def _trust(report: Report) -> Iterator[Figure]:
    table = None if report.trust is None else report.trust.dropna(subset=["attention", "effect", "random"])
    if table is None or table.empty:
        return
    series = {"attention": ("By attention", ATTENTION), "effect": ("By measured effect", RAISES)}
    series["random"] = ("At random", NEUTRAL)
    chart = beside_chart(table.assign(label=table["subject"]), series, "Mean fall in the score", ".2f")
    reading = (
        "The audit removes the evidence bit by bit, in three orders. Attention can be trusted where its bar is nearer "
        "to that of the measured effect than to the random one."
    )
    yield Figure("trust", chart, reading, table)


def report_page(report: Report, scorer: Scorer[Any], name: str, about: str) -> str:
    receipts = {pair: _receipt(scorer, *pair, report.k) | {"number": n} for n, pair in enumerate(report.receipts, 1)}
    return render("report", name=name, about=about, sections=sections(report), receipts=receipts, inline=inline)


def inline(figure: Figure, width: int) -> Markup:
    """Vega has escaped every label in it."""
    return Markup(picture(figure.chart, width=width).decode())


def _receipt(scorer: Scorer[Any], user_id: str, item_id: str, k: int) -> dict[str, Any]:
    """In short. Lists from elsewhere have no receipts, so for them it is the user's list."""
    data = scorer.data
    user = data.user_number(user_id)
    item = data.item_number(item_id)
    facts = {"title": data.titles[item], "who": data.user_names[user]}
    if scorer.model.lists_only:
        rows = recommend(scorer, user, k)[["rank", "title"]].set_axis(["Rank", "This user's list"], axis=1)
        return facts | {"lead": "", "reason": scorer.model.no_evidence, "tables": [rows]}
    receipt = explain(scorer, user, item)
    pieces = strongest_pieces(scorer.model.kinds, receipt, _MOST_PIECES, each_kind=True)[["label", "noun", "effect"]]
    tables = [
        receipt.parts[["name", "value"]].set_axis(["Part of the score", "Value"], axis=1),
        pieces.set_axis(["Strongest evidence", "Kind", "Effect on the score"], axis=1),
    ]
    lead = f"Score {receipt.score:.3f}, rank {receipt.rank:,}."
    return facts | {"lead": lead, "reason": receipt.reason, "tables": list(filter(len, tables))}
