"""One kind of evidence on screen: attention beside effect, with the audit's verdict."""

import pandas as pd

from pages.components.widgets.figures import show
from pages.components.widgets.text import Tone, notice, quiet
from recsys_core.explain.audit.verdicts import MEANINGS, Finding
from recsys_core.explain.names import NOUNS
from recsys_core.explain.receipts import FLAGS
from recsys_core.models.base.edits import Kind
from recsys_core.plots.bars import columns_chart
from recsys_core.plots.shortening import strongest
from recsys_core.store.runs import StoredRun

TONES: dict[str, Tone] = {"faithful": "good", "partly faithful": "warn", "no better than random": "bad"}
_NEARLY_UNIFORM = 0.1


def evidence_chart(name: str, kind: Kind, pieces: pd.DataFrame, most: int = 8, effect_on: str = "the score") -> None:
    """`pieces` has `label`, `attention` and `effect`, and may have `share` and `flag`."""
    if pieces.empty:
        quiet(f"There are no {NOUNS[kind]}s here for the model to read.")
        return
    pieces = pieces.reindex(columns=["label", "attention", "share", "effect", "flag"])
    shown = strongest(pieces.astype({"flag": object}), ["effect", "attention"], most)
    reading = f"Effect is how far {effect_on} falls without that {NOUNS[kind]}."
    if pieces["effect"].hasnans:
        reading += f" It is measured for the {pieces['effect'].count():,} most attended of {len(pieces):,}."
    flagged = [f"“{row.label}”: {FLAGS[row.flag]}" for row in shown.dropna(subset="flag").itertuples()]
    if flagged:
        reading += f" ⚑ marks a disagreement, as for {flagged[0]}."
    chart = columns_chart(shown, {"attention": "Attention"}, {"share": "Share", "effect": "Effect"})
    show(name, chart, reading, pieces.dropna(axis=1, how="all"))


def probe_title(finding: Finding) -> str:
    return f"{NOUNS[finding.kind].capitalize()}s" + (f", in the “{finding.part}” part" if finding.part else "")


def finding_notice(finding: Finding, lead: str) -> None:
    flat = finding.distance_from_uniform is not None and finding.distance_from_uniform < _NEARLY_UNIFORM
    text = MEANINGS[finding.verdict] + " The weights are also close to uniform." * flat
    notice(text, TONES.get(finding.verdict, "info"), f"{lead}: {finding.verdict}.")


def verdict(run: StoredRun, kind: Kind) -> None:
    """What the audit says of the attention on this kind of evidence."""
    if kind not in run.model.attends:
        return
    audit = run.audit
    if audit is None:
        notice("The Audit page checks whether this attention can be trusted.", "info", "Not audited yet.")
    for finding in audit.kinds.values() if audit else ():
        if finding.kind == kind:
            finding_notice(finding, f"Audit of the “{finding.part}” part" if finding.part else "Audit")
