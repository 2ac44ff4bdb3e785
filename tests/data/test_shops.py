"""Orders and their lines, JSON, Python's containers, and the files that Heed itself writes."""

import csv
import io
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse

from recsys_core import HeedError, load_data
from recsys_core.data.options import DEFAULTS
from recsys_core.ingest.adopted import read_rankings
from recsys_core.ingest.importing import import_data
from recsys_core.ingest.sources import read_source
from recsys_core.views.tables import as_csv, write_tables
from tests.data.conftest import frame, note, refused, taken


@pytest.mark.parametrize(
    "orders, lines, options",
    [
        ("order_id,user_id,order_date", "order_id,product_id", {}),
        ("InvoiceId,CustomerId,InvoiceDate", "InvoiceId,TrackId", {}),
        ("id,customer_id,created_at", "order_id,sku", {}),
        ("ticket_no,user,date", "ticket_no,item", {}),
        ("订单编号,用户ID,下单时间", "订单编号,商品编号", {}),
        ("Nr,Kunde,Datum", "Nr,Ware", {"columns": {"order_id": "Nr", "user_id": "Kunde", "item_id": "Ware"}}),
        ("Nr,user,date", "Nr,item", {"tables": {"orders.csv": "orders", "lines.csv": "interactions"}}),
    ],
)
def test_orders_are_joined_to_their_lines(write, tmp_path, orders, lines, options):
    write(f"{orders}\n1,u,2024-01-02\n2,v,2024-01-01\n3,w,2024-01-03\n", "orders.csv")
    write(f"{lines}\n1,a\n9,a\n2,c\n1,b\n", "lines.csv")
    write(f"{lines.split(',')[1]},name\na,Jug\n", "stock.csv")
    data = load_data(tmp_path, **options)
    assert (taken(data), data.titles[0], data.report.start[:10]) == ("vc ua ub", "Jug", "2024-01-01")
    assert note(data, "not in orders.csv (row 3)") and note(data, "1 row of orders with no lines")


def test_lines_come_in_the_order_of_their_orders_which_stay_whole_with_no_times(write, tmp_path):
    write("order_id,user_id\n7,u\n3,u\n5,u\n", "orders.csv")
    write("order_id,product_id\n3,c\n3,d\n7,a\n7,b\n", "order_products__prior.csv")
    write("order_id,product_id\n5,e\n5,f\n", "order_products__train.csv")
    data = load_data(tmp_path)
    assert (taken(data), list(data.events["subset"])) == ("ua ub uc ud ue uf", [0, 0, 1, 1, 2, 2])


def test_a_chosen_column_shows_which_file_holds_the_events_and_otherwise_heed_asks(write, tmp_path):
    write("customer_id,region\n" + "".join(f"{user},north\n" for user in "uvwxyz"), "clients.csv")
    write("customer_id,goods_cd\nu,a\n", "till.csv")
    data = load_data(tmp_path, columns={"item_id": "goods_cd"})
    assert (taken(data), list(data.user_attributes)) == ("ua", ["region"])
    with pytest.raises(HeedError, match=r"clients\.csv, till\.csv could each be.* --table"):
        load_data(tmp_path)


def test_chinese_headers_are_known_and_no_encoding_is_guessed(write):
    path = write("用户ID,商品编号,下单时间,评分\n甲,茶,2024-01-02,5\n".encode("gbk"))
    with pytest.raises(HeedError, match=r"interactions\.csv=NAME.*cp1252.*gb18030.*cp932"):
        load_data(path)
    data = load_data(path, encoding="gb18030")
    assert (taken(data), data.has_times, list(data.events["rating"])) == ("甲茶", True, [5])


def test_a_first_and_a_last_name_are_the_name_and_no_attributes():
    users = pd.DataFrame({"id": list("uv"), "First Name": ["Ada", ""], "last_name": ["L", "M"], "username": "x"})
    data = load_data(frame("u:a v:a"), users=users)
    assert (list(data.user_names), list(data.user_attributes)) == (["Ada L", "M"], ["username"])


