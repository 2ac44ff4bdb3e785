"""Which file is which table, and that nothing is lost without a word."""

import re

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from recsys_core.cli import main
from recsys_core.errors import HeedError
from recsys_core.ingest.load import load_data
from tests.data.conftest import note, taken


def layout(data):
    return {file.name: file.table for file in data.report.files}


def test_files_with_one_header_are_one_table_and_a_fault_names_its_own_file(write, tmp_path):
    write("customer,sku\nu,b\n", "month 2.csv")
    write("SKU;Customer\nc;u\n;v\n", "month 10.csv")
    write("customer,sku\nu,a\n", "month 1.csv")
    write("sku,name\na,Jug\n", "stock.csv")
    write("customer,name\nu,Una\n", "people.csv")
    data = load_data(tmp_path)
    assert (taken(data), data.titles[0], data.user_names[0]) == ("ua ub uc", "Jug", "Una")
    assert str(note(data, "skipped")) == "month 10.csv: skipped 1 row with no user or no item (row 3)."


@pytest.mark.parametrize(
    "names, subsets",
    [
        (["train.csv", "valid.csv", "test.csv"], [0, 0, 1, 1, 2, 2]),
        (["shop_train.csv", "shop_dev.csv", "shopTest.csv"], [0, 0, 1, 1, 2, 2]),
        (["u1.base", "u1.test"], [0, 1, 2, 2]),
        (["interactions.csv", "test.csv"], [0, 1, 2, 2]),
    ],
)
@pytest.mark.parametrize("header", [None, "user,item"])
def test_the_names_of_parts_give_the_split(write, tmp_path, names, subsets, header):
    for number, name in enumerate(names):
        write(f"{'' if header else 'user,item'}\n1,{number}0\n1,{number}1\n", name)
    tables = dict.fromkeys(names, "interactions") if header and "interactions.csv" in names else None
    data = load_data(tmp_path, header=header, tables=tables)
    assert (data.split, list(data.events["subset"])) == ("given", subsets)


def test_a_whole_is_not_added_to_its_parts_nor_a_copy_to_its_original(write, tmp_path):
    for name in ("all.csv", "train.csv", "test.csv", "copies/orders.csv", "copies/orders.txt"):
        write("user,item\nu,a\n", name)
    assert not note(load_data(tmp_path), "Not read: all.csv").offers
    assert layout(load_data(tmp_path / "copies")) == {"orders.csv": "interactions", "orders.txt": ""}


def test_returns_are_not_joined_to_the_orders_whose_header_they_share(write, tmp_path):
    write("user,item\nu,a\n", "orders.csv")
    write("user,item\nu,b\n", "cancelled orders.csv")
    assert taken(data := load_data(tmp_path)) == "ua" and note(data, "Not read: cancelled orders.csv")


def test_two_tables_of_events_are_left_to_the_user(write, tmp_path):
    write("user,item,price\nu,a,1\n", "orders.csv")
    write("user,item\nu,b\n", "views.csv")
    with pytest.raises(HeedError, match=r"orders\.csv, views\.csv could each be the interactions.* --table"):
        load_data(tmp_path)
    assert taken(load_data(tmp_path, tables={"views.csv": "interactions"})) == "ub"
    assert taken(load_data(tmp_path, tables=dict.fromkeys(["orders.csv", "views.csv"], "interactions"))) == "ua ub"


def test_each_sheet_of_a_workbook_can_be_any_table(tmp_path):
    sheets = {"Products": {"sku": ["a"], "name": ["Jug"]}, "Old": {"sku": ["a"], "name": ["Ewer"], "kg": [1]}}
    sheets |= {month: {"customer": [month], "sku": ["a"]} for month in ("Apr", "May")}
    with pd.ExcelWriter(path := tmp_path / "shop.xlsx") as book:
        for title, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=title, index=False)
    data = load_data(path)
    assert (taken(data), list(data.titles)) == ("Apra Maya", ["Jug"]) and note(data, "Not read: shop.xlsx:Old")
    data = load_data(path, tables={"shop.xlsx:Old": "items", "shop.xlsx:May": ""})
    assert (taken(data), list(data.titles)) == ("Apra", ["Ewer"])


@pytest.mark.parametrize(
    "content", ["id,name\nx,Nobody\n", "login;password\nx;y\n", "id,name\nu,Zoë\n".encode("cp1252")]
)
def test_a_table_that_nobody_asked_for_cannot_stop_the_load(write, tmp_path, content):
    write("user,item\nu,a\n")
    path = write(content, "users.csv")
    data = load_data(tmp_path)
    assert layout(data)["users.csv"] == "" and note(data, "users.csv")
    with pytest.raises(HeedError, match=r"users\.csv"):
        load_data(tmp_path, users=path)


