import csv
import gzip
import io
import pickle

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys_core.errors import HeedError
from recsys_core.ingest.load import load_data
from recsys_core.ingest.sources import read_source

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=30)
CLEAN = 'user_id,item_id,note\nann,1,"a, b"\nbo,2,c\n'
CELLS = {"user_id": ["ann", "bo"], "item_id": ["1", "2"], "note": ["a, b", "c"]}
SAVED = {
    "clean": CLEAN,
    "semicolons": "user_id;item_id;note\nann;1;a, b\nbo;2;c\n",
    "tabs": "user_id\titem_id\tnote\nann\t1\ta, b\nbo\t2\tc\n",
    "colons": "user_id::item_id::note\nann::1::a, b\nbo::2::c\n",
    "bars": "user_id|item_id|note\nann|1|a, b\nbo|2|c\n",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "utf-16 with its mark": CLEAN.encode("utf-16"),
    "no last newline": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Orders, by user\nExported;today\n\n" + CLEAN,
    "padded title": "Orders,,\n,,\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "spaces": ' user_id , item_id , note \n ann , 1\xa0, "a, b" \n "bo" , 2 , c \n',
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "row numbers": ',user_id,item_id,note\n0,ann,1,"a, b"\n1,bo,2,c\n',
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "joined exports": CLEAN.replace("bo", "user_id,item_id,note\nbo"),
}


def read_table(path):
    return read_source(path).tables["interactions"]


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_clean_table(write, text):
    assert read_table(write(text)).cells.to_dict("list") == CELLS


def test_a_title_is_skipped_above_headers_in_any_language(write):
    assert read_table(write("Bestellungen\nKunde;Artikel\na;1\nb;2\n")).headers == ["Kunde", "Artikel"]


@pytest.mark.parametrize("corner", ["", "Zeile"])
def test_a_row_of_data_is_not_taken_for_the_header(write, corner):
    table = read_table(write(f"{corner},Kunde,Art,Stufe\n0,a,book,member\n1,b,song,visitor\n"))
    assert list(table.cells["Kunde"]) == ["a", "b"]


def test_gzip_parquet_and_xlsx_give_the_same_table(write, tmp_path):
    frame = pd.DataFrame(CELLS).astype({"item_id": int})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    for path in write(gzip.compress(CLEAN.encode()), "A.CSV.GZ"), tmp_path / "a.parquet", tmp_path / "a.xlsx":
        assert read_table(path).cells.to_dict("list") == CELLS


def test_ids_that_look_like_numbers_or_blanks_stay_as_typed(write, pairs):
    ids = ["007", "7", "7.0", "1e3", "NA", "null", "9007199254740993"]
    data = load_data(write("user_id,item_id\n" + "".join(f"{id},{id}\n" for id in ids)))
    assert pairs(data) == [(id, id) for id in ids]
    assert data.n_users == data.n_items == 7


@pytest.mark.parametrize("name, save", [("items.xlsx", "to_excel"), ("items.parquet", "to_parquet")])
@pytest.mark.parametrize("number", [12, 12.0])
def test_an_id_is_the_same_as_a_number_and_as_text(write, tmp_path, name, save, number):
    write("user_id,item_id\nann,12\n")
    getattr(pd.DataFrame({"item_id": [number], "title": ["Twelve"]}), save)(tmp_path / name, index=False)
    assert load_data(tmp_path).items["title"].to_dict() == {"12": "Twelve"}


def test_long_parquet_ids_stay_exact_beside_a_gap(tmp_path):
    users = pd.array([9007199254740993, None], dtype="Int64")
    pd.DataFrame({"user_id": users, "item_id": ["a", "b"]}).to_parquet(tmp_path / "a.parquet")
    assert list(load_data(tmp_path / "a.parquet").users) == ["9007199254740993"]


def test_a_workbook_is_read_from_the_sheet_that_holds_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Orders")
    sheet.append(["user", "item"])
    sheet.append(["ann", 1])
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").cells.to_numpy().tolist() == [["ann", "1"]]


@pytest.mark.parametrize("separator", [",", "\t", "::", " "])
def test_a_file_with_no_header_never_loses_its_first_row(write, pairs, separator):
    path = write("1,10,5,881250949\n2,20,3,881250950\n".replace(",", separator))
    for columns in None, {"user_id": "1", "item_id": "10"}:
        with pytest.raises(HeedError, match="--header user_id,item_id"):
            load_data(path, columns=columns)
    data = load_data(path, header=["user_id", "item_id", "rating", "timestamp"])
    assert pairs(data) == [("1", "10"), ("2", "20")]


