"""For each finding of a report, the rules that are worth a try."""

import re
from contextlib import suppress

from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import with_commas
from recsys_core.data.rules import Rules, passing
from recsys_core.errors import HeedError
from recsys_core.insight.findings import neglected_groups
from recsys_core.insight.report import Report

_LITTLE_VARIETY = 0.5


def remedies(report: Report, section: str, data: Dataset, rules: Rules) -> dict[str, Rules]:
    """What each would do, and the run's rules with it. No rule mends a weak group of users, or the model itself."""
    found = dict[str, dict[str, float]]()
    exposure = report.exposure
    less_popular = {"Show popular items less": {"popularity": min(rules.popularity + 0.5, 3)}}
    if section == "exposure":
        found |= less_popular if exposure.head_slots > exposure.head_events or exposure.never_shown else {}
        if exposure.variety is not None and exposure.variety < _LITTLE_VARIETY:
            found["Ask for more variety"] = {"variety": min(rules.variety + 0.3, 1)}
    elif section == "drivers" and exposure.popular > 0.5:
        found |= less_popular
    wanted = {name: rules.plus(change) for name, change in found.items()}
    for column, value in _short_of_places(report, section):
        with suppress(HeedError):  # a span of numbers is no value
            passing(data, test := f"{column}={with_commas([value])}", "at_least")
            wanted[f"Put {column} “{value}” in every list"] = rules.plus({"at_least": f"1:{test}"})
    weak_items = report.segments[report.segments["weak"] & (report.segments["of"] == "items")]
    if section == "segments" and not weak_items["by"].isin(report.by).all():
        wanted |= {name: rules.plus(change) for name, change in less_popular.items()}
    return wanted


def _short_of_places(report: Report, section: str) -> list[tuple[str, str]]:
    if section == "exposure":
        return [(one.column, one.value) for one in neglected_groups(report.exposure.groups).itertuples()]
    weak = report.segments[report.segments["weak"] & (section == "segments")]
    named = (re.fullmatch("items with (.+?) “(.*)”", label, re.DOTALL) for label in weak["label"])
    return [(found[1], found[2]) for found in named if found]
