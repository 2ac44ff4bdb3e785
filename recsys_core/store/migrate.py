"""What an earlier release stored, brought up to today's format on opening. The files stay as they are."""

import json
from pathlib import Path
from typing import Any

from recsys_core.errors import HeedError


def read_json(path: Path, known: int) -> dict[str, Any]:
    """`known` is today's format. A later one is refused."""
    stored = json.loads(path.read_bytes())
    if stored["format"] > known:
        cause = f"{path.parent.name} is in format {stored['format']}, from a newer Heed; this one reads up to {known}."
        raise HeedError(cause, "Upgrade Heed.")
    return stored


def run(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format"] < 2:
        _rename_last(stored)
    return stored


def dataset(stored: dict[str, Any]) -> dict[str, Any]:
    report = stored["report"] = dict(stored["report"])
    if "warnings" in report:  # format 1 has each as a sentence alone
        report.setdefault("notes", [{"cause": warning} for warning in report["warnings"]])
    if stored["format"] < 3:
        _rename_last(stored)
        _rename_last(report.get("options"))
        report["split_reason"] = str(report.get("split_reason", "")).replace("Split last,", "Split last-event,")
    return stored


def _rename_last(stored: Any) -> None:
    """The split `last` held out single events, as `last-event` does now."""
    if isinstance(stored, dict) and stored.get("split") == "last":
        stored["split"] = "last-event"
