"""Choosing the held-out events that runs are judged on."""

from collections.abc import Iterable

from pages.components.shell import view
from pages.components.shell.text import quiet
from recsys_core.api.comparing import can_be_judged
from recsys_core.store.runs import StoredRun


def held_out_subset(needed: Iterable[StoredRun]) -> str:
    """Validation, unless the visitor asks for test: a figure that guided a choice is no longer a fair one."""
    if all(can_be_judged(run, "valid") for run in needed):
        return view.tabs("on", {"valid": "Validation", "test": "Test"})
    quiet("Adopted lists are judged on test alone.")
    return "test"
