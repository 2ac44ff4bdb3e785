"""The evidence that GATE gives, and what the pages say about it."""

from recsys_core.models.base.evidence import ITEMS, PAST_ITEMS, WORDS, Gauge, Kind, Map

ASPECTS = Map(
    "aspect",
    "Aspects",
    ("aspect",),
    "Each aspect is its own attention over the words, and a word's attention is their mean. Aspects that look alike "
    "have learned the same thing.",
)
TEXT_IN_GATE = Gauge(
    "text",
    "Text's part of the gate",
    "The gate mixes what the text says with who took the item. Near 0%, the words hardly matter.",
)
ASPECTS_APART = Gauge(
    "aspects",
    "How far the aspects differ",
    "The share of an aspect's attention that it puts elsewhere than their mean does. Near 0%, the aspects are all "
    "the same, and one would do.",
    "The aspects do not differ here. Each attends to the same words, so there is no meaning to read into any one.",
)
WORD = Kind(
    "word",
    "word",
    WORDS,
    "item",
    attention=True,
    personal=True,
    maps=(ASPECTS,),
    gauges=(TEXT_IN_GATE, ASPECTS_APART),
    remark="Word attention belongs to the item: it is the same for every user, and a repeated word gets the same "
    "weight each time. Personal attention multiplies it by how much more often this user's items have the word than "
    "everyone's do.",
    what_if="remove_words",
)
NEIGHBOR = Kind(
    "neighbor",
    "neighbour",
    ITEMS,
    "item",
    attention=True,
    personal=True,
    remark="Neighbour attention belongs to the item: it is the same for every user, and covers its closest neighbours. "
    "Personal attention is on the neighbours that this user took, from a wider circle of linked and similar items.",
    phrase="its neighbour “{label}”",
    what_if="mute_neighbors",
)
HISTORY = PAST_ITEMS.but(
    remark="A past item acts through personal attention, where the run has it, and through the user's taste. That "
    "second part comes from a refit of the taste without the item, with everything else frozen."
)

OWN, NEIGHBORHOOD, BIAS = "own item", "neighbourhood", "user bias"
TAKEN, LIKED = "neighbours taken", "familiar words"
MEANINGS = {
    OWN: "the fit of the item's words and users to this user",
    TAKEN: "how much of this user's past is among the item's neighbours",
    LIKED: "how much more often this user's past items have its words than everyone's do",
    BIAS: "the same for all items",
}
CAUSES = {
    OWN: "people with a taste like yours took it",
    NEIGHBORHOOD: "the items around it suit your taste",
    TAKEN: "you took many items that are like it",
    LIKED: "its words are common in the items that you took",
}

SUMMARY = "Reads each item's words and looks at its neighbouring items."
LESSON = (
    "GATE gives each item a code, from who took it and from what its text says. It learns by hiding some of an "
    "item's users and guessing them back from the code. A user's score is how well the code fits their taste, "
    "raised where they took the item's neighbours, and where its words are common in their past items."
)
STAGES = (
    (("Who took the item", None), ("Its words", None)),
    (("A code from its users", None), ("Weigh the words, for a code from its text", WORD)),
    (("A gate blends the two into the item's code", None),),
    (("The item's own code", None), ("Weigh its neighbours' codes", NEIGHBOR)),
    (("Both meet the user's taste", None), ("Neighbours that the user took", NEIGHBOR), ("Words of their past", WORD)),
    (("Their sum is the score", None),),
)