def test_a_decimal_id_is_written_as_a_person_would(tmp_path):
    ids = pa.array([Decimal(12), Decimal(10**27 + 10), Decimal("0.50")], pa.decimal128(38, 10))
    parquet.write_table(pa.table({"user": ["u"] * 3, "item": ids}), tmp_path / "a.parquet")
    assert taken(load_data(tmp_path)) == f"u12 u{10**27 + 10} u0.5"


@pytest.mark.parametrize("separator", "\t|")
@pytest.mark.parametrize("second", ['v,b,12"', "v,b,plain"])
def test_stray_quotes_in_a_dump_swallow_no_rows(write, separator, second):
    path = write(f'user,item,note\nu,a,"Open\nu,c,x\n{second}\n"w","d",\n'.replace(",", separator))
    assert taken(load_data(path)) == "ua uc vb wd"


@pytest.mark.parametrize(
    "text, message",
    [
        ('user,item\nu,"Open\nu,c\nv,12"\n', "row 2.*a quote is left open"),
        ('"user,item"\n"u,a"\n', "Each line .* is in quotes"),
        ('"user;item",,\n"u;""a""",,\n', "Each line .* is in quotes"),
    ],
)
def test_quotes_round_several_cells_or_rows_are_named_as_the_cause(write, text, message):
    with pytest.raises(HeedError, match=message):
        load_data(write(text))


RECORDS = [{"user": "u", "item": 9007199254740993}, {"user": "u", "item": 2, "extra": None}, {"user": "v", "item": 2}]
PAIRS = [(record["user"], record["item"]) for record in RECORDS]
LISTS = {"u": [9007199254740993, 2], "v": [2]}
EXPECTED = "u9007199254740993 u2 v2"
JSON = {
    "array": json.dumps(RECORDS, indent=1),
    "lines": "\ufeff" + "\r\n".join(map(json.dumps, RECORDS)) + "\n\n",
    "wrapped": json.dumps({"count": 3, "results": RECORDS}),
    "nested": json.dumps([{"user": {"id": user}, "item": {"id": item}} for user, item in PAIRS]),
    "batch": "\n".join(json.dumps({"in": {"userId": u}, "out": {"recommendedItems": i}}) for u, i in LISTS.items()),
    "baskets": json.dumps([{"user": user, "lines": [{"sku": one} for one in items]} for user, items in LISTS.items()]),
    "lists": json.dumps(LISTS),
    "columns": pd.DataFrame(RECORDS).to_json(),
    "split": pd.DataFrame(RECORDS).to_json(orient="split"),
}


@pytest.mark.parametrize("text", JSON.values(), ids=JSON)
def test_json_is_read_in_its_usual_layouts(write, tmp_path, text):
    write(text, "export.out")
    write('{"item": 2, "title": "Two"}\n{"item": 3, "title": "Three"}', "catalogue.jsonl")
    assert (taken(data := load_data(tmp_path)), data.titles[0]) == (EXPECTED, "Two")


@pytest.mark.parametrize(
    "text, message", [('{"user": 1}\n{"user": ', "not readable JSON.*line 2"), ("[1]", "no records")]
)
def test_other_json_gets_its_cause(write, text, message):
    with pytest.raises(HeedError, match=message):
        load_data(write(text, "a.json"))


def test_lists_of_records_in_parquet_are_unrolled_with_their_fields(tmp_path):
    lists = [[{"item_id": 7, "rating": 0.9}, {"item_id": 3, "rating": 0.5}], []]
    parquet.write_table(pa.table({"user": ["u", "v"], "recs": lists}), tmp_path / "a.parquet")
    data = load_data(tmp_path, dislike_below=0)
    assert (taken(data), list(data.events["rating"])) == ("u7 u3", [0.9, 0.5])
    assert read_rankings(tmp_path, DEFAULTS, {}).rows.to_numpy().tolist() == [["u", "7"], ["u", "3"]]


