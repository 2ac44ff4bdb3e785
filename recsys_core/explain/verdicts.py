"""What an audit found, and the rule that turns it into a verdict."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from recsys_core.evaluation.metrics import interval
from recsys_core.evaluation.paired import Gain, what_attention_adds
from recsys_core.models.base.evidence import Kind

Verdict = Literal["exact", "faithful", "partly faithful", "no better than random", "no attention", "too few pairs"]
MEANINGS: dict[Verdict, str] = {
    "exact": "A piece's attention is its share of the score by construction, so there is no faithfulness to test.",
    "faithful": "Removing what it attends to lowers the score about as fast as removing by measured effect.",
    "partly faithful": "It beats a random order, but misses much of what moves the score. Read the effects.",
    "no better than random": "Its weights do not say what raises the score. Go by the effects alone.",
    "no attention": "The model puts no attention on this evidence, so only its effects are measured.",
    "too few pairs": "Too few recommendations have two or more such pieces to judge by.",
}
FEWEST_PAIRS = 10
_NEARLY_UNIFORM = 0.1
FAITHFUL = 2 / 3  # of the effect order's lead over random


class Curve(BaseModel):
    """What happens as the evidence goes, in tenths from none to all."""

    model_config = ConfigDict(frozen=True)
    score: list[float]  # mean change
    rank: list[float]  # median


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True)
    kind: str
    part: str | None  # the part of the score that was followed; None is all of it
    personal: bool = Field(default=False, exclude=True)  # a stored finding about a count, which is not shown
    pairs: int
    verdict: Verdict
    deletion: dict[str, float | None]  # by order: the area under its curve. Lower finds what raises the score sooner.
    lead: tuple[float, float] | None = None  # 95% interval of random's area minus attention's
    recovered: float | None = None  # attention's lead over random, as a share of the effect order's
    kendall_tau: float | None = None  # mean, between attention and the size of the effect
    distance_from_uniform: float | None = None  # 0 is all alike, and 1 is all on one piece
    uniform: Gain | None = None  # over the same model with this attention made uniform
    curves: dict[str, Curve] = {}
    points: list[tuple[float, float]] = []  # a sample of (attention over an even split, effect)


class Audit(BaseModel):
    model_config = ConfigDict(frozen=True)
    pairs: int
    seed: int
    kinds: dict[str, Finding]
    untrained: Gain | None = None

    @property
    def has_controls(self) -> bool:
        """An audit that an earlier release stored has none."""
        return "untrained" in self.model_fields_set

    def without_counts(self) -> Self:
        return self.model_copy(update={"kinds": {name: one for name, one in self.kinds.items() if not one.personal}})


def judge(areas: dict[str, np.ndarray]) -> tuple[Verdict, tuple[float, float] | None, float | None]:
    """The verdict, the lead's interval and the share recovered, from each order's area for each pair."""
    if len(areas.get("random", ())) < FEWEST_PAIRS:
        return "too few pairs", None, None
    if "attention" not in areas:
        return "no attention", None, None
    lead = areas["random"] - areas["attention"]
    possible = float((areas["random"] - areas["effect"]).mean())
    low, high = interval(lead).tolist()
    recovered = float(lead.mean() / possible) if possible > 1e-6 else None
    if low <= 0 or recovered is None:
        return "no better than random", (low, high), recovered
    return "faithful" if recovered >= FAITHFUL else "partly faithful", (low, high), recovered


def curves_table(finding: Finding) -> pd.DataFrame:
    """`series` (the order), `removed` (from 0 to 1), `score` and `rank`."""
    tables = [
        pd.DataFrame({"series": order, "removed": np.linspace(0, 1, len(curve.score)), **curve.model_dump()})
        for order, curve in finding.curves.items()
    ]
    return pd.concat(tables, ignore_index=True)


def subject_of(finding: Finding, kinds: Sequence[Kind]) -> str:
    """What a finding is about, as a heading."""
    nouns = next((kind.nouns for kind in kinds if kind.name == finding.kind), finding.kind).capitalize()
    return f"{nouns}, in the “{finding.part}” part" if finding.part else nouns


def in_words(finding: Finding) -> str:
    """The answers to both questions: whether it is faithful, and whether it is worth anything."""
    flat = finding.distance_from_uniform is not None and finding.distance_from_uniform < _NEARLY_UNIFORM
    said = [MEANINGS[finding.verdict]]
    if flat:
        said.append("The weights are close to uniform.")
    if finding.uniform:
        said.append(what_attention_adds(finding.uniform))
    return " ".join(said)
