"""A report in words. Each section opens with one sentence that must be true, and need no glossary."""

from typing import Any

import pandas as pd

from recsys_core.data.notes import counted
from recsys_core.explain.naming import listing
from recsys_core.insight.sections import Sections
from recsys_core.insight.segments import FEWEST_USERS, MOST_VALUES, SMALLEST_GAP
from recsys_core.models.base.contract import Model

TITLES = {
    "accuracy": "Accuracy",
    "exposure": "Exposure",
    "segments": "Weak segments",
    "drivers": "Drivers",
    "trust": "Trust",
    "checks": "Checks",
}
_GUIDES = {
    "exact": "exact by construction",
    "faithful": "reliable",
    "partly faithful": "partly reliable",
    "no better than random": "no better than chance",
    "too few pairs": "untested",
}
_NEXT_TO_NOTHING = 0.05  # of a list


def opening_sentences(report: Sections) -> dict[str, str]:
    """By section. One that has nothing to say is left out."""
    sentences = (say(report) for say in (_accuracy, _exposure, _weak_and_unchecked, _drivers, _trust, _checks))
    return {name: sentence for name, sentence in zip(TITLES, sentences, strict=True) if sentence}


def percent(share: float, fine: bool = False) -> str:
    """Never rounded to nothing or to all, unless it is."""
    for digits in range(fine or share < 0.0995, 4):
        if 0 < round(100 * share, digits) < 100 and (digits > 1 or share >= 0.00995):
            return f"{share:.{digits}%}"
    return f"{share:.0%}"


def _baseline(report: Sections) -> str:
    plain = {"popularity": "simply recommending the most popular items", "random": "recommending at random"}
    return plain.get(report.baseline.kind, f"the run “{report.baseline.name}”")


def _accuracy(report: Sections) -> str:
    recall = report.accuracy.recall
    ndcg = report.accuracy.ndcg
    verdicts = {"better": "clearly better than", "worse": "clearly worse than"}
    opening = verdicts.get(recall.verdict, "not clearly better or worse than")
    caveat = ""
    if ndcg.verdict != recall.verdict:
        weighed = f"it is clearly {ndcg.verdict}" if ndcg.verdict in verdicts else "the gap could be chance"
        caveat = f", though {weighed} if finds near the top of a list count for more"
    return (
        f"It is {opening} {_baseline(report)}: on average, a user's top {report.k} holds {percent(recall.value, True)} "
        f"of the items that they went on to take, against {percent(recall.baseline, True)}{caveat}.{_training(report)}"
    )


def _training(report: Sections) -> str:
    if (found := report.untrained) is None:
        return ""
    figures = f"from {found.ndcg:.3f} to {found.ndcg + found.gain:.3f}"
    if found.clear:
        return f" Training raised its validation NDCG@10 {figures}."
    return f" Beware that training added nothing: its validation NDCG@10 went {figures}, which is no clear gain."


def _exposure(report: Sections) -> str:
    found = report.exposure
    if not found.slots:
        return "Every list is empty."
    items = found.shown + found.never_shown
    single = found.head_items == 1
    head = "The most popular item gets" if single else f"The {found.head_items:,} most popular items get"
    nobody = f"none of the {found.users:,} users sampled" if found.sampled else "nobody"
    hidden = f"{found.never_shown:,} of the {items:,} items {'is' if found.never_shown == 1 else 'are'} recommended to"
    hidden = f"{hidden} {nobody}" if found.never_shown else "every item is recommended to someone"
    room = f" (the lists have room for only {found.slots:,})" if found.slots < items else ""
    return (
        f"{head} {percent(found.head_slots)} of all recommendations, against {percent(found.head_events)} of what "
        f"users took, and {hidden}{room}.{_neglected(found.groups)}"
    )


def neglected_groups(groups: pd.DataFrame) -> pd.DataFrame:
    return groups[groups["slots"] < groups["events"] / 2].head(3)


def _neglected(groups: pd.DataFrame) -> str:
    said = [
        f"{one.column} “{one.value}” ({percent(one.slots)} of recommendations, {percent(one.events)} of events)"
        for one in neglected_groups(groups).itertuples()
    ]
    return f" It shows far less than users took of {listing(said)}." if said else ""


def _unchecked(report: Sections) -> str:
    said = [
        f"{counted(len(values), 'value')} of {column}, {'such as ' if len(values) > 3 else ''}"
        + listing([f"“{value}”" for value in values[:3]])
        for column, values in (report.unchecked or {}).items()
        if values
    ]
    why = f"A value is checked if it has {FEWEST_USERS} users and is among the {MOST_VALUES} commonest of its column"
    return f" {why}, which leaves out {'; and '.join(said)}." if said else ""


def _weak_and_unchecked(report: Sections) -> str:
    return _segments(report) + _unchecked(report)


