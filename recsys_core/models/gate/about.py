"""The evidence that GATE gives, and what the pages say about it."""

from recsys_core.models.base.evidence import NEIGHBORS, PAST_ITEMS, TEXT, TEXT_IN_GATE, Map

# For `run.attention` alone. Nothing in the loss asks the aspects to differ, so no page draws them.
ASPECTS = Map(
    "aspect", "Aspects", ("aspect",), "Each is an attention over the words. A word's attention is their mean."
)
WORD = TEXT.but(
    attention=True,
    logits=("aspects.",),
    maps=(ASPECTS,),
    gauges=(TEXT_IN_GATE,),
    remark="Word attention belongs to the item: it is the same for every user, and a repeated word gets the same "
    "weight each time. Only the effects depend on the user.",
)
NEIGHBOR = NEIGHBORS.but(
    attention=True,
    logits=("neighbor_match.",),
    remark="Neighbour attention belongs to the item: it is the same for every user. Only the effects depend on the "
    "user.",
)
HISTORY = PAST_ITEMS.but(
    remark="A past item acts through the user's taste. Its effect comes from a refit of that taste without the item, "
    "with everything else frozen."
)

OWN = "own item"
NEIGHBORHOOD = "neighbourhood"
BIAS = "user bias"
MEANINGS = {OWN: "the fit of the item's words and users to this user", BIAS: "the same for all items"}
CAUSES = {OWN: "people with a taste like yours took it", NEIGHBORHOOD: "the items around it suit your taste"}

SUMMARY = "Reads each item's words and looks at its neighbouring items."
LESSON = (
    "GATE gives each item a code, from who took it and from what its text says. It learns by hiding some of an "
    "item's users and guessing them back from the code. A user's score is how well that code, and those of the "
    "item's neighbours, fit their taste."
)
STAGES = (
    (("Who took the item", None), ("Its words", None)),
    (("A code from its users", None), ("Weigh the words, for a code from its text", WORD)),
    (("A gate blends the two into the item's code", None),),
    (("The item's own code", None), ("Weigh its neighbours' codes", NEIGHBOR)),
    (("Both meet the user's taste, and their sum is the score", None),),
)
