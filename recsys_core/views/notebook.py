"""Results that show themselves in a notebook. The layers that make them know nothing of HTML.

A cell has no script, and its styles reach nothing outside it.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, Self

import pandas as pd
from markupsafe import Markup

from recsys_core.data.notes import counted
from recsys_core.evaluation import summary
from recsys_core.evaluation.metrics import METRICS
from recsys_core.evaluation.paired import what_training_added
from recsys_core.explain import receipts
from recsys_core.insight import report
from recsys_core.models.base.config import spelled
from recsys_core.store.runs import StoredRun
from recsys_core.views.html import render
from recsys_core.views.report import inline, sections
from recsys_core.views.runs import left_out, unfinished


def cell(title: str, blocks: Sequence[str | pd.DataFrame]) -> str:
    """Paragraphs and tables under a title. An empty one is left out."""
    return render("blocks", heading=title, blocks=list(filter(len, blocks)))


class Explanation(receipts.Explanation):
    """The verdicts and the item's text are the run's, so the run draws it. A copy shows its numbers alone."""

    @classmethod
    def of(cls, receipt: receipts.Explanation, draw: Callable[[], str]) -> Self:
        made = cls(**vars(receipt))
        object.__setattr__(made, "_draw", draw)
        return made

    def _repr_html_(self) -> str | None:
        draw = vars(self).get("_draw")
        return draw() if draw else None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


class Evaluation(summary.Evaluation):
    def _repr_html_(self) -> str:
        rows: dict[str, dict[str, str]] = {}
        for name, value in self.metrics.items():
            metric, _, k = name.partition("@")
            within = " ({:.4f} to {:.4f})".format(*self.intervals[name]) if name in self.intervals else ""
            rows.setdefault(METRICS.get(metric, metric.capitalize()), {})[f"@{k}"] = f"{value:.4f}{within}"
        among = "100 sampled items" if self.protocol == "sampled" else "all items"
        about = f"Means over {counted(self.users, 'user')}, ranked among {among}, with their 95% intervals."
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("Metric").reset_index()
        added = [what_training_added(self.untrained)] if self.untrained else []
        return cell(f"{self.label} on {self.on}", [about + left_out(self.left_out), table, *added])


class Report(report.Report):
    def _repr_html_(self) -> str:
        blocks: list[str | pd.DataFrame] = []
        for section in sections(self):
            blocks.append(Markup("<b>{}.</b> {}").format(section.title, section.finding))
            for figure in section.figures:
                blocks += [inline(figure, 460), figure.reading]
            blocks += section.details.tables
        return cell(f"Report on the top {self.k}, beside {self.baseline.name}", blocks)


def run_cell(run: StoredRun) -> str:
    record = run.record
    audit = run.audit
    how = unfinished(run, record) or "finished"
    said = [f"{run.label} on {record.dataset}, split {record.split}, seed {record.seed}: {how}.", *record.warnings]
    if record.valid:
        said.append("On validation, NDCG@10 is {ndcg@10:.4f} and Recall@10 is {recall@10:.4f}.".format(**record.valid))
    verdicts = [(name, one.verdict) for name, one in audit.kinds.items()] if audit else []
    settings = ", ".join(spelled(record.config))
    return cell(record.name, [*said, pd.DataFrame(verdicts, columns=["Evidence", "Audit"]), settings])
