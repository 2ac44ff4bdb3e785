"""Exports as shops, spreadsheets and research code really write them. Every row here is made up."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

from recsys_core.cli import main
from recsys_core.data.features import choose_features
from recsys_core.errors import HeedError
from recsys_core.ingest.load import load_data
from tests.data.conftest import note, taken


@pytest.fixture
def inspect(capsys):
    def inspect(path, flags=""):
        with pytest.raises(SystemExit):
            main(["inspect", str(path), *shlex.split(flags), "--json"])
        out, err = capsys.readouterr()
        return json.loads(out) if out else err

    return inspect


def log(header, cells):
    """Two users take two items each, with these cells in a third column."""
    return pd.DataFrame({"user": list("uuvv"), "item": list("abac"), header: cells.split(",")})


def test_an_unused_column_with_amounts_below_zero_is_offered_as_the_quantity():
    assert note(load_data(log("Antal", "2,1,4,-3")), "1 row below zero").offers == {"column": "quantity=Antal"}


@pytest.mark.parametrize("header, role", [("minutes", "weight"), ("My Rating", "rating")])
def test_an_unused_amount_or_rating_is_offered_its_role(header, role):
    assert note(load_data(log(header, "2,3,4,5")), "from 2 to 5").offers == {"column": f"{role}={header}"}


@pytest.mark.parametrize(
    "cells, rule, left",
    [
        ("a,B,c,d", "x = A, b", "ua ub"),
        ("1.0,0.0,1,2", "x=1", "ua va"),
        ("1,,3,2", "x>=2", "va vc"),
        ("1,,3,2", "x!=", "ua va vc"),
        ("1,,3,2", "X<2.5", "ua vc"),
        ("2021-01-05,2021-02-01,2020-12-31,2021-01-01", "x>=2021-01-01", "vc ua ub"),
    ],
)
def test_keep_compares_words_numbers_and_dates(cells, rule, left):
    assert taken(load_data(log("x", cells), keep=[rule])) == left


@pytest.mark.parametrize(
    "rule, message",
    [
        ("x", "--keep COLUMN=A,B.* in quotes"),
        ("y=1", "no column 'y'"),
        ("x=7", r"holds '1' \(3\), 'two' \(1\)"),
        ("x>0", "row 2, column 'x': 'two'"),
        ("x>few", "'few' is not a number"),
    ],
)
def test_a_wrong_test_gets_its_cause(rule, message):
    with pytest.raises(HeedError, match=message):
        load_data(log("x", "1,two,1,1"), keep=rule)


def test_keep_acts_before_repeats_merge_and_an_item_that_was_only_returned_goes(write, inspect):
    path = write("user,sku,Quantity,date\nu,a,-1,2021-01-01\nu,a,2,2021-01-02\nu,gone,-1,2021-01-03\n")
    kept = inspect(path, "--keep 'Quantity>0'")
    assert (kept["items"], kept["interactions"], kept["start"][:10]) == (1, 1, "2021-01-02")


@pytest.mark.parametrize(
    "header, form",
    [
        ("Date Added", "2021/03/{}"),
        ("t_dat", "2021-03-{}"),
        ("DT", "3/{}/2021"),
        ("wann", "16150000{}"),
        ("added", "Tue Mar {} 09:40:11 -0700 2021"),
    ],
)
def test_the_only_column_of_dates_is_the_time(header, form):
    data = load_data(log(header, ",".join(form.format(day) for day in (19, 18, 17, 16))))
    assert taken(data) == "vc va ub ua" and note(data, f"{header!r} is the only column of dates")


@pytest.mark.parametrize(
    "header, cells",
    [
        ("version", "1.2.10,1.2.11,1.3.10,1.2.10"),
        ("order_no", "1000000004,1000000003,1000000002,1000000001"),
        ("released", "2001-01-01,1999-01-01,2001-01-01,1980-01-01"),
    ],
)
def test_versions_order_numbers_and_release_dates_are_not_the_time(header, cells):
    assert not load_data(log(header, cells)).has_times


def test_a_spreadsheets_day_numbers_are_the_time_under_a_header_like_date_and_offered_under_any():
    assert taken(load_data(log("Datum", "45003,45002.5,45001,45000"))) == "vc va ub ua"
    assert note(load_data(log("Added", "45003,45002.5,45001,45000")), "dates").offers == {"column": "timestamp=Added"}


def test_several_columns_of_dates_are_each_named():
    data = load_data(log("Added", "2021-01-04,2021-01-03,2021-01-02,2021-01-01").assign(Read="2021-05-05"))
    assert not data.has_times
    assert [one.offers["column"] for one in data.report.notes if one.offers] == ["timestamp=Added", "timestamp=Read"]


def test_a_newest_first_file_gives_what_an_oldest_first_one_does():
    rows = pd.DataFrame({"user": "u", "item": list("abcdef"), "date": [f"2021-01-0{day}" for day in "112233"]})
    assert taken(load_data(rows[::-1])) == taken(load_data(rows)) == "ua ub uc ud ue uf"


def joined(**columns):
    """Four users take the same three items."""
    rows = pd.DataFrame([(user, item) for user in "tuvw" for item in "abc"], columns=["CustomerID", "StockCode"])
    return rows.assign(**{name: cells * (12 // len(cells)) for name, cells in columns.items()})


def test_titles_texts_and_attributes_are_taken_from_the_rows_of_a_joined_export():
    rows = joined(
        Name=[f"#{n}" for n in range(12)], Country=["UK"] * 11 + ["FR"], Price=[1, 2, 3], Colour=["red", "red", "blue"]
    )
    rows["Description"] = ["damaged", "", "Tin Cup"] + ["Oak Tray", "Wool Rug", "Tin Cup"] * 3
    data = load_data(rows)
    assert data.texts == list(data.titles) == ["Oak Tray", "Wool Rug", "Tin Cup"]
    assert data.attributes.to_dict("list") == {"Price": [1, 2, 3], "Colour": ["red", "red", "blue"]}
    assert data.report.files[0].unused == "'Name', 'Country'" and note(data, "1 item, such as 'a', had several")
    both = load_data(rows.assign(product_name=["A", "B", "C"] * 4))
    assert both.items.loc["a", ["title", "text"]].tolist() == ["A", "Oak Tray"]


def test_a_quantity_is_no_attribute_though_one_product_was_only_ever_returned():
    data = load_data(joined(Quantity=[1, 1, -1], product_type=["cup", "cup", "rug"]))
    assert list(data.attributes) == ["product_type"]


def test_a_reviews_own_title_is_not_its_items():
    assert list(load_data(joined(title=[f"Review {n}" for n in range(12)])).titles) == ["a", "b", "c"]


@pytest.mark.parametrize("place", ["events", "events beside a table", "table"])
def test_any_column_can_be_chosen_as_the_titles(place):
    names, items = ["Tisch", "Stuhl", "Bank"], pd.DataFrame({"sku": list("abc"), "price": 1})
    rows = joined() if place == "table" else joined(Bezeichnung=names)
    items = {"events": None, "table": items.assign(Bezeichnung=names)}.get(place, items)
    assert list(load_data(rows, items=items, columns={"items.title": "Bezeichnung"}).titles) == names


@pytest.mark.parametrize(
    "text, options",
    [
        ('user,item\nu,"[3, 1, 2]"\nv,[2]\n', {}),
        ("user,item\nu,\"['3', '1', '2']\"\nv,['2']\n", {}),
        ("user,item\nu,[3 1 2]\nv,[2]\nw,[]\n", {}),
        ("user\titems\nu\t3 1 2\nv\t2\n", {}),
        ("user,seen\nu,3;1;2\nv,2\n", {"columns": {"item_list": "seen"}}),
        ("u 3 1 2\nv 2\n", {"header": "user_id,item_list"}),
        ("9\tu\t3 1 2\n8\tv\t2\n", {"header": "impression,user_id,history"}),
    ],
)
def test_a_list_is_that_users_events_in_order(write, text, options):
    assert taken(load_data(write(text), **options)) == "u3 u1 u2 v2"


def test_lines_of_a_user_and_their_items_need_no_header_and_give_the_split(write, tmp_path):
    write("0 5 6 \n1 7 6 5\n2 5 6 7 8\n", "train.txt")
    write("0 7\n1 8\n", "test.txt")
    write("org_id remap_id\nabc 0\n", "user_list.txt")
    data = load_data(tmp_path)
    assert taken(data) == "05 06 17 16 15 25 26 27 28 07 18"
    assert (data.split, list(data.events["subset"][-3:])) == ("given", [1, 2, 2])


@pytest.mark.parametrize("header", [None, "user_id,item_id"])
def test_lines_of_one_length_may_be_lists_or_columns_so_the_message_offers_both(write, header):
    with pytest.raises(HeedError, match=r"(?i)name (all|every).*--header user_id,item_list"):
        load_data(write("0 5 6 7\n1 7 6 5\n"), header=header)


def test_a_sessions_lists_of_items_and_times_are_unrolled_together(tmp_path):
    sessions = {"session_id": ["s", "t"], "item_id": [["a b", "c"], ["d"]], "ts": [[10**9, 10**9 + 9], [10**9 + 5]]}
    pd.DataFrame(sessions).to_parquet(tmp_path / "sessions.parquet")
    assert taken(load_data(tmp_path)) == taken(load_data(pd.DataFrame(sessions))) == "sa b td sc"


def test_recboles_item_id_list_is_the_history_of_its_row(write, tmp_path):
    for subset, row in {"train": "a\t1 2\t3", "valid": "b\t2 3\t4", "test": "c\t3 4\t5"}.items():
        write(f"session_id:token\titem_id_list:token_seq\titem_id:token\n{row}\n", f"s.{subset}.inter")
    data = load_data(tmp_path)
    assert taken(data) == "a1 a2 a3 b2 b3 b4 c3 c4 c5" and list(data.events["subset"]) == [0, 0, 0, 0, 0, 1, 0, 0, 2]


def test_impressions_carry_their_label(write):
    path = write("user\titems\nu\tN1-0 N22-1\n")
    assert note(load_data(path), "'0' (1), '1' (1)") and taken(load_data(path, keep="label=1")) == "uN22"


def test_a_cell_that_may_be_one_id_stays_one_with_a_warning_if_it_looks_like_a_list(write):
    assert note(load_data(write("user,item\nu,N1 N2\nv,N2\n")), "look like lists").offers == {
        "column": "item_list=item"
    }
    titles = load_data(write('user,item\nu,Toy Story 2\nv,"Good, Bad"\nw,[REC]\n'))
    assert titles.n_items == 3 and not any(one.offers for one in titles.report.notes)


def catalogue(header, cells):
    items = pd.DataFrame({"item": range(len(cells)), header: cells})
    return load_data(pd.DataFrame({"user": ["u"], "item": [0]}), items=items).items


@pytest.mark.parametrize("header", ["genre", "Art"])
@pytest.mark.parametrize(
    "form",
    [
        "{}, {}",
        "{},{}",
        "{}; {}",
        "['{}', '{}']",
        "'{}', '{}'",
        '["{}","{}"]',
        "['{}' '{}']",
        "{}/{}",
        "{} / {}",
        "{}、{}",
        "{}，{}",
    ],
)
def test_labels_are_a_list_however_it_is_written(header, form):
    labels = [("Drama", "Sci Fi"), ("Action", "Drama"), ("Action", "Comedy"), ("Comedy", "Sci Fi")]
    items = catalogue(header, [form.format(*pair) for pair in labels])
    assert list(items[header]) == ["|".join(pair) for pair in labels] and len(choose_features(items[[header]])) == 4


@pytest.mark.parametrize(
    "header, cells",
    [
        ("author", ["Smith, John", "John, Elton", "Smith, Ann"]),
        ("by", ["Smith, John", "Smith, Ann", "Lee, John", "Lee, Ann"]),
        ("category", ["Home/Kitchen/Pans", "Home/Kitchen/Cups", "Home/Bath"]),
        ("since", ["1/2/2020", "2/1/2020", "2/2/2021", "1/1/2021"]),
        ("band", ["AC/DC", "Queen", "Blur"]),
        ("made", ["Lyon, France", "Paris, France", "Paris, Texas", "Rome"]),
    ],
)
def test_a_comma_in_a_name_or_a_slash_in_a_path_makes_no_list(header, cells):
    assert list(catalogue(header, cells)[header]) == cells


def test_tags_and_entities_are_no_words_and_other_brackets_stay():
    texts = {
        '<p class="x"><b>S</b>oft&nbsp;wool</p><ul><li>hand</li><li>wash</li></ul>': "Soft wool hand wash",
        "Men&#039;s &amp; Caf&eacute;<br/>hat<style>p {}</style><!-- x -->": "Men's & Café hat",
        "a < b and c > d, I <3 <Untitled>": "a < b and c > d, I <3 <Untitled>",
        "if a <b and c> d, R&D &copy &notes;": "if a <b and c> d, R&D &copy &notes;",
        "<p></p>": "",
        "&amp;quot;Twice&amp;quot;": '"Twice"',
        "var start = (new Date()).getTime();": "",
    }
    for role in ("title", "text"):
        assert list(catalogue(role, list(texts))[role]) == list(texts.values())


@pytest.mark.parametrize(
    "ids, words",
    [
        ("9.78E+12,9.78E+12,9.79E+12,7", "3 rows with ids in scientific notation, such as '9.78E+12'"),
        ("12340,12340.0,5,6", "'12340' beside '12340.0'"),
        ("0451,451,5,6", "'0451' beside '451'"),
        ("NULL,(not set),NULL,7", "'NULL', '(not set)' (3 of 4 rows) looks like a missing value"),
    ],
)
@pytest.mark.parametrize("column", ["user", "item"])
def test_damaged_ids_stay_as_typed_with_a_warning(ids, words, column):
    data = load_data(log(column, ids))
    assert set(getattr(data, f"{column}_ids")) == set(ids.split(",")) and note(data, words).column == column


def test_the_offered_test_drops_ids_that_stand_for_nobody():
    rows = log("user", "NULL,(not set),NULL,v")
    assert taken(load_data(rows, keep=note(load_data(rows), "missing value").offers["keep"])) == "vc"


def test_each_file_has_its_own_encoding(write, tmp_path, inspect):
    write("user,item\nZoë,a\n".encode("cp1252"), "my orders.csv")
    write("item,title\na,Crème\n", "stock.csv")
    assert '--encoding "my orders.csv=NAME"' in inspect(tmp_path)
    assert [file["encoding"] for file in inspect(tmp_path, "--encoding 'my orders.csv=cp1252'")["files"]] == [
        "cp1252",
        "utf-8",
    ]
    data = load_data(tmp_path, encoding={"my orders.csv": "cp1252"})
    assert (data.user_ids, list(data.titles)) == (["Zoë"], ["Crème"])
    with pytest.raises(HeedError, match=r"no file or sheet 'order\.csv'"):
        load_data(tmp_path, encoding={"order.csv": "cp1252"})


@pytest.mark.parametrize("name", ["trust.txt", "social"])
def test_a_side_table_with_no_header_is_given_one(write, tmp_path, inspect, name):
    write("1 10 2.5\n2 10 4\n", "ratings.txt")
    write("1 2 1\n2 1 1\n", "trust.txt")
    flags = "--header user_id,item_id,rating"
    assert "--header trust.txt=user_id,friend_id,strength" in inspect(tmp_path, flags)
    assert inspect(tmp_path, f"{flags} --header {name}=user_id,friend_id,strength")["friendships"] == 2


def test_a_header_that_is_given_shows_which_table_a_file_is(write, tmp_path):
    write("1\tU1\tN1 N2\n", "behaviors.tsv")
    write("N1\tsport\tA Win\n", "news.tsv")
    header = {"behaviors.tsv": "impression,user_id,history", "news.tsv": "item_id,category,title"}
    assert list(load_data(tmp_path, header=header).titles) == ["A Win", "N2"]


@pytest.mark.parametrize("separator", ";,\t")
def test_a_quote_after_a_backslash_is_a_quote(write, tmp_path, separator):
    write("user,item\nu,1\n")
    rows = [r'"item"|"title"', r'"1"|"The \"Red\" Sea"', r'"2"|"12\""', r'"3"|"C:\\"']
    write("\n".join(rows).replace("|", separator), "items.csv")
    assert list(load_data(tmp_path).titles) == ['The "Red" Sea', '12"', "C:\\"]


@pytest.mark.parametrize("name", ["u1.base", "shop.train.rating", "export"])
def test_a_text_table_is_read_whatever_its_suffix(write, tmp_path, name):
    path = write("1\t7\n2\t8\n", name)
    assert taken(load_data(path, header="user,item")) == taken(load_data(tmp_path, header="user,item")) == "17 28"


@pytest.mark.parametrize("method", ["to_excel", "to_parquet"])
def test_a_file_with_the_wrong_ending_is_read_as_what_it_is(write, method):
    getattr(log("x", "p,q,r,s"), method)(content := io.BytesIO(), index=False)
    assert taken(load_data(write(content.getvalue(), "orders.csv"))) == "ua ub va vc"


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.csv", "<!DOCTYPE html>", "a web page"),
        ("a.pdf", "%PDF-1.7", "a PDF"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "an old Office file"),
        ("a.png", b"\x89PNG\0", "not text"),
    ],
)
def test_a_file_that_is_no_table_is_named_for_what_it_is_and_blocks_no_other(write, tmp_path, name, content, cause):
    with pytest.raises(HeedError, match=f"does not read {name}: it is {cause}"):
        load_data(write(content, name))
    write("user,item\nu,a\n", "orders.csv")
    assert note(load_data(tmp_path), f"it is {cause}").file == name


@pytest.mark.parametrize("width, ending", [(79, "'Field 77', 'Field 78'."), (250, "'Field 199' and 50 more.")])
def test_every_header_is_listed_or_the_cut_is_marked(width, ending):
    with pytest.raises(HeedError) as refusal:
        load_data(pd.DataFrame({f"Field {number}": ["x"] for number in range(width)}))
    assert refusal.value.cause.endswith(ending)


def test_two_columns_with_one_header_can_each_be_chosen(write):
    assert taken(load_data(write("user,item,item\nu,a,b\n"), columns={"item_id": "item (2)"})) == "ub"


@pytest.mark.parametrize("kind", [pd.Series, np.array, pd.Index, tuple])
def test_a_series_an_array_or_an_index_is_as_good_as_a_list(write, kind):
    files = kind([str(write("u,a,desk,1\nu,b,desk,0\n", "1.csv")), str(write("v,a,phone,1\n", "2.csv"))])
    header, columns = kind(["user", "thing", "device", "seen"]), pd.Series({"item_id": "thing"})
    data = load_data(
        files, header=header, columns=columns, context=kind(["device", "seen"]), keep=kind(["seen=1", "thing=a"])
    )
    assert (taken(data), list(data.context["device"])) == ("ua va", ["desk", "phone"])
