"""What the pages are about: a run, a user, an item and a what-if. These rules say what a change of one keeps.

| A change of | Keeps | Ends |
|---|---|---|
| what-if | all else: an item that was chosen for the visitor is pinned, so a removal never swaps it | |
| item | all else | the item that it was set against |
| user | the item, if the page is about one, and the edits of items' texts and neighbours with it | the rest |
| run, on the same data | all else: a run applies as much of the what-if as it takes | the run that it was set against |
| run, on other data | nothing, since an id means something else there | |
"""

from contextlib import suppress

from pages.components.shell import runs, view
from recsys_core import HeedError
from recsys_core.explain.whatif import WhatIf, from_json, to_json

Changes = dict[str, str | None]


def of_item(item: str | None) -> Changes:
    return {"item": item, "versus": None}


def of_user(user: str | None, item: str | None = None) -> Changes:
    """With no `item`, the user's own list gives one."""
    kept = WhatIf()
    with suppress(HeedError):
        old = from_json(view.get("whatif") or "{}")
        of_items = tuple(entry for entry in old.remove if len(entry) == 3)
        edits = WhatIf(
            texts=old.texts, remove_words=old.remove_words, mute_neighbors=old.mute_neighbors, remove=of_items
        )
        kept = old if user == view.get("user") else edits if item is not None and item == view.get("item") else kept
    return {"user": user, "whatif": to_json(kept) if kept else None, **of_item(item)}


def of_run(key: str) -> Changes:
    """A list of runs to draw gains the new one."""
    records, before, drawn = runs.records(), view.get("run") or "", view.get("runs")
    changes: Changes = {"run": key, "other": None, "chosen": None, "like": None}
    if before in records and records[before].fingerprint == records[key].fingerprint:
        return changes | {"runs": drawn and f"{drawn.rstrip('/')}/{key}"}
    return changes | dict.fromkeys(("user", "item", "whatif", "versus", "runs", "drafts", "word", "off", "rules"))


def show_item(item: str) -> None:
    view.put(**of_item(item))


def show_user(user: str | None, item: str | None = None) -> None:
    view.put(**of_user(user, item))


def show_run(key: str) -> None:
    view.put(**of_run(key))
