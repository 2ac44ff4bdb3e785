"""The figures of one explanation. The pages and `run.plot` both draw these."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from recsys_core.explain.audit import side_by_side
from recsys_core.explain.items import ItemWords
from recsys_core.explain.naming import NOTE, listing, meaning_of_parts, notes, with_notes
from recsys_core.explain.receipts import FLAGS, Contrast, Explanation
from recsys_core.models.base.contract import Model
from recsys_core.models.base.evidence import USERS, Kind
from recsys_core.views.bars import columns_chart, waterfall_chart
from recsys_core.views.spec import Figure

TERMS = {
    "Score.": "The model's number for one user and one item. Lists are sorted by it. Only its order matters, so it can "
    "be negative.",
    "Attention.": "How the model divides 100% among words, neighbours, friends or past items before it blends them. "
    "A piece can get much of it and still hardly move the score.",
    "Effect.": "The score minus the score without that one piece, measured by running the model again. Plus means "
    "that the piece raises the score. It is a fact about the model, not about the person.",
    "Share.": "A piece's own term in the sum that makes the score. Only some models have them.",
    "⚑": f"Attention and effect disagree: {'; or '.join(FLAGS.values())}.",
}


def evidence_figure(name: str, kind: Kind, pieces: pd.DataFrame, most: int = 8, effect_on: str = "the score") -> Figure:
    """`pieces` has `label`, `attention` and `effect`, and may have the other columns of a receipt's evidence."""
    pieces = pieces.reindex(columns=["label", "attention", "share", "effect", "flag", "rating", "date"])
    noted = pieces.assign(label=with_notes(pieces["label"], pieces)).drop(columns=["rating", "date"])
    shown = strongest(noted.astype({"flag": object}), ["effect", "attention"], most)
    reading = f"Effect is how far {effect_on} falls without that {kind.noun}."
    if pieces["effect"].hasnans:
        reading += f" It is measured for the {pieces['effect'].count():,} most attended of {len(pieces):,}."
    if pieces["rating"].notna().any():
        reading += " ★ is the user's own rating."
    for row in shown.dropna(subset="flag").head(1).itertuples():
        reading += f" ⚑ marks a disagreement, as for “{row.label.partition(NOTE)[0]}”: {FLAGS[row.flag]}."
    chart = columns_chart(shown, {"attention": "Attention"}, {"share": "Share", "effect": "Effect"})
    return Figure(name, chart, reading, pieces.dropna(axis=1, how="all"))


def parts_figure(model: Model[Any], receipt: Explanation) -> Figure:
    steps = waterfall(receipt, model, 4)
    reading = f"These terms add up to the score exactly. {meaning_of_parts(model)}"
    return Figure("parts", waterfall_chart(steps), reading, steps)


def logit_figure(kind: Kind, pieces: pd.DataFrame) -> Figure:
    """What the attention on the most attended pieces is made of."""
    terms = {name: name.capitalize() for name in kind.logit_terms}
    shown = pieces.assign(label=with_notes(pieces["label"], pieces)).nlargest(8, "attention")
    numbers = pieces[["label", "attention", *terms]]
    return Figure("logits", columns_chart(shown, {"attention": "Attention"}, terms), kind.logit_reading, numbers)


def pieces_of(receipt: Explanation, kind: Kind) -> pd.DataFrame:
    return receipt.evidence[receipt.evidence["kind"] == kind.name]


def whose_score(audience: str, user: str | None) -> str:
    return f"the mean score of {audience}" if user is None else "this user's score"


def words_figure(kind: Kind, words: ItemWords, user: str | None) -> Figure:
    return evidence_figure("top-words", kind, words.words, 12, whose_score(words.audience, user))


def strongest_table(kinds: Sequence[Kind], receipt: Explanation, most: int = 5) -> tuple[pd.DataFrame, str]:
    """The pieces of any kind with the largest effects, and how to read them."""
    pieces = strongest_pieces(kinds, receipt, most)
    flags = pieces["flag"].notna().map({True: "⚑ ", False: ""})
    labels = _noted(flags + pieces["label"], pieces["noun"], pieces)
    table = pd.DataFrame({"Evidence": labels, "Attention": pieces["attention"], "Effect": pieces["effect"]})
    terms = [f"{part.name} {part.value:+z.3f}" for part in receipt.parts.itertuples() if part.value]
    said = [f"The score is the sum of {listing(terms)}."] if len(terms) > 1 else []
    if len(pieces) < len(receipt.evidence):
        said.append(f"These {len(pieces)} of {len(receipt.evidence):,} pieces have the largest effects.")
    if len(pieces):
        said.append("An effect is how far the score falls without that piece.")
    said += [f"⚑ marks {FLAGS[flag]}." for flag in pieces["flag"].dropna().unique()]
    return table.dropna(axis=1, how="all"), " ".join(said)