def test_a_log_of_prices_is_no_catalogue(write, tmp_path):
    write("user,item\nu,a\n")
    write("item,price\na,1\na,2\na,3\n", "prices.csv")
    assert note(load_data(tmp_path), "many rows for each 'item'").rows == 3
    assert list(load_data(tmp_path, tables={"prices.csv": "items"}).items["price"]) == [1]


def test_a_catalogue_is_found_by_an_id_that_heed_cannot_name(write, tmp_path):
    write("user_id,anime_id,rating\nu,1,7\n", "rating.csv")
    write("anime_id,name,rating\n1,A Name Long Enough To Make This The Larger File,8.1\n", "anime.csv")
    assert layout(load_data(tmp_path, columns={"item_id": "anime_id"})) == {
        "rating.csv": "interactions",
        "anime.csv": "items",
    }


def test_a_run_is_not_taken_for_tables(write):
    with pytest.raises(HeedError, match=r"first is a run.* Runs page"):
        load_data(write("{}", "first/run.json").parent)


@pytest.mark.parametrize("command", ["inspect", "train popularity --out {}/run --data"])
def test_the_commands_list_each_file_and_column(write, tmp_path, capsys, command):
    write("Order,customer,sku,kind,device\n" + "".join(f"#{n},u,i{n},buy,desk\n" for n in range(3)), "shop/orders.csv")
    write("sku,name,kg\ni0,Jug,2\n", "shop/stock.csv")
    write("%PDF", "shop/terms.pdf")
    with pytest.raises(SystemExit):
        main([*command.format(tmp_path).split(), str(tmp_path / "shop"), "--keep", "kind=buy", "--context", "device"])
    assert {
        "orders.csv: interactions (3 rows, utf-8). Columns: 'customer' as user_id, 'sku' as item_id, "
        "'kind' as filter, 'device' as context. Not used: 'Order'",
        "stock.csv: items (1 row, utf-8). Columns: 'sku' as item_id, 'name' as title, 'kg' as attribute",
        "terms.pdf: not read",
    } <= set("".join(capsys.readouterr()).splitlines())


def rows_of(*cells):
    return st.lists(st.tuples(*(st.sampled_from(cell.split(",")) for cell in cells)).map(",".join), max_size=8)


USERS, ITEMS = "u,v,w,x,", "a,b,c,d,"
EVENTS = rows_of(USERS, ITEMS, "2021-01-01,2021-01-02,", "1,3,5,", "-2,0,1,2,", "buy,buy,view")
# Each file starts with rows that pass every filter, so that something is always left.
CORE = [f"{user},{item},2021-01-03,5,99,buy" for user in "uv" for item in "ab"]
HEADER = "user,item,date,rating,amount,event"
OPTIONS = {"min_rating": 4, "dislike_below": 2, "core": 2, "keep": "event=buy", "columns": {"weight": "amount"}}


@settings(derandomize=True, database=None, deadline=None, max_examples=12, phases=[Phase.generate])
@given(
    parts=st.tuples(EVENTS, EVENTS),
    sides=st.tuples(
        rows_of(ITEMS, "Named"), rows_of(USERS, "Named"), rows_of(USERS, "u,v,w,z"), rows_of(ITEMS, "a,b,c,z")
    ),
    litter=st.sampled_from([([], []), (["Our export"], [HEADER, "Total,,,,9,"])]),
    options=st.fixed_dictionaries({}, optional={name: st.just(value) for name, value in OPTIONS.items()}),
)
def test_every_row_of_every_file_is_kept_merged_or_counted_in_a_warning(
    tmp_path_factory, parts, sides, litter, options
):
    files = {
        "jan.csv": [*litter[0], HEADER, *CORE, *parts[0], *litter[1]],
        "feb.csv": [HEADER, CORE[0], *parts[1]],
        "items.csv": ["item,title", "a,Named", *sides[0]],
        "users.csv": ["user,name", "u,Named", *sides[1]],
        "social.csv": ["user,friend", "u,v", *sides[2]],
        "item_links.csv": ["item,neighbor", "a,b", *sides[3]],
    }
    folder = tmp_path_factory.mktemp("rows")
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))
    data = load_data(folder, **options)
    described = (data.items["title"] == "Named").sum() + (data.user_names == "Named").sum()
    kept = len(data.events) + len(data.dislikes) + described + len(data.social) + len(data.links)
    # What the user reads must add up, so the counts are taken from the sentences.
    verbs = r"(?i)(?:skipped|dropped|merged|went|,|as users) \(?(\d+) (?:row|repeat|dislike|listed|friend|item link)"
    told = sum(int(count) for warning in data.report.warnings for count in re.findall(verbs, warning))
    recalled = sum(int(count) for count in re.findall(r"(\d+) of them stood in rows", " ".join(data.report.warnings)))
    assert kept + told - recalled == sum(len(lines) - 1 for lines in files.values())
    assert told == sum(one.rows for one in data.report.notes)
