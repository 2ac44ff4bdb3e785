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
WORD = Kind(
    "word",
    "word",
    WORDS,
    "item",
    attention=True,
    maps=(ASPECTS,),
    gauges=(TEXT_IN_GATE,),
    remark="Word attention belongs to the item: it is the same for every user, and a repeated word gets the same "
    "weight each time. Only the effects are personal.",
    what_if="remove_words",
)
NEIGHBOR = Kind(
    "neighbor",
    "neighbour",
    ITEMS,
    "item",
    attention=True,
    remark="Neighbour attention belongs to the item: it is the same for every user. Only the effects are personal.",
    phrase="its neighbour “{label}”",
    what_if="mute_neighbors",
)
HISTORY = PAST_ITEMS.but(
    remark="GATE does not read a history. These effects come from a refit of the user's taste without the item, "
    "with everything else frozen."
)

OWN, NEIGHBORHOOD, BIAS = "own item", "neighbourhood", "user bias"
MEANINGS = {OWN: "the fit of the item's words and users to this user", BIAS: "the same for all items"}

SUMMARY = "Reads each item's words and looks at its neighbouring items."
LESSON = (
    "GATE gives each item a code, from who took it and from what its text says. It learns by hiding some of an "
    "item's users and guessing them back from the code. A user's score is how well the code fits their taste."
)
STAGES = (
    (("Who took the item", None), ("Its words", None)),
    (("A code from its users", None), ("Weigh the words, for a code from its text", WORD)),
    (("A gate blends the two into the item's code", None),),
    (("The item's own code", None), ("Weigh its neighbours' codes", NEIGHBOR)),
    (("Both meet the user's taste: the score", None),),
)
