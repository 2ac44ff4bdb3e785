"""Runs that share their data and split, as one table, and that table in the forms that papers take."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import METRICS
from recsys_core.evaluation.protocol import Ranks
from recsys_core.explain.names import NOUNS
from recsys_core.store.runs import StoredRun

NAMES = METRICS | {"coverage": "Coverage"}
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def leaderboard(
    ranks: Mapping[str, Ranks], runs: Mapping[str, StoredRun], metrics: Sequence[str], k: int
) -> pd.DataFrame:
    """A row for each name in `ranks`, best first by the last metric. A name with no run was not trained as one."""
    if len({run.record.fingerprint for run in runs.values()}) > 1:
        raise HeedError("These runs have different data or splits, so they cannot share a leaderboard.")
    rows = []
    for name, ranked in ranks.items():
        means, run = ranked.means([k]), runs.get(name)
        sampled = " (sampled)" * (ranked.protocol == "sampled")
        row = {"Run": name, **{f"{NAMES[metric]}@{k}{sampled}": means[f"{metric}@{k}"] for metric in metrics}}
        if metrics[-1] in METRICS:
            row["95% interval"] = "{low:.4f} to {high:.4f}".format(**ranked.curve(metrics[-1]).iloc[k - 1])
        rows.append(row | {"Seconds": round(run.record.seconds) if run else 0, "Audit": _verdicts(run) if run else ""})
    table = pd.DataFrame(rows)
    return table.sort_values(table.columns[len(metrics)], ascending=False, kind="stable", ignore_index=True)


def as_markdown(table: pd.DataFrame) -> str:
    head, *rows = ([re.sub(r"[\\`*_\[\]<>|$~&#!:]", r"\\\g<0>", cell) for cell in row] for row in _cells(table))
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def as_latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs the booktabs package."""
    head, *rows = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in _cells(table))
    columns = "".join("r" if pd.api.types.is_numeric_dtype(column) else "l" for _, column in table.items())
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _cells(table: pd.DataFrame) -> list[list[str]]:
    rows = [table.columns, *table.itertuples(index=False)]
    return [[f"{cell:.4f}" if isinstance(cell, float) else " ".join(str(cell).split()) for cell in row] for row in rows]


def _verdicts(run: StoredRun) -> str:
    audit = run.audit
    if audit is None:
        return "not audited" if run.model_type.can_attend else ""
    found = (finding for finding in audit.kinds.values() if finding.verdict != "no attention")
    return "; ".join(f"{one.part or NOUNS[one.kind] + 's'}: {one.verdict}" for one in found)
