"""HTML for a notebook's cell. It has no script, and its styles reach nothing outside it."""

from collections.abc import Sequence

import pandas as pd
from markupsafe import Markup

from recsys_core.exports.html import render
from recsys_core.insight.details import details
from recsys_core.insight.findings import TITLES
from recsys_core.insight.report import Report


def cell(title: str, blocks: Sequence[str | pd.DataFrame]) -> str:
    """Paragraphs and tables under a title. An empty one is left out."""
    return render("blocks", heading=title, blocks=list(filter(len, blocks)))


def report_cell(report: Report) -> str:
    from recsys_core.plots.report import figures  # these load Altair
    from recsys_core.plots.saving import picture

    blocks: list[str | pd.DataFrame] = []
    for section, finding in report.findings.items():
        blocks.append(Markup("<b>{}.</b> {}").format(TITLES[section], finding))
        for figure in figures(report, section):
            blocks += [Markup(picture(figure.chart).decode()), figure.reading]  # Vega has escaped every label
        for table in details(report, section).tables:
            blocks.append(table)
    return cell(f"Report on the top {report.k}, beside {report.baseline.name}", blocks)
