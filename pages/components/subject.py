"""What the pages are about: a run, a user, an item and a what-if. These rules say what a change of one keeps.

| A change of | Keeps | Ends |
|---|---|---|
| what-if | all else: an item that was chosen for the visitor is pinned, so a removal never swaps it | |
| item | all else | the item that it was set against |
| user | the item, if the page is about one, and the edits of items' texts and neighbours with it | the rest |
| run, on the same data | all else: it takes what it can of the what-if | the second run, and Train's sliders |
| run, on other data | nothing, since an id means something else there | |
| page | all of these. Each page also keeps what the visitor made there, for when they come back | |
"""

from contextlib import suppress

from pages.components import runs, view
from recsys_core import HeedError
from recsys_core.explain.whatif import WhatIf, from_json, to_json

Changes = dict[str, str | None]
_SLIDERS = ("like", "model", "start", "set")
_OF_THE_DATA = ("user", "item", "whatif", "versus", "runs", "drafts", "word", "off", "rules", "area")
# What a visitor makes on each page, and the field of the run's record that must be the same for it to make sense.
_MADE = {
    "words": (("drafts", "new", "off"), "fingerprint"),
    "steer": (("rules",), "fingerprint"),
    "report": (("require",), None),
    "data": (("from", "path", "public"), None),
    "train": ((*_SLIDERS, "data", "prepared", "path"), "created"),
}


def recall(page: str) -> None:
    """Put back what the visitor had made on this page, unless their link brings its own."""
    names, same = _MADE.get(page, ((), None))
    before = view.left(page)
    then, now = (runs.records().get(key or "") for key in (before.get("run"), view.get("run")))
    fitting = same is None or getattr(then, same, None) == getattr(now, same, None)
    if fitting and not any(map(view.get, names)):
        view.put(**{name: before.get(name) for name in names})


def of_item(item: str | None) -> Changes:
    return {"item": item, "versus": None}


def of_user(user: str | None, item: str | None = None) -> Changes:
    """With no `item`, the user's own list gives one."""
    kept = WhatIf()
    with suppress(HeedError):
        old = from_json(view.get("whatif") or "{}")
        if user == view.get("user"):
            kept = old
        elif item is not None and item == view.get("item"):
            own = tuple(entry for entry in old.remove if len(entry) == 3)
            kept = WhatIf(texts=old.texts, remove_words=old.remove_words, mute_neighbors=old.mute_neighbors, remove=own)
    return {"user": user, "whatif": to_json(kept) if kept else None, **of_item(item)}


def of_run(key: str) -> Changes:
    """A list of runs to draw gains the new one."""
    records = runs.records()
    before = view.get("run") or ""
    drawn = view.get("runs")
    changes: Changes = {"run": key, "other": None, "chosen": None, **dict.fromkeys(_SLIDERS)}
    if before in records and records[before].fingerprint == records[key].fingerprint:
        return changes | {"runs": drawn and f"{drawn.rstrip('/')}/{key}"}
    return changes | dict.fromkeys(_OF_THE_DATA)


def show_item(item: str) -> None:
    view.put(**of_item(item))


def show_user(user: str | None, item: str | None = None) -> None:
    view.put(**of_user(user, item))


def show_run(key: str) -> None:
    view.put(**of_run(key))
