"""One colour means attention everywhere, and one pair means raises and lowers. All read on light and dark."""

ATTENTION, RAISES, LOWERS, NEUTRAL = "#8b5cf6", "#1f8ac0", "#e0771b", "#8a94a3"
# For runs and orders: never those above. Seven dashes or shapes against eight colours tell 56 series apart.
SERIES = ["#14a394", "#dc4446", "#c29a05", "#8a94a3", "#5da130", "#a9714b", "#e58aa0", "#5f7f9c"]
DASHES = [[1, 0], [7, 3], [2, 2], [10, 3, 2, 3], [4, 4], [3, 6], [12, 4]]
SHAPES = ["circle", "square", "triangle-up", "cross", "diamond", "triangle-right", "triangle-down"]


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.3f})"
