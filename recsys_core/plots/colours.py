"""One colour means attention everywhere, and one pair means raises and lowers. All read on light and dark."""

ATTENTION, RAISES, LOWERS, NEUTRAL = "#8b5cf6", "#1f8ac0", "#e0771b", "#8a94a3"
# For runs and orders: never the three above. Each also has its own dashes or marks.
SERIES = ["#14a394", "#d6457f", "#c29a05", "#8a94a3", "#5da130", "#a9714b", "#dc4446", "#5f7f9c"]
DASHES = [[1, 0], [7, 3], [2, 2], [10, 3, 2, 3], [4, 4], [3, 6], [12, 4], [5, 2, 1, 2]]


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.3f})"
