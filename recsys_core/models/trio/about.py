"""The evidence that Trio gives, and what the pages say about it."""

from recsys_core.models.base.evidence import ATTRIBUTES, FRIENDS, NEIGHBORS, PAST_ITEMS, TEXT, TEXT_IN_GATE

LIKENESS = "likeness"
COUNTED = "counted"
RECENCY = "recency"
TRUST = "trust"
HISTORY = PAST_ITEMS.but(
    attention=True,
    exact=True,
    logit_terms=(LIKENESS, COUNTED, RECENCY),
    logit_reading="Attention grows with the sum of these terms. Likeness is that of the two items' learned codes. "
    "Counted is what a learned weighing of their shared users adds to it. Recency is the same for every candidate, "
    "and is lower in a long history.",
    remark="Past items and friends divide one attention between them, afresh for each candidate. Removing a past item "
    "leaves the others as old as they were.",
)
FRIEND = FRIENDS.but(
    attention=True,
    exact=True,
    logit_terms=(LIKENESS, COUNTED, TRUST),
    logit_reading="Attention grows with the sum of these terms. Likeness is that of the item to what the friend took "
    "lately. Counted is what it adds that they took this very item. Trust is the same for every candidate.",
    remark="Past items and friends divide one attention between them, so the friends' may sum to far less than 100%. "
    "Trust is learned from facts such as how often the user took an item after that friend did.",
    budget=(2000, 1000),
)
WORD = TEXT.but(
    attention=True,
    logits=("word_sharpness",),
    gauges=(TEXT_IN_GATE,),
    remark="Word attention belongs to the item: it is the same for every user, and makes the item's code. A word's "
    "effect is personal: it is how much the word brings that code closer to this user's items.",
)
ATTRIBUTE = ATTRIBUTES.but(remark="An attribute's effect is what the score loses when this candidate lacks it.")
NEIGHBOR = NEIGHBORS.but(
    attention=True,
    exact=True,
    remark="These are the items that would draw most of this one's attention in a history, were they all equally "
    "recent. A neighbour has an effect only for the users who took it.",
)

EVIDENCE = "attended evidence"
POPULARITY = "popularity"
TREND = "recent popularity"
NEW = "newness"
MEANINGS = {
    POPULARITY: "the item's count of events, with a learned weight",
    TREND: "its count of events just before the request, with a learned weight",
    NEW: "what an item with no training events gets in place of popularity",
}
CAUSES = {
    EVIDENCE: "it is a little like many items that you took",
    POPULARITY: "it is popular",
    TREND: "it is popular at the moment",
    NEW: "it is new",
}

SUMMARY = "Reads each item's words, and lets each candidate attend to a user's past items and friends."
LESSON = (
    "Trio takes one idea from each paper. As in GATE, word attention and a gate make an item's code. As in CARCA, "
    "each candidate attends to the user's past items, and as in ARSE, to their friends too. That attention is the "
    "score: nothing but the item's popularity goes round it."
)
STAGES = (
    (("An item's id and attributes", None), ("Weigh its words", WORD)),
    (("A gate blends them into the item's code", None), ("Counts of the users that items share", None)),
    (("The candidate weighs each past item", HISTORY), ("And each friend", FRIEND)),
    (("The total weight, plus popularity, is the score", None),),
)
