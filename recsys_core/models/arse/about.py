"""The evidence that ARSE gives, and what the pages say about it."""

from recsys_core.models.base.evidence import FRIENDS, PAST_ITEMS, Map

BY_SLICE = Map(
    "slice",
    "Friends over time",
    ("slice",),
    "Dynamic attention in each slice of time. Attention in the last slice is shown, but only affects future slices, "
    "so it has no effect on this score.",
    in_receipt=True,
)
LATEST = Map(
    "dynamic", "Latest dynamic attention", (), "This is the weight in the latest slice that affects the score."
)
FRIEND = FRIENDS.but(
    attention=True,
    maps=(BY_SLICE, LATEST),
    remark="Muting a friend hands their attention to the others, so a friend's effect is not their share. "
    "Attention is the same for every item.",
    budget=(500, 250),  # each friend's effect takes a pass over all the friends
)
HISTORY = PAST_ITEMS.but(
    remark="A past item acts through the dynamic state. The user's own taste was fitted, and stays."
)

OWN = "own taste"
BORROWED = "friends"
DYNAMIC = "dynamic state"
BIAS = "item bias"
MEANINGS = {
    BORROWED: "how well it fits the tastes of the user's friends",
    DYNAMIC: "what the user and their friends took lately",
    BIAS: "its popularity, the same for all users",
}
CAUSES = {
    OWN: "it suits your lasting taste",
    BORROWED: "it suits your friends' tastes",
    DYNAMIC: "it follows on from what you and your friends took lately",
    BIAS: "it is popular",
}

SUMMARY = "Listens to a user's friends, for lasting taste and for what is current."
LESSON = (
    "ARSE keeps two pictures of a user: a lasting taste, and a state that moves on with each slice of time. Each "
    "borrows from the user's friends, and attention decides how much from whom."
)
STAGES = (
    (("The friends' lasting tastes", None), ("The friends' states, slice by slice", None)),
    (("Static: weigh the friends once", FRIEND), ("Dynamic: weigh them in each slice", FRIEND)),
    (("Add the user's own taste", None), ("An LSTM reads that with the user's items", None)),
    (("Both meet the item, and their sum is the score", None),),
)
