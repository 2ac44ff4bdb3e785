"""A chart as plain Vega-Lite, with its table kept apart, and the labels that go on its axes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from recsys_core.explain.past import NOTE


class Spec(NamedTuple):
    data: pd.DataFrame
    spec: dict[str, Any]  # Vega-Lite
    wide: bool = False  # on a phone, it scrolls sideways


def axis_labels(labels: Iterable[str], most: int = 30) -> list[str]:
    """Short labels that look as typed but all differ, since a chart merges rows whose labels are equal."""
    noted = (label.partition(NOTE) for label in labels)
    short = [shorten(name, most - len(note) // 2) + gap + shorten(note, most) for name, gap, note in noted]
    return [label + "\u200b" * (1 + short[:place].count(label)) for place, label in enumerate(short)]


def shorten(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"
