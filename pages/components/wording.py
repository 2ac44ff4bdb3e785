"""The core's messages name options. On a page, each is called by the label of its control."""

from recsys_core.errors import as_flag

CONTROLS = {
    "at_least": "At least",
    "at_most": "At most",
    "by": "Also seek weak segments by",
    "context": "Context",
    "core": "k-core",
    "day_first": "Day first",
    "dislike": "Returns and dislikes",
    "dislike_below": "Dislike below",
    "encoding": "Encoding",
    "header": "Column names",
    "keep": "Keep rows",
    "min_rating": "Minimum rating",
    "month_first": "Month first",
    "query": "Query",
    "require": "Requirements",
    "split": "Split",
    "split_seed": "Seed",
}
ROLES = {
    "user_id": "User",
    "item_id": "Item",
    "item_list": "List of items",
    "timestamp": "Time",
    "time_of_day": "Time of day",
    "rating": "Rating",
    "split": "Train, valid or test",
    "weight": "Weight",
    "quantity": "Quantity",
    "order_id": "Order",
    "tag": "Tag",
    "title": "Title",
    "text": "Text",
    "name": "Name",
    "friend_id": "Follows",
    "neighbor_id": "Neighbour",
}
SPLITS = {
    "given": "As the split column says",
    "temporal": "By time: the latest events",
    "last": "Each user's last order or moment",
    "last-event": "Each user's last single event",
    "random": "Random events of each user",
    "items": "Whole items, for cold start",
    "none": "None: train on everything",
}
TABLES = {
    "interactions": "Interactions",
    "orders": "Orders of those lines",
    "items": "Items",
    "users": "Users",
    "social": "Friends",
    "item_links": "Item links",
    "dislikes": "Returns or dislikes",
    "tags": "Tags",
}
NO_COLUMN = "(none)"


def as_control(option: str, value: str) -> str:
    """A `Wording`, for `error.worded`. An option with no control of its own is called by its name, in words."""
    if option == "plugin":  # it is given when the app starts
        return as_flag(option, value)
    if option == "column":  # each role has a picker
        role, _, header = value.partition("=")
        label = ROLES.get(role.rpartition(".")[2])
        if label is None:
            return "the column pickers"
        return _setting(label, "" if header == "HEADER" else header or NO_COLUMN)
    if option == "table":  # and each table has a picker of its files
        file, _, table = value.rpartition("=")
        return _setting(TABLES[table], "" if file == "FILE" else file) if table in TABLES else "the file pickers"
    if option in ("encoding", "header"):  # each file has its own control, so the file need not be named
        value = value.rpartition("=")[2].removeprefix("NAME")
    if option == "split":
        value = SPLITS.get(value, value)
    return _setting(CONTROLS.get(option) or option.replace("_", " ").capitalize(), value)


def _setting(label: str, value: str) -> str:
    return f"“{label}” set to “{value}”" if value else f"“{label}”"
