"""One kind of evidence on screen: attention beside effect, with the audit's verdicts."""

from collections.abc import Callable, Sequence

import pandas as pd
import streamlit as st

from pages.components.shell import view
from pages.components.shell.text import Tone, notice, quiet
from pages.components.widgets.clickable import word_heatmap
from pages.components.widgets.figures import show
from recsys_core.api.browsing import BrowsedRun
from recsys_core.evaluation.controls import Gain, what_training_added
from recsys_core.explain.audit.verdicts import Finding, in_words
from recsys_core.explain.items import ItemWords
from recsys_core.models.base.evidence import Kind
from recsys_core.plots.evidence import evidence_figure

TONES: dict[str, Tone] = {
    "exact": "good",
    "faithful": "good",
    "partly faithful": "warn",
    "no better than random": "bad",
}
_SHADES = {
    "attention": ("Attention", "Deeper violet is more attention."),
    "effect": ("Effect", "Blue raises the score; orange, dotted, lowers it."),
}


def evidence_chart(name: str, kind: Kind, pieces: pd.DataFrame, most: int = 8, effect_on: str = "the score") -> None:
    if pieces.empty:
        nothing_to_read(kind)
    else:
        show(*evidence_figure(name, kind, pieces, most, effect_on))


def nothing_to_read(kind: Kind) -> None:
    quiet(f"There are no {kind.nouns} here for the model to read.")


def shaded_text(
    key: str, kind: Kind, words: ItemWords, on_click: Callable[[str], None], framed: Sequence[str] = ()
) -> None:
    """An item's text, shaded by the measure that the visitor chooses."""
    shades = {name: label for name, (label, _) in _SHADES.items() if kind.attention or name != "attention"}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<p class="heed-quiet">Shade by</p>', width="content")
        by = view.tabs("shade", shades)
    word_heatmap(key, words.text, words.tokens, by, on_click, framed)
    quiet(f"{_SHADES[by][1]} Pale words are not read. Click a word to remove it, or to put it back.")


def finding_notice(finding: Finding, lead: str) -> None:
    tone = TONES.get(finding.verdict, "info")
    idle = tone == "good" and finding.uniform is not None and not finding.uniform.clear
    notice(in_words(finding), "warn" if idle else tone, f"{lead}: {finding.verdict}.")


def training_notice(gain: Gain | None, lead: str = "") -> None:
    if gain:
        notice(what_training_added(gain), "good" if gain.clear else "bad", lead)


def findings_on(run: BrowsedRun, kind: Kind) -> dict[str, Finding]:
    """By what each is about."""
    audit = run.stored.audit if kind.attention else None
    return {
        "attention" + f" in the “{one.part}” part" * bool(one.part): one
        for one in (audit.kinds.values() if audit else ())
        if one.kind == kind.name
    }


def verdict(run: BrowsedRun, kind: Kind) -> None:
    """What the audit says of each attention on this kind of evidence, and what else a reader must know of it."""
    found = findings_on(run, kind)
    if kind in run.about.attends and not found:
        notice("The Audit page checks whether this attention can be trusted.", "info", "Not audited yet.")
    for about, finding in found.items():
        finding_notice(finding, f"Audit of the {about}")
    audit = run.stored.audit if found else None
    if audit and audit.untrained and not audit.untrained.clear:
        training_notice(audit.untrained)
    if kind.remark:
        quiet(kind.remark)
