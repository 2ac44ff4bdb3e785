from xml.etree import ElementTree

import pandas as pd
import pytest

from recsys_core.plots.bars import columns_chart
from recsys_core.plots.lines import lines_chart
from recsys_core.plots.saving import picture

BARS = columns_chart(pd.DataFrame({"label": ["<b>&amp;", "bell\x07"], "effect": [1.5, -2]}), {}, {"effect": "Effect"})


def texts(svg):
    return {text.strip("\u200b") for text in ElementTree.fromstring(svg).itertext()}


def test_a_picture_holds_the_numbers_and_the_labels_as_typed():
    assert {"<b>&amp;", "bell\ufffd", "+1.500", "-2.000"} <= texts(picture(BARS))


def test_an_altair_chart_is_saved_too():
    table = pd.DataFrame({"series": "One", "x": [1, 2], "y": [3, 4]})
    assert {"Across", "Up"} <= texts(picture(lines_chart(table, "x", "y", ("Across", "Up"), ["One"])))


@pytest.mark.parametrize(("form", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_each_format_is_what_it_says(form, start):
    assert picture(BARS, form).startswith(start)
