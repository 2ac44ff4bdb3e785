"""One kind of evidence on screen: attention beside effect, with the audit's verdict."""

import pandas as pd

from pages.components.widgets.figures import show
from pages.components.widgets.text import Tone, notice, quiet
from recsys_core.api.browsing import BrowsedRun
from recsys_core.explain.audit.verdicts import MEANINGS, Finding
from recsys_core.explain.past import NOTE, with_notes
from recsys_core.explain.receipts import FLAGS
from recsys_core.models.base.evidence import Kind
from recsys_core.plots.bars import columns_chart
from recsys_core.plots.shortening import strongest

TONES: dict[str, Tone] = {"faithful": "good", "partly faithful": "warn", "no better than random": "bad"}
_NEARLY_UNIFORM = 0.1


def evidence_chart(name: str, kind: Kind, pieces: pd.DataFrame, most: int = 8, effect_on: str = "the score") -> None:
    """`pieces` has `label`, `attention` and `effect`, and may have the other columns of a receipt's evidence."""
    if pieces.empty:
        quiet(f"There are no {kind.nouns} here for the model to read.")
        return
    pieces = pieces.reindex(columns=["label", "attention", "personal", "share", "effect", "flag", "rating", "date"])
    noted = pieces.assign(label=with_notes(pieces["label"], pieces)).drop(columns=["rating", "date"])
    shown = strongest(noted.astype({"flag": object}), ["effect", "personal", "attention"], most)
    reading = f"Effect is how far {effect_on} falls without that {kind.noun}."
    if pieces["effect"].hasnans:
        reading += f" It is measured for the {pieces['effect'].count():,} most attended of {len(pieces):,}."
    reading += " ★ is the user's own rating." * bool(pieces["rating"].notna().any())
    for row in shown.dropna(subset="flag").head(1).itertuples():
        reading += f" ⚑ marks a disagreement, as for “{row.label.partition(NOTE)[0]}”: {FLAGS[row.flag]}."
    weights = {"attention": "Attention", "personal": "Personal"}
    chart = columns_chart(shown, weights, {"share": "Share", "effect": "Effect"})
    show(name, chart, reading, pieces.dropna(axis=1, how="all"))


def finding_notice(finding: Finding, lead: str) -> None:
    flat = finding.distance_from_uniform is not None and finding.distance_from_uniform < _NEARLY_UNIFORM
    text = MEANINGS[finding.verdict] + " The weights are also close to uniform." * flat
    notice(text, TONES.get(finding.verdict, "info"), f"{lead}: {finding.verdict}.")


def verdict(run: BrowsedRun, kind: Kind) -> None:
    """What the audit says of the attention on this kind of evidence, and what else a reader must know of it."""
    audit = run.stored.audit
    if kind.attention and audit is None:
        notice("The Audit page checks whether this attention can be trusted.", "info", "Not audited yet.")
    for finding in audit.kinds.values() if audit and kind.attention else ():
        if finding.kind == kind.name:
            about = " of the personal attention" * finding.personal or f" of the “{finding.part}” part" * bool(
                finding.part
            )
            finding_notice(finding, f"Audit{about}")
    if kind.remark:
        quiet(kind.remark)
