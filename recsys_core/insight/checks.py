"""Requirements for a pipeline, such as `coverage@10>0.2`. They are parsed, and never run as code."""

import operator
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import MAX_K, METRICS
from recsys_core.evaluation.protocol import Ranks
from recsys_core.insight.exposure import Spread
from recsys_core.insight.results import Maybe, Rows

FIGURES = (*Spread.model_fields, "head_events", "weak_segments", "gain", "gain_low")
ROWS = Rows(require=str, value=Maybe, passed=bool)
_AT_K = (*METRICS, "coverage")
_SIGNS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}
_FORM = re.compile(
    r"\s*(\w+)(?:@(\d{1,9}))?\s*(>=|<=|==|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(%?)\s*", re.ASCII
)


class Requirement(NamedTuple):
    text: str
    figure: str
    k: int | None
    sign: str
    bound: float


def parse(text: str) -> Requirement:
    match = _FORM.fullmatch(text.lower())
    if not match:
        raise HeedError(
            f"The requirement {text!r} cannot be read.",
            '{require} takes a figure, one of > >= < <= ==, and a number, as in "coverage@10>0.2".',
        )
    figure, k, sign, number, percent = match.groups()
    if figure not in (_AT_K if k else FIGURES):
        at_k = ", ".join(f"{metric}@K" for metric in _AT_K)
        raise HeedError(f"The requirement {text!r} names no figure that Heed has. Use {at_k}, {', '.join(FIGURES)}.")
    if k and not 1 <= int(k) <= MAX_K:
        raise HeedError(f"In the requirement {text!r}, k must be from 1 to {MAX_K}.")
    return Requirement(text.strip(), figure, int(k) if k else None, sign, float(number) / (100 if percent else 1))


def checked(requirements: Iterable[Requirement], figures: Mapping[str, float], ranks: Ranks) -> pd.DataFrame:
    rows = []
    for text, figure, k, sign, bound in requirements:
        value = float(figures[figure] if k is None else ranks.means([k])[f"{figure}@{k}"])
        rows.append((text, value, _SIGNS[sign](value, bound)))
    return pd.DataFrame(rows, columns=list(ROWS.columns)).astype(ROWS.columns | {"value": float})