def test_a_header_can_be_given_for_ids_that_resemble_one_and_for_a_dataframe(write, pairs):
    for source in write("user1,item1\n"), pd.DataFrame([["user1", "item1"]]):
        assert pairs(load_data(source, header=["user", "item"])) == [("user1", "item1")]


def test_a_byte_order_mark_is_no_part_of_a_first_row_of_data(write, pairs):
    assert pairs(load_data(write("\ufeffa,1\n"), header=["user", "item"])) == [("a", "1")]


def test_another_encoding_is_named_by_the_user(write):
    path = write("user_id,item_id\nann,Björk\n".encode("latin-1"), "tags.dat")
    with pytest.raises(HeedError, match=r"tags\.dat is not utf-8.*--encoding"):
        load_data(path)
    assert list(load_data(path, encoding="latin-1").items.index) == ["Björk"]


def test_quotes_in_an_unquoted_tsv_are_kept(write):
    table = read_table(write('item_id\ttitle\n1\t"Heroes" live\n2\t"Open\n3\t12" mix\n'))
    assert list(table.cells["title"]) == ['"Heroes" live', '"Open', '12" mix']


@pytest.mark.parametrize(
    "content, name, options, message",
    [
        ("", "a.csv", {}, "a.csv is empty"),
        ("\n\n", "a.csv", {}, "a.csv is empty"),
        ("user_id,item_id\n", "a.csv", {}, "a.csv has a header .* and no rows"),
        ('user_id,item_id\na,1\nb,"2\nc,3\n', "a.csv", {}, "a.csv, row 3: a quote is left open"),
        ("user_id,item_id\na,1\n\nb,2,3\n", "a.csv", {}, "a.csv, row 4: 3 cells, but 2 columns"),
        ("user_id,item_id,item_id\na,1,2\n", "a.csv", {}, "'item_id' and 'item_id .2.' could each be item_id"),
        (CLEAN, "a.csv", {"header": ["a", "b", "c"]}, "has a header already"),
        ("1,2\n", "a.csv", {"header": ["user", "item", "time"]}, "names 3 columns, but a.csv has 2"),
        (CLEAN, "a.csv", {"encoding": "klingon"}, "'klingon' is unknown. Give --encoding"),
        (CLEAN.encode("utf-16-le"), "a.csv", {}, "--encoding a.csv=utf-16"),
        (CLEAN, "a.xlsx", {}, "not a readable xlsx"),
        (CLEAN, "a.parquet", {}, "not a readable Parquet"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz", {}, "cannot be unpacked"),
        (pickle.dumps(CELLS), "a.pkl", {}, "does not read a.pkl"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(write, content, name, options, message):
    with pytest.raises(HeedError, match=message):
        load_data(write(content, name), **options)


def test_a_long_file_keeps_its_cells_of_several_lines_and_its_row_numbers(write):
    text = "user_id,item_id,note\n" + 'u,i,"a\nb"\n' * 40_000
    assert read_table(write(text)).cells["note"].value_counts().to_dict() == {"a\nb": 40_000}
    with pytest.raises(HeedError, match="row 40002: 4 cells"):
        read_table(write(text + "u,i,a,b\n"))


CELL = st.text(st.sampled_from("ab7.,;:|\t\n\"' é書"), max_size=6)


@SEEDED
@given(
    rows=st.lists(st.tuples(CELL.map("u{}".format), CELL, CELL), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    lead=st.sampled_from(["", "\ufeff", "Export\n\n"]),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, separator, ending, quoting, lead):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([("user_id", "item_id", "note"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes((lead + text.getvalue()).encode())
    assert read_table(path).cells.to_numpy().tolist() == [[cell.strip() for cell in row] for row in rows]


@SEEDED
@given(rows=st.lists(st.sampled_from(["a,NA", "", ",", " b , c", '"c",""', ",d"]), max_size=5))
def test_regular_and_irregular_files_agree_on_cells_and_row_numbers(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    text = "Export\n\nuser,item\nu,i\n" + "".join(row + "\n" for row in rows)
    tables = []
    for ending in "u,i\n", 'u,"i,j"\n':
        path.write_bytes((text + ending).encode())
        tables.append(read_table(path).cells.iloc[:-1].to_dict())
    assert tables[0] == tables[1]


PIECES = [*',,,;\t\n\n" a1-', "::", "4,5", "1e999", "2021-01-03", "3/4/21", "test", "\0"]


@SEEDED
@given(
    header=st.sampled_from(["", "user,item\n", "user,item,time\na,b,", "user;item;rating;split\na;b;"]),
    body=st.lists(st.sampled_from(PIECES), max_size=20).map("".join),
)
def test_any_text_loads_or_gets_a_message(tmp_path_factory, header, body):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_bytes((header + body).encode())
    try:
        assert len(load_data(path).events)
    except HeedError as error:
        assert "noise.csv" in str(error)
