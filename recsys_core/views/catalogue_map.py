"""The map of the catalogue, as Plotly's plain JSON. Its points are drawn by WebGL, which pans over very many.

A point's `customdata` is what a click on it chooses. Plotly reads markup in every text, so each is escaped.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from html import escape
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import torch

from recsys_core.errors import HeedError
from recsys_core.explain.lists import top_items
from recsys_core.insight.projection import Region, Traits, neighbors_kept, project, regions_of
from recsys_core.insight.segments import labelled
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.models.base.evidence import ITEMS
from recsys_core.models.ops.devices import to_numpy
from recsys_core.rank.ranking import rank_users
from recsys_core.store import weights
from recsys_core.store.library import is_sample
from recsys_core.store.runs import StoredRun
from recsys_core.views.spec import ATTENTION, LOWERS, NEUTRAL, RAISES, SERIES, faded, shorten

Trace = dict[str, Any]
Classes = list[tuple[str, str, np.ndarray]]  # each with its name, its colour and a mask over the items
_PALETTE = [*(colour for colour in SERIES if colour != NEUTRAL), "#1f8ac0", "#e0771b"]
_RISING = [NEUTRAL, "#5f9fd6", "#14a394", "#c29a05", "#dc4446"]
_MARKS = {
    "Past items": {"symbol": "circle", "size": 9, "color": RAISES, "line": {"color": "white", "width": 1}},
    "Recommended": {"symbol": "star", "size": 15, "color": LOWERS, "line": {"color": "white", "width": 1}},
    "Chosen": {"symbol": "circle-open", "size": 24, "color": ATTENTION, "line": {"width": 3}},
}
REGION = "region"
EXPOSURE = "exposure"
TEXT = "text"
_COLUMN = "column:"  # before a column that has one of those names
_PLACES = ".map.safetensors"
_MOST_USERS = 1000
_LISTED = 10
_LINES_EACH = 2
_LINES_OF_CHOSEN = 12
_PROJECTING = Lock()


def _plain(text: str, most: int = 70) -> str:
    return escape(shorten(text, most), quote=False)


def _size(items: pd.DataFrame) -> float:
    return float(np.clip(400 / np.sqrt(len(items)), 2.5, 9))


def _points(items: pd.DataFrame, **look: Any) -> Trace:
    """`items` has `x`, `y` and `title`, by id."""
    places = {axis: items[axis].astype(float).round(2).tolist() for axis in "xy"}
    names = {"customdata": items.index.tolist(), "text": list(map(_plain, items["title"].tolist()))}
    return {"mode": "markers", "hoverinfo": "text", **places, **names, **look}


def _item_traces(items: pd.DataFrame, classes: Classes, keyed: bool, pale: bool) -> list[Trace]:
    """One for each class, since Plotly takes far longer over a colour for each point. If `keyed`, the legend has it."""
    look = {"type": "scattergl", "showlegend": keyed, "opacity": 0.3 if pale else 0.75}
    return [
        _points(items[members], name=_plain(name, 30), marker={"color": colour, "size": _size(items)}, **look)
        for name, colour, members in classes
        if members.any()
    ]


def _marked_traces(items: pd.DataFrame, marked: Mapping[str, Sequence[int]], attention: pd.DataFrame) -> list[Trace]:
    """`attention` has a row for each line: its `item`, the `past` item, and its `weight`."""
    lines = [
        {
            "type": "scattergl",  # anything else would lie under the points
            "mode": "lines",
            **{axis: items[axis].iloc[[one.item, one.past]].tolist() for axis in "xy"},
            "line": {"color": ATTENTION, "width": 0.7 + 9 * one.weight},
            "name": "Attention",
            "legendgroup": "attention",
            "showlegend": number == 0,
            "hoverinfo": "skip",
        }
        for number, one in enumerate(attention.itertuples())
    ]
    markers = _MARKS | {"Selected": {"symbol": "circle-open", "size": 1.6 * _size(items), "color": ATTENTION}}
    marks = [
        _points(items.iloc[list(numbers)], type="scattergl", name=name, marker=markers[name])
        for name, numbers in marked.items()
        if len(numbers)
    ]
    return lines + marks


def _map_layout(regions: Sequence[Region]) -> dict[str, Any]:
    label = {"showarrow": False, "captureevents": True, "bgcolor": faded("#ffffff", 0.8), "yshift": 13}
    label["font"] = {"color": "#1c2128", "size": 11}
    return {
        "xaxis": {"visible": False},
        "yaxis": {"visible": False, "scaleanchor": "x"},
        "annotations": [{"text": _plain(one.label, 34), "x": one.x, "y": one.y, **label} for one in regions],
        "legend": {"orientation": "h", "itemsizing": "constant", "y": 0, "yanchor": "top"},
        "showlegend": True,
        "margin": {"l": 0, "r": 0, "t": 30, "b": 0},
        "dragmode": "pan",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }


class CatalogueMap:
    """With `keep`, the items' places are stored in the run's folder, so that they are worked out once."""

    def __init__(self, run: StoredRun, scorer: Scorer[Any], keep: bool = True) -> None:
        codes = scorer.item_codes()
        if codes is None:
            raise HeedError(
                f"This {run.title} run learned no codes for its items, so there is nothing to place them by."
            )
        self._run = run
        self._scorer = scorer
        self._data = scorer.data
        with _PROJECTING:
            places = _stored_places(run, codes, keep and not is_sample(run))
        points = {"x": places[:, 0], "y": places[:, 1], "title": self._data.titles}
        self.items = pd.DataFrame(points, self._data.items.index)
        self._traits = Traits(self._data)
        self.regions = regions_of(places, self._traits)
        self.caveat = (
            "Items that lie together have similar codes. The axes, the gaps between clusters and their sizes mean "
            f"nothing. Of an item's ten nearest by code, {neighbors_kept(codes, places):.0%} are among its ten nearest "
            "here. A recommendation may lie far from its cause, as a score is more than likeness."
        )
        self._points = lru_cache(4)(self._points_as_json)

    @cached_property
    def colours(self) -> dict[str, str]:
        """What it can be coloured by, with the labels."""
        gated = {} if self._on_text is None else {TEXT: "Reliance on text"}
        own = {REGION: "Region", EXPOSURE: "Exposure", **gated}
        return own | {_COLUMN + name if name in own else name: f"Column: {name}" for name in self._data.attributes}

    def reading(self, colour: str) -> str:
        users = min(self._data.n_users, _MOST_USERS)
        readings = {
            REGION: "Each region is a patch of the map, labelled by what its items share most.",
            EXPOSURE: f"Exposure is the number of top tens that hold the item, among those of {users:,} users.",
            TEXT: "Reliance is how much of an item's code the gate takes from what describes it, not from its users.",
        }
        return readings.get(colour, "An item with several values has the colour of its first.")

    def figure(self, colour: str, user: str | None, item: str | None, area: np.ndarray | None = None) -> dict[str, Any]:
        """Plotly's `layout`, the `marks`, and under them the `points`, as JSON. `area` is a mask over the items."""
        if colour not in self.colours:
            raise HeedError(f"The map cannot be coloured by {colour!r}. Choose from: {', '.join(self.colours)}.")
        chosen = [] if item is None else [self._data.item_number(item)]
        marked = {"Selected": [] if area is None else np.flatnonzero(area).tolist()}
        attention = pd.DataFrame(columns=["item", "past", "weight"])
        if user is not None:
            number = self._data.user_number(user)
            marked["Past items"] = self._scorer.history.of(number).tolist()
            marked["Recommended"] = top_items(self._scorer, number, _LISTED).tolist()
            attention = self._attention(number, marked["Recommended"], chosen)
        return {
            "points": self._points(colour, user is not None),
            "marks": _marked_traces(self.items, marked | {"Chosen": chosen}, attention),
            "layout": _map_layout(self.regions),
        }

    def plotly(self, colour: str = REGION, user: str | None = None, item: str | None = None) -> Any:
        """A `plotly.graph_objects.Figure`, which says what it is of, and how to read it."""
        from plotly.graph_objects import Figure

        drawn = self.figure(colour, user, item)
        whose = "" if user is None else f", with user {self._data.user_names[self._data.user_number(user)]}"
        title = _plain(f"The catalogue of “{self._run.record.name}”{whose}", 150)
        note = f"{self.reading(colour)} {self.caveat}".replace(". ", ".<br>")
        heading = {"text": title, "subtitle": {"text": note}, "y": 0.97, "yanchor": "top"}
        figure = Figure(json.loads(drawn["points"]) + drawn["marks"], drawn["layout"])
        return figure.update_layout(title=heading, margin={"t": 140}, template="none", height=850)

    def page(self, colour: str, user: str | None, item: str | None) -> str:
        return self.plotly(colour, user, item).to_html(config={"displaylogo": False})

    def shared(self, members: np.ndarray, most: int) -> pd.DataFrame:
        """What these items have more often than the catalogue does, as a page shows it."""
        rows = [
            (f"{one.column}: {one.trait}" if one.column else f"“{one.trait}”", f"{one.here:.0%}", f"{one.overall:.1%}")
            for one in self._traits.shared_by(members, most).itertuples()
        ]
        return pd.DataFrame(rows, columns=["Word or value", "Here", "Overall"])

    def within(self, left: float, right: float, low: float, high: float) -> np.ndarray:
        return (self.items["x"].between(left, right) & self.items["y"].between(low, high)).to_numpy()

    def _points_as_json(self, colour: str, pale: bool) -> str:
        """Writing it would otherwise take most of each click's time."""
        return json.dumps(
            _item_traces(self.items, self._classes(colour), colour != REGION, pale), separators=(",", ":")
        )

    def _attention(self, user: int, listed: list[int], chosen: list[int]) -> pd.DataFrame:
        """The past items that each listed item attends to most. If one of the list is chosen, its own alone."""
        model = self._scorer.model
        rows = []
        kind = model.kind_shaped("user", ITEMS)
        items, most = (chosen, _LINES_OF_CHOSEN) if set(chosen) & set(listed) else (listed, _LINES_EACH)
        if kind and kind.attention and items:
            for item, evidence in zip(items, self._scorer.evidence_of_each(user, items, NO_EDIT), strict=True):
                found = evidence[model.kinds.index(kind)]
                leading = pd.Series(found.attention, found.ids).dropna().nlargest(most)
                rows += [(item, past, weight) for past, weight in leading.items()]
        return pd.DataFrame(rows, columns=["item", "past", "weight"])

    @cached_property
    def _on_text(self) -> torch.Tensor | None:
        return self._scorer.reliance_on_text()

    def _classes(self, colour: str) -> Classes:
        if colour == EXPOSURE:
            users = np.random.default_rng(0).permutation(self._data.n_users)[:_MOST_USERS]
            items, scores = rank_users(self._scorer, np.sort(users), _LISTED)
            lists = np.bincount(items[scores > -np.inf], minlength=self._data.n_items)
            names = ["In no list", "In 1 or 2", "In 3 to 9", "In 10 to 29", "In 30 or more"]
            return _rising(names, np.digitize(lists, [1, 3, 10, 30]))
        if colour == TEXT and self._on_text is not None:
            shares = to_numpy(self._on_text)
            fifths = np.digitize(shares, np.quantile(shares, [0.2, 0.4, 0.6, 0.8]))
            spans = pd.Series(shares).groupby(fifths).agg(lambda some: f"{some.min():.1%} to {some.max():.1%}")
            return _rising([spans.get(fifth, "") for fifth in range(len(_RISING))], fifths)
        if colour == REGION:
            named = [(region.label, region.members) for region in self.regions]
        else:
            column = labelled(self._data.attributes[colour.removeprefix(_COLUMN)])
            values = column.groupby(level=0).first().reindex(range(len(self.items)))
            named = [(value, values.eq(value).to_numpy()) for value in values.value_counts().index[: len(_PALETTE)]]
        others = ~np.any([np.zeros(len(self.items), bool), *(members for _, members in named)], axis=0)
        coloured = [(name, _PALETTE[at % len(_PALETTE)], members) for at, (name, members) in enumerate(named)]
        return [("Others", NEUTRAL, others), *coloured]


def _rising(names: list[str], levels: np.ndarray) -> Classes:
    return [(name, _RISING[level], levels == level) for level, name in enumerate(names)]


def _stored_places(run: StoredRun, codes: torch.Tensor, keep: bool) -> np.ndarray:
    path = run.folder / _PLACES
    about = {"weights": run.version, "items": len(codes)}
    with suppress(HeedError, KeyError):
        if weights.read_about(path) == about:
            return weights.read_tensors(path)["places"].numpy()
    places = project(codes, run.data.train.popularity)
    if keep:
        with suppress(HeedError):  # the folder may be read-only
            weights.write_tensors(path, {"places": torch.from_numpy(places)}, about)
    return places
