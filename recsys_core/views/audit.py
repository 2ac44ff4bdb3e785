"""An audit in words and figures: its verdicts, its measures and its curves."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

import pandas as pd

from recsys_core.evaluation.paired import Gain, what_training_added
from recsys_core.explain.audit import PAIRS
from recsys_core.explain.verdicts import FAITHFUL, Audit, Finding, curves_table, in_words, subject_of
from recsys_core.models.base.evidence import Kind
from recsys_core.store.runs import StoredRun
from recsys_core.views.lines import cloud_chart, lines_chart
from recsys_core.views.spec import ATTENTION, NEUTRAL, RAISES, SERIES, Figure

Tone = Literal["info", "good", "warn", "bad"]
WHAT_IT_DOES = (
    f"An audit removes the evidence behind {PAIRS} recommendations, a tenth at a time, and then ranks with uniform "
    "weights in place of each attention. It takes about a minute."
)
METHOD = (
    "For each recommendation, Heed takes the area between the *random* curve and the *attention* curve. If the "
    "95% bootstrap interval of its mean is not above zero, the attention is **no better than random**. "
    f"Otherwise it is **faithful** if that lead is at least {FAITHFUL:.0%} of the lead of the *effect* order, "
    "and **partly faithful** if less. "
    "Effects are measured one piece at a time, so attention can also beat them.\n\n"
    "An attention is **exact** where it is each piece's share of the score by construction. Heed confirms that "
    "the effects rise with it, and draws no curves, since it could not lose to a random order.\n\n"
    "To see what an attention is worth, Heed makes it uniform in the trained model, and compares validation "
    "NDCG@10 user by user. A model that is trained without it may do better than that: try an ablation."
)
_TONES: dict[str, Tone] = {
    "exact": "good",
    "faithful": "good",
    "partly faithful": "warn",
    "no better than random": "bad",
}
_ORDERS = {"attention": ATTENTION, "share": SERIES[0], "effect": RAISES, "recency": SERIES[2], "random": NEUTRAL}


class Notice(NamedTuple):
    text: str
    tone: Tone = "info"
    lead: str = ""


def subjects_of(audit: Audit, kinds: Sequence[Kind]) -> dict[str, str]:
    """What each finding is about, by its name, in the order of the kinds."""
    places = {kind.name: place for place, kind in enumerate(kinds)}
    found = sorted(audit.kinds.items(), key=lambda pair: places.get(pair[1].kind, len(places)))
    return {name: subject_of(finding, kinds) for name, finding in found}


def findings_on(audit: Audit | None, kind: Kind) -> dict[str, Finding]:
    """By the attention that each is about."""
    found = [one for one in audit.kinds.values() if one.kind == kind.name] if audit and kind.attention else []
    return {f"attention in the “{one.part}” part" if one.part else "attention": one for one in found}


def on_finding(finding: Finding, lead: str) -> Notice:
    tone = _TONES.get(finding.verdict, "info")
    idle = tone == "good" and finding.uniform is not None and not finding.uniform.clear
    return Notice(in_words(finding), "warn" if idle else tone, f"{lead}: {finding.verdict}.")


def on_training(gain: Gain | None, lead: str = "") -> Iterator[Notice]:
    if gain:
        yield Notice(what_training_added(gain), "good" if gain.clear else "bad", lead)


def verdicts_on(run: StoredRun, kind: Kind) -> Iterator[Notice]:
    audit = run.audit
    found = findings_on(audit, kind)
    if kind in run.model.attends and not found:
        yield Notice("The Audit page checks whether this attention can be trusted.", lead="Not audited yet.")
    for about, finding in found.items():
        yield on_finding(finding, f"Audit of the {about}")
    if found and audit and audit.untrained and not audit.untrained.clear:
        yield from on_training(audit.untrained)


def verdicts_in_short(run: StoredRun) -> str:
    """Of all its attention."""
    audit = run.audit
    verdicts = [
        f"{kind.nouns}{about.removeprefix('attention')}: {finding.verdict}"
        for kind in run.model.attends
        for about, finding in findings_on(audit, kind).items()
    ]
    return (
        f"The audit of the attention on {'; on '.join(verdicts)}." if verdicts else "This attention is not audited yet."
    )


def measures_of(finding: Finding) -> Iterator[tuple[str, str, str]]:
    """Each one's name, its value and its meaning."""
    if finding.recovered is not None:
        meaning = "How much of the effect order's lead over a random order attention achieves."
        yield "Lead over random", f"{finding.recovered:.0%}", meaning
    if finding.kendall_tau is not None:
        meaning = "Kendall's tau of attention and the size of the effect: 1 is the same order, 0 unrelated."
        yield "Agreement with effect", f"{finding.kendall_tau:.2f}", meaning
    if finding.distance_from_uniform is not None:
        meaning = "0 if all pieces get the same attention, and 1 if one gets it all."
        yield "Distance from uniform", f"{finding.distance_from_uniform:.2f}", meaning
    if finding.uniform is not None:
        meaning = "The run's validation NDCG@10, less that of the same model when it weighs these pieces all alike."
        yield "Gain over uniform", f"{finding.uniform.gain:+.4f}", meaning
    yield "Recommendations checked", f"{finding.pairs:,}", "Those of the sample with two or more such pieces."


def deletion_curves(finding: Finding) -> tuple[Figure, Figure]:
    """The score and the rank, as the audit removes the evidence in each order."""
    table = curves_table(finding)
    lines = partial(lines_chart, table, "removed", series=table["series"].unique(), colours=_ORDERS, x_format=".0%")
    score = lines("score", ("Evidence removed", "Mean change in score"))
    rank = lines("rank", ("Evidence removed", "Median rank"), reverse=True)
    sooner = (
        "Each line removes the evidence in another order. A good order makes the score fall sooner than random does."
    )
    place = "The same removals, seen as the item's place in the user's list."
    return Figure("deletion", score, sooner, table), Figure("deletion-rank", rank, place, table)


def attention_against_effect(finding: Finding) -> Figure:
    points = pd.DataFrame(finding.points, columns=["attention", "effect"])
    reading = (
        "Each dot is one piece of evidence. Where attention can be trusted, the dots leave zero only on the right."
    )
    return Figure("attention-effect", cloud_chart(points), reading, points)