def gap_figures(nouns: Mapping[str, str], found: Contrast) -> Iterator[Figure]:
    columns = {"item": "This", "other": "That", "gap": "Gap"}
    pieces = found.evidence
    parts = found.parts.rename(columns={"name": "label"})
    reading = "The parts' gaps add up to the whole gap exactly."
    yield Figure("gap-parts", columns_chart(parts, {}, columns), reading, parts)
    if len(pieces):
        whose = pieces["of"].map({found.item_id: " of this", found.other_id: " of that"}).fillna("")
        labels = _noted(pieces["label"], pieces["kind"].map(nouns) + whose, pieces.drop(columns="date"))
        shown = strongest(pieces[list(columns)].assign(label=labels), ["gap"], 12)
        reading = "Each piece's effect on both scores. A positive gap favours this item, and a negative one that."
        yield Figure("gap-evidence", columns_chart(shown, {}, columns), reading, pieces)


def _noted(labels: pd.Series, kinds: pd.Series, pieces: pd.DataFrame) -> list[str]:
    """What each piece is goes in its note, which a chart keeps when it cuts the label."""
    named = zip(labels, kinds, notes(pieces), strict=True)
    return [f"{label}{NOTE}{noun} {note}".rstrip() for label, noun, note in named]


def side_by_side_figures(
    nouns: Mapping[str, str], first: Explanation, second: Explanation, names: Sequence[str]
) -> dict[str, Figure]:
    """By kind: the evidence that two runs' receipts have in common. `names` are short ones for the runs."""
    both = side_by_side(first.evidence, second.evidence)
    attended = both.dropna(subset=["attention", "attention_other"], how="all")
    weights = {"attention": f"Attention {names[0]}", "attention_other": f"Attention {names[1]}"}
    effects = {"effect": f"Effect {names[0]}", "effect_other": f"Effect {names[1]}"}
    figures = {}
    for kind, pieces in (attended if len(attended) else both).groupby("kind", sort=False):
        noted = pieces.assign(label=with_notes(pieces["label"], pieces)).drop(columns=["rating", "date"])
        chart = columns_chart(strongest(noted, [*weights, *effects], 8), weights, effects)
        reading = f"Each {nouns[kind]} here is read by both runs. Each run scores on its own scale."
        figures[kind] = Figure(f"side-by-side-{kind}", chart, reading, pieces)
    return figures


def strongest(table: pd.DataFrame, by: Sequence[str], most: int) -> pd.DataFrame:
    """The rows that lead in any of the columns `by`, in the order of the first, then one row for all the others."""
    by = [name for name in by if table[name].notna().any()]
    places = table[by].abs().rank(ascending=False, method="first").min(axis=1)
    kept = table.loc[places.sort_values(kind="stable").index[: most + (len(table) == most + 1)]]
    rest = table.drop(kept.index)
    kept = kept.sort_values(by[0], ascending=False, kind="stable") if by else kept
    if rest.empty:
        return kept
    summed = rest.select_dtypes("float").sum(min_count=1)
    return pd.concat([kept, pd.DataFrame([{"label": f"{len(rest):,} others, summed", **summed}])], ignore_index=True)


def waterfall(explanation: Explanation, model: Model[Any], most: int) -> pd.DataFrame:
    """`label` and `value` of terms that sum to the score: the parts. If just one has shares, it opens into them."""
    parts = explanation.parts[["name", "value"]].rename(columns={"name": "label"})
    pieces = explanation.evidence.dropna(subset="share")
    people = {kind.name: f"{kind.noun} " for kind in model.kinds if kind.labels == USERS}  # a bare id says little
    labels = [people.get(kind, "") + label for kind, label in zip(pieces["kind"], pieces["label"], strict=True)]
    shares = pd.DataFrame({"label": with_notes(labels, pieces), "value": pieces["share"]})
    if shares.empty or len(model.share_parts) > 1:
        return parts
    whole = parts[~parts["label"].isin(model.share_parts)]
    return pd.concat([whole, strongest(shares, ["value"], most)], ignore_index=True)


def strongest_pieces(kinds: Sequence[Kind], receipt: Explanation, most: int, each_kind: bool = False) -> pd.DataFrame:
    """By the size of their effects. With `each_kind`, the one of each kind that raises the score most is among them.

    An item that is evidence twice, as a neighbour and as a past item, stands once, where its effect is larger.
    """
    pieces = receipt.evidence.sort_values(["effect", "attention"], key=abs, ascending=False)
    pieces["noun"] = pieces["kind"].map({kind.name: kind.noun for kind in kinds})
    pieces["among"] = pieces["kind"].map({kind.name: kind.labels for kind in kinds})
    pieces = pieces.drop_duplicates(["among", "id"])
    raising = pieces[pieces["effect"] > 0].drop_duplicates("kind").index if each_kind else []
    return pieces[(np.arange(len(pieces)) < most) | pieces.index.isin(raising)]
