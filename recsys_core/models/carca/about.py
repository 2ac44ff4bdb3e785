"""The evidence that CARCA gives, and what the pages say about it."""

from recsys_core.models.base.evidence import ATTRIBUTES, PAST_ITEMS, PIECES, Kind, Map

BY_HEAD = Map("head", "Heads", ("head",), "Each head is its own attention, and a past item's attention is their mean.")
SELF_ATTENTION = Map(
    "self",
    "Self-attention",
    ("block", "head", PIECES),
    "Before any candidate looks, each past item (a row) mixes in itself and the older ones.",
)
HISTORY = PAST_ITEMS.but(
    attention=True,
    logits=("cross.key.", "cross.distance"),
    maps=(BY_HEAD, SELF_ATTENTION),
    remark="Self-attention has already mixed earlier items into each position, and removing an item moves the older "
    "ones closer. So a position's share is not that item's effect.",
)
ATTRIBUTE = ATTRIBUTES.but(
    remark="An attribute's effect is what the score loses when this candidate lacks it. Its whole text counts as one."
)
DATE_PART = Kind(
    "date_part",
    "date part",
    "date parts",
    remark="These are parts of the request's date, which is that of the user's last event unless another is given. "
    "Much of such an effect is the same for every item, and so changes no rank.",
    phrase="the {label}",
    in_counterfactuals=False,
    in_reasons=False,
)

PAST = "past items"
BIAS = "bias"
CAUSES = {PAST: "it follows on from your past items as a whole"}

SUMMARY = "Reads a user's past items in order, and lets each candidate attend to them."
LESSON = (
    "CARCA learns to guess a user's next item from those before it. Each candidate looks back over the history "
    "for itself, so two candidates can lean on different past items."
)
STAGES = (
    (("Past items, with attributes and dates", None),),
    (
        ("Self-attention: each past item mixes in earlier ones", HISTORY),
        ("A candidate, with its attributes", None),
    ),
    (("Cross-attention: the candidate weighs the past items", HISTORY),),
    (("What it gathered meets the candidate: the score", None),),
)
