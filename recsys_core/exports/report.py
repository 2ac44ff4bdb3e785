"""A report as one HTML file that opens offline and prints. The receipts that it leads to are inside it."""

from typing import Any

from markupsafe import Markup

from recsys_core.explain.lists import recommend
from recsys_core.explain.receipts import explain
from recsys_core.exports.html import render
from recsys_core.insight.details import details
from recsys_core.insight.findings import TITLES, methods
from recsys_core.insight.report import Report
from recsys_core.models.base.contract import Scorer
from recsys_core.plots.report import Figure, figures
from recsys_core.plots.saving import picture
from recsys_core.plots.shortening import strongest_pieces

_MOST_PIECES = 8


def report_page(report: Report, scorer: Scorer[Any], name: str, about: str) -> str:
    notes = methods(report)
    sections = [
        {
            "name": section,
            "title": TITLES[section],
            "finding": finding,
            "figures": [(_inline(one), one.reading) for one in figures(report, section)],
            "details": details(report, section),
            "method": notes.get(section, ""),
        }
        for section, finding in report.findings.items()
    ]
    receipts = {pair: _receipt(scorer, *pair, report.k) | {"number": n} for n, pair in enumerate(report.receipts, 1)}
    return render("report", name=name, about=about, sections=sections, receipts=receipts)


def _inline(figure: Figure) -> Markup:
    """Vega has escaped every label in it."""
    return Markup(picture(figure.chart, width=520).decode())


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
    nouns = {kind.name: kind.noun for kind in scorer.model.kinds}
    pieces = strongest_pieces(receipt, _MOST_PIECES, each_kind=True)
    pieces = pieces.assign(kind=pieces["kind"].map(nouns))[["label", "kind", "effect"]]
    tables = [
        receipt.parts[["name", "value"]].set_axis(["Part of the score", "Value"], axis=1),
        pieces.set_axis(["Strongest evidence", "Kind", "Effect on the score"], axis=1),
    ]
    lead = f"Score {receipt.score:.3f}, rank {receipt.rank:,}."
    return facts | {"lead": lead, "reason": receipt.reason, "tables": list(filter(len, tables))}