def _segments(report: Sections) -> str:
    table = report.segments
    k = report.k
    if table.empty:
        return f"Too few users could be judged ({report.accuracy.users:,}) to compare one group of them with another."
    weak = table[table["weak"]]
    if weak.empty:
        plain = f"None of the {counted(len(table), 'group')} checked is clearly served much worse than the rest"
        if (needed := _gap_needed(report)) >= 0.9:
            return f"{plain}, but there is too little data to tell: one could fail almost wholly, unnoticed."
        judges = counted(report.accuracy.users, "user")
        blind = f", but with {judges} to go by, a group could do {needed:.0%} worse unnoticed"
        return f"{plain}{blind}." if needed > 1.5 * SMALLEST_GAP else f"{plain}."
    worst = next(weak.itertuples())
    lag = "lags" if len(weak) == 2 else "lag"
    more = f"; {counted(len(weak) - 1, 'other group')} also {lag}" if len(weak) > 1 else ""
    verb = "serves" if worst.of == "users" else "finds"
    return f"It {verb} {worst.label} clearly worse than the rest: {shortfall(worst, k)}{more}."


def shortfall(segment: Any, k: int) -> str:
    own, others = percent(segment.recall, True), percent(segment.others, True)
    if segment.of == "users":
        return f"their top {k} holds {own} of what they went on to take, against {others} for other users"
    return (
        f"when a user went on to take one, it was in their top {k} {own} of the time, against {others} for other items"
    )


def _gap_needed(report: Sections) -> float:
    """For the median segment to be called weak, as a share of the others' recall."""
    return float((report.segments["margin"] / report.segments["others"]).fillna(1).median())


def _drivers(report: Sections) -> str:
    found = report.drivers
    share = report.exposure.popular
    if share == 1:
        return "It is wholly driven by popularity: each user gets the most popular items that they have not yet taken."
    popular = f"a plain list of the most popular items would make {percent(share)} of the same recommendations"
    if found is not None and found.kinds.empty and list(found.parts["name"]) != list(Model.parts):
        return f"It goes by {listing(list(found.parts['name']))} alone, and {popular}."
    if found is None or found.kinds.empty:
        return f"Heed cannot see why it recommends what it does, but {popular}."
    first, *others = found.kinds.itertuples()
    if first.replaced < _NEXT_TO_NOTHING:
        return f"Taking away {' or '.join(found.kinds['phrase'])} hardly changes its lists, and {popular}."
    rest = [f"{percent(one.replaced)} without {one.phrase}" for one in others]
    against = f", against {listing(rest)}" if rest else ""
    change = f"at least {percent(first.replaced)} of its recommendations would change"
    return f"Without {first.phrase}, {change}{against}; {popular}."


def _trust(report: Sections) -> str:
    if report.trust is None:
        return ""
    opening = "The model says how much attention it pays to each piece of evidence."
    if report.trust.empty:
        return f"{opening} It has not been checked whether that shows what really drives a recommendation."
    guides = [
        f"{guide} for {_in_passing(list(subjects))}"
        for verdict, guide in _GUIDES.items()
        if len(subjects := report.trust["subject"][report.trust["verdict"] == verdict])
    ]
    guide = f"As a guide to what really drives a recommendation, that is {'; '.join(guides)}."
    return f"{opening} {guide}{_worth(report.trust)}"


def _worth(trust: pd.DataFrame) -> str:
    judged = trust.dropna(subset="low")
    sides = {"ranks better": judged["low"] > 0, "ranks no better": judged["low"] <= 0}
    said = [f"{how} for {_in_passing(list(judged['subject'][rows]))}" for how, rows in sides.items() if rows.any()]
    return f" Against uniform weights, that attention {'; it '.join(said)}." if said else ""


def _in_passing(subjects: list[str]) -> str:
    return listing([subject.lower().replace(", in the", " in the") for subject in subjects])


def _checks(report: Sections) -> str:
    failed = list(report.checks["require"][~report.checks["passed"]])
    count = len(report.checks)
    if failed:
        return f"It fails {len(failed)} of {counted(count, 'requirement')}: {listing(failed)}."
    return "" if not count else "It meets the requirement." if count == 1 else f"It meets all {count} requirements."


def methods(report: Sections) -> dict[str, str]:
    """By section: how it was measured, and what to keep in mind."""
    accuracy = report.accuracy
    found = report.exposure
    k = report.k
    left_out = f" Another {accuracy.left_out:,} have no history, and are left out." if accuracy.left_out else ""
    sampled = (
        f"The run is large, so these figures are from the lists of a random sample of {found.users:,} users. All users "
        "together would be shown more items."
    )
    notes = {
        "accuracy": f"It is judged on the test events of {counted(accuracy.users, 'user')}, which the model never saw."
        f"{left_out} Each verdict compares the two systems user by user, and is clear if the 95% interval of the "
        "difference leaves out 0. Choose settings on validation, not by this report.",
        "exposure": (sampled if found.sampled else f"Every user's top {k} is counted: {found.slots:,} recommendations.")
        + " Popularity is the number of training events.",
        "segments": f"Heed compared {counted(len(report.segments), 'group')} of {FEWEST_USERS} or more users with the "
        f"rest. A group is weak if it does at least {SMALLEST_GAP:.0%} worse, and chance cannot explain the gap, "
        "allowing for the number of groups. Groups overlap, and one that is weak for the baseline too may simply be "
        "hard to predict.",
    }
    if report.drivers:
        how = ", sampled at random" if report.drivers.users < found.users else ""
        notes["drivers"] = (
            f"Heed ran the model again for {counted(report.drivers.users, 'user')}{how}. These are facts about the "
            "model, not about people. The measures overlap, so they do not add up."
        )
    if report.trust is not None:
        notes["trust"] = "No other section relies on attention: each is measured by running the model."
    return notes
