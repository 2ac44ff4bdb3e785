import pytest

from recsys_core.errors import HeedError
from recsys_core.ingest.load import load_data
from recsys_core.ingest.parse.columns import propose_columns
from recsys_core.ingest.sources import read_source


@pytest.mark.parametrize(
    "user, item",
    [
        ("userId", "movieId"),
        ("User ID", "SKU"),
        (" USER_ID ", "item"),
        ("user", "Product-Id"),
        ("user_id:token", "item_id:token"),
    ],
)
def test_usual_spellings_are_mapped_and_the_mapping_is_shown(write, pairs, user, item):
    data = load_data(write(f"{item},{user}\n1,ann\n"))
    assert pairs(data) == [("ann", "1")]
    assert data.report.columns == {"interactions": {"user_id": user.strip(), "item_id": item}}


def test_two_candidates_are_both_named_and_a_choice_settles_it(write, pairs):
    path = write("user,customer_id,item\nann,c1,1\n")
    with pytest.raises(HeedError, match=r"'user' and 'customer_id' could each be user_id.*--column user_id="):
        load_data(path)
    assert pairs(load_data(path, columns={"user_id": "Customer ID"})) == [("c1", "1")]


def test_an_open_mapping_can_still_be_shown(write):
    source = read_source(write("user,customer,Artikel\nann,c1,1\n"))
    assert source.tables["interactions"].headers == ["user", "customer", "Artikel"]
    proposal = propose_columns(source.tables)["interactions"]
    assert (proposal["user_id"], proposal["item_id"]) == (["user", "customer"], [])


def test_side_tables_follow_the_chosen_id_and_take_choices_of_their_own(write, tmp_path):
    write("Kunde;Artikel\nann;1\n")
    write("Artikel;Bezeichnung;title\n1;Tisch;Dr\n", "items.csv")
    data = load_data(tmp_path, columns={"user_id": "Kunde", "item_id": "Artikel", "items.title": "Bezeichnung"})
    assert data.items.loc["1"].to_dict() == {"title": "Tisch", "text": "", "title (attribute)": "Dr"}


def test_a_vague_header_gives_way_to_a_plain_one(write, tmp_path):
    write("user,item\nann,1\n")
    write("id,item_id,name\n99,1,Table\n", "items.csv")
    assert load_data(tmp_path).report.columns["items"] == {"item_id": "item_id", "title": "name"}


def test_an_empty_choice_leaves_a_role_out(write):
    assert not load_data(write("user,item,time\nann,1,soon\n"), columns={"timestamp": ""}).has_times


@pytest.mark.parametrize(
    "columns, message",
    [
        ({}, r"no item_id column.*'user', 'thing'.*--column item_id=HEADER"),
        ({"item_id": "nothing"}, "no column 'nothing'. It has 'user', 'thing'"),
        ({"colour": "thing"}, "'colour' is not a role"),
        ({"item_id": "thing", "rating": "thing"}, "two roles"),
    ],
)
def test_a_wrong_mapping_gets_a_message(write, columns, message):
    with pytest.raises(HeedError, match=message):
        load_data(write("user,thing\nann,1\n"), columns=columns)
