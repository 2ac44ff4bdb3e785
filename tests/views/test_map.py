"""The map of the catalogue: its places, its regions and what is drawn over them."""

import re

import numpy as np
import pandas as pd
import pytest
import torch

import recsys_core as heed
from recsys_core.insight import projection
from recsys_core.insight.projection import Traits, regions_of
from recsys_core.views import catalogue_map
from tests.fixtures.tiny import finished
from tests.insight.planted import EACH, GENRES, HOSTILE, clubs

USER = "reader-003"
CLUSTERS = np.arange(GENRES * EACH) // EACH


@pytest.fixture(scope="module")
def trio():
    return heed.load_run("sample-trio")


def by_name(figure):
    return {trace.name: list(trace.customdata) for trace in figure.data if trace.customdata is not None}


@pytest.mark.parametrize(("laid_out", "few"), [(1000, 2000), (120, 2000), (1000, 10)], ids=["all", "some", "as many"])
def test_planted_clusters_become_the_regions_and_are_labelled_by_their_words(laid_out, few, monkeypatch):
    monkeypatch.setattr(projection, "MOST_LAID_OUT", laid_out)
    monkeypatch.setattr(projection, "_FEW", few)
    rng, words = np.random.default_rng(0), np.array(["ship", "ghost", "king", "garden", "planet", "murder"])
    codes = torch.tensor(np.eye(16)[CLUSTERS] + rng.normal(0, 0.1, (len(CLUSTERS), 16)))
    places = projection.project(codes, rng.random(len(codes)))
    regions = regions_of(places, Traits(clubs(users=12, text=[f"The 1999 {word}" for word in words[CLUSTERS]])))
    assert np.all(sum(region.members for region in regions) == 1)
    for region in regions:
        [cluster] = set(CLUSTERS[region.members])
        assert set(region.label.split(", ")) == {words[cluster], f"g{cluster}"}
    assert (
        projection.neighbors_kept(codes, places) > 0.3 > 0.1 > projection.neighbors_kept(codes, rng.permutation(places))
    )


def test_a_users_past_their_list_and_the_attention_between_the_two_are_drawn(trio):
    listed = list(trio.recommend(USER)["item_id"])
    figure, attention = trio.plot.map(user=USER, item=listed[1]), trio.explain(USER, listed[1]).evidence
    past = attention.query("kind == 'history'").set_index("id")["attention"]
    assert {trace.type for trace in figure.data} == {"scattergl"}
    assert by_name(figure)["Recommended"] == listed and set(by_name(figure)["Past items"]) == set(past.index)
    [marks] = figure.select_traces({"name": "Past items"})
    places, lines = np.column_stack([marks.x, marks.y]), list(figure.select_traces({"name": "Attention"}))
    ends = [marks.customdata[np.hypot(*(places - [line.x[1], line.y[1]]).T).argmin()] for line in lines]
    assert ends == list(past.nlargest(len(lines)).index) and lines[0].line.width > lines[-1].line.width


def test_the_colours_count_the_lists_and_follow_a_column_and_the_gate(trio):
    lists = trio.recommend_all(10)["item_id"].value_counts().reindex(trio.data.item_ids, fill_value=0)
    drawn = by_name(trio.plot.map("exposure"))
    assert set(drawn["In 3 to 9"]) == set(lists[lists.between(3, 9)].index) and sum(map(len, drawn.values())) == len(
        lists
    )
    genres = trio.data.items["genres"]
    assert all("mystery" in genres[item] for item in by_name(trio.plot.map("genres"))["mystery"])
    gate = heed.load_run("sample-gate")
    most = list(by_name(gate.plot.map("text")).items())
    bounds = [float(one) for name, _ in most for one in re.findall(r"[\d.]+", name)]
    assert len(most) == 5 and bounds == sorted(bounds) and bounds[0] < bounds[-1]
    with pytest.raises(heed.HeedError, match="Choose from: region, exposure, text"):
        trio.plot.map("nothing")


@pytest.mark.parametrize("model", ["trio", "gate", "arse", "carca"])
def test_the_places_are_worked_out_once_for_a_run_and_titles_stay_text(model, tmp_path, monkeypatch):
    data = clubs(users=30, title=[f"{HOSTILE} {item}" for item in CLUSTERS], shelf=[f"<b>{one}" for one in CLUSTERS])
    folder = finished(tmp_path / "<i>run", model, data, epochs=1)
    first = heed.load_run(folder).plot.map("shelf", user="u000")
    monkeypatch.setattr(catalogue_map, "project", lambda *_: pytest.fail("it was worked out again"))
    assert heed.load_run(folder).plot.map("shelf", user="u000") == first
    labels = [first.layout.title.text, *(one.text for one in first.layout.annotations), *by_name(first)]
    hovers = pd.Series([text for trace in first.data for text in trace.text or ()])
    assert "<" not in "".join([*labels, *hovers]) and hovers.str.startswith("&lt;img").all()
