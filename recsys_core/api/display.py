"""Results that show themselves in a notebook. The layers that make them know nothing of HTML."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Self

import pandas as pd

from recsys_core.api.comparing import unfinished
from recsys_core.data.notes import counted
from recsys_core.evaluation import summary
from recsys_core.evaluation.metrics import METRICS
from recsys_core.evaluation.paired import what_training_added
from recsys_core.explain import receipts
from recsys_core.insight import report
from recsys_core.models.base.config import spelled
from recsys_core.store.runs import StoredRun
from recsys_core.views.html import cell
from recsys_core.views.report import report_cell


class Explanation(receipts.Explanation):
    """The verdicts and the item's text are the run's, so the run draws it. A copy shows its numbers alone."""

    @classmethod
    def of(cls, receipt: receipts.Explanation, draw: Callable[[], str]) -> Self:
        object.__setattr__(made := cls(**vars(receipt)), "_draw", draw)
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
        left_out = f" Users with no history are left out: {self.left_out:,}." * (self.left_out > 0)
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("Metric").reset_index()
        added = [what_training_added(self.untrained)] if self.untrained else []
        return cell(f"{self.label} on {self.on}", [about + left_out, table, *added])


class Report(report.Report):
    def _repr_html_(self) -> str:
        return report_cell(self)


def run_cell(run: StoredRun) -> str:
    record, audit = run.record, run.audit
    how = unfinished(run, record) or "finished"
    said = [f"{run.label} on {record.dataset}, split {record.split}, seed {record.seed}: {how}.", *record.warnings]
    if record.valid:
        said.append(
            "On validation, NDCG@10 is {ndcg@10:.4f} and Recall@10 is {recall@10:.4f}.".format_map(record.valid)
        )
    verdicts = [(name, one.verdict) for name, one in audit.kinds.items()] if audit else []
    settings = ", ".join(spelled(record.config))
    return cell(record.name, [*said, pd.DataFrame(verdicts, columns=["Evidence", "Audit"]), settings])