CONTAINERS = {
    "dicts": RECORDS,
    "tuples": PAIRS,
    "iterator": iter(PAIRS),
    "array": np.array(PAIRS),
    "lists by user": LISTS,
    "series": pd.Series({user: np.array(items) for user, items in LISTS.items()}),
    "ratings by user": {user: dict.fromkeys(items, 5) for user, items in LISTS.items()},
    "columns": pd.DataFrame(RECORDS).to_dict("list"),
    "frames": [pd.DataFrame(RECORDS[:1]), pd.DataFrame(RECORDS[1:])],
    "arrow": pa.Table.from_pylist(RECORDS),
}


@pytest.mark.parametrize("given", CONTAINERS.values(), ids=CONTAINERS)
def test_pythons_containers_are_tables(given):
    assert taken(load_data(given)) == EXPECTED


def test_a_chosen_column_shows_that_a_dict_holds_columns():
    assert taken(load_data({"Wer": ["u"], "Was": ["a"]}, columns={"user_id": "Wer", "item_id": "Was"})) == "ua"


def test_a_sparse_matrix_is_users_by_items():
    assert taken(load_data(sparse.csr_array([[0, 1], [1, 0]]))) == "01 10"


@pytest.mark.parametrize(
    "given", [7, None, [], {}, [1, 2], {"u": 1}, b"a", {"a": pd.DataFrame()}, np.ones(3)], ids=repr
)
def test_any_other_object_is_told_what_heed_takes(given):
    with pytest.raises(HeedError, match=r"Give a path.*a DataFrame"):
        load_data(given)


HOSTILE = ["=1+1", "-5", "+1.5", "-x", "@a", "'=b", "''-5", "'plain", "-2+3"]


def cells_in(text):
    return {cell for row in csv.reader(io.StringIO(text)) for cell in row}


def test_nothing_in_a_csv_runs_a_number_stays_and_every_id_reads_back(write):
    text = as_csv(pd.DataFrame({"user": "u", "item": HOSTILE, "=h": [-1.5] * len(HOSTILE)}))
    assert {cell for cell in cells_in(text) if cell[0] in "=+-@"} == {"-5", "+1.5", "-1.5"}
    cells = read_source(write(text)).tables["interactions"].cells
    assert (list(cells), list(cells["item"])) == (["user", "item", "=h"], HOSTILE)


@pytest.mark.parametrize("dated", [True, False])
def test_an_export_reads_back_as_the_same_data_with_its_dislikes_and_weights(tmp_path, dated):
    rows = pd.DataFrame([(user, item) for item in HOSTILE for user in ("=u", "-7")], columns=["user", "item"])
    rows = rows.assign(rating=[5, 4, 1, 5, 5, 4] * 3, plays=np.arange(1, 19) / 3)
    rows = pd.concat([rows, frame("=u:-x:4:-99 =u:=1+1::-99 late:-5:1:1", "rating", "plays")])
    rows = rows.assign(time=pd.date_range("2024-01-01", periods=21, freq="36h")) if dated else rows
    sides = {
        "items": pd.DataFrame({"item": HOSTILE, "title": HOSTILE[::-1], "text": "=2", "@kind": "-a|b", "kg": -0.5}),
        "users": pd.DataFrame({"user": ["=u"], "name": ["@me"]}),
        "social": pd.DataFrame({"user": ["=u"], "friend": ["-7"]}),
    }
    data = load_data(rows, **sides, columns={"weight": "plays"})
    written = [(tmp_path / "out" / name).read_text("utf-8") for name in write_tables(data, tmp_path / "out")]
    assert {cell for cell in cells_in("".join(written)) if cell[:1] in ("=", "@")} == set()
    back = load_data(tmp_path / "out")
    assert len(data.dislikes) == 6 and refused(back) == refused(data) and back.digest == data.digest


def test_imported_tables_follow_the_same_rule(write, tmp_path):
    import_data(write("user,item\nu,=1+1\n"), tmp_path / "out")
    assert (
        "u,'=1+1" in (tmp_path / "out/interactions.csv").read_text() and taken(load_data(tmp_path / "out")) == "u=1+1"
    )
