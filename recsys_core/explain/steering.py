"""What the rules did, as a receipt tells it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from recsys_core.data.notes import counted
from recsys_core.explain.naming import listing
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.rank.ranking import rank_of, read
from recsys_core.rank.steering import under


def rule_parts(scorer: Scorer[Any], items: list[int]) -> dict[str, np.ndarray]:
    """The parts that rules add to these items' scores."""
    offsets = scorer.steering.offsets if scorer.steering else {}
    return {f"rule: {name}": added[items] for name, added in offsets.items() if added[items].any()}


def by_rules(scorer: Scorer[Any], user: int, item: int, edit: Edit) -> str:
    """The rules that bar the item, or else those without which it would stand elsewhere. "" if none does either."""
    if (steering := scorer.steering) is None:
        return ""
    if barring := [name for name, barred in steering.bars.items() if barred[item]]:
        return f"No list shows “{scorer.data.titles[item]}”, by {_named(barring)}."
    reading = read(scorer, user, [edit])

    def place(ranker: Scorer[Any]) -> int:
        return int(rank_of(replace(reading, scorer=ranker), [item])[0, 0])

    before, after = place(scorer.unsteered), place(scorer)
    if before == after:
        return ""
    moving = [name for name in steering.names if place(under(scorer, steering.without(name))) != after]
    move = f"from {_ordinal(before)} to {_ordinal(after)}"
    return f"“{scorer.data.titles[item]}” went {move}, by {_named(moving or steering.names)}."


def giving_way(broken: Mapping[str, int]) -> list[str]:
    return [
        f"The rule “{name}” gave way in {counted(count, 'list')}, where it could not be met."
        for name, count in broken.items()
    ]


def _named(names: list[str]) -> str:
    return f"the rule{'s' * (len(names) > 1)} {listing([f'“{name}”' for name in names])}"


def _ordinal(place: int) -> str:
    ending = "th" if 10 < place % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place:,}{ending}"
