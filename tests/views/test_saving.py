from xml.etree import ElementTree

import pandas as pd
import pytest

import recsys_core as heed
from recsys_core.views.bars import columns_chart
from recsys_core.views.saving import picture

BARS = columns_chart(pd.DataFrame({"label": ["<b>&amp;", "bell\x07"], "effect": [1.5, -2]}), {}, {"effect": "Effect"})


def texts(svg):
    return {text.strip("\u200b") for text in ElementTree.fromstring(svg).itertext()}


def test_a_picture_holds_the_numbers_and_the_labels_as_typed():
    assert {"<b>&amp;", "bell\ufffd", "+1.500", "-2.000"} <= texts(picture(BARS))


@pytest.mark.parametrize("graph", [lambda plot: plot.neighbours("book-042"), lambda plot: plot.friends("reader-003")])
def test_a_graph_is_saved_though_its_lines_have_no_text(graph, tmp_path):
    chart = graph(heed.load_run("sample-trio").plot)
    chart.save(tmp_path / "graph.svg")
    assert set(chart.data["text"].dropna()) <= texts((tmp_path / "graph.svg").read_bytes())


@pytest.mark.parametrize(("form", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_each_format_is_what_it_says(form, start):
    assert picture(BARS, form).startswith(start)


def labelled(label):
    return columns_chart(pd.DataFrame({"label": [label], "effect": [1.0]}), {}, {"effect": "Effect"})


def width(svg):
    return float(ElementTree.fromstring(svg).get("width"))


NO_FONT = "\U00031350"  # a Chinese character too new for any font


@pytest.mark.parametrize("character", ["酸", NO_FONT])
def test_a_wide_character_gets_its_room_with_or_without_a_font(character):
    short, long = (picture(labelled(character * count)) for count in (10, 20))
    dashes = width(picture(labelled("—" * 20))) - width(picture(labelled("—" * 10)))  # a dash is 1 em
    assert width(long) - width(short) == pytest.approx(dashes, rel=0.06) and character * 20 in texts(long)


@pytest.mark.parametrize("form", ["png", "pdf"])
def test_a_letter_is_drawn_or_the_save_names_the_font_and_an_emoji_stops_nothing(form):
    assert picture(labelled("玻尿酸 🦄 🇫🇷"), form) != picture(labelled("保湿霜 🦄 🇫🇷"), form)
    with pytest.raises(heed.HeedError, match="Noto Sans CJK"):
        picture(labelled(NO_FONT), form)


def test_the_shaded_text_is_the_text_as_typed_with_a_box_for_each_word_read(tmp_path):
    run = heed.load_run("sample-shop")
    chart, words = run.plot.text("P001"), run.words("P001").dropna()
    assert "".join(chart.data["word"]) == "".join(run.data.texts[0].split())
    assert (
        chart.data.dropna()[["word", "attention"]].to_numpy().tolist()
        == words[["word", "attention"]].to_numpy().tolist()
    )
    for form in ("html", "svg", "pdf"):
        chart.properties(title="A title").save(tmp_path / f"figure.{form}")
    page = (tmp_path / "figure.html").read_text("utf-8")
    assert "玻尿酸" in page and "A title" in page and "<script" not in page
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
