"""Rows that are no events, such as another system's lists, go through the reader of events."""

import pandas as pd

from recsys_core.data.options import DataOptions
from recsys_core.ingest.adopted import read_rows


def pairs_of(rows):
    return " ".join(rows.table.cells[rows.user] + rows.table.cells[rows.item])


def test_a_folder_of_parts_with_no_header_is_one_table_that_can_be_filtered(write, tmp_path):
    write("u a 1 als\nu b 1 pop\n", "part-00000")
    write("v c 1 als\n", "part-00001")
    write("", "part-00002")
    write("", "_SUCCESS")
    rows = read_rows(tmp_path, DataOptions.of(header="user,item,rank,tag", keep="tag=als", columns={"score": "rank"}))
    assert (pairs_of(rows), rows.unrolled) == ("ua vc", False)


def test_the_only_other_column_is_a_list_and_the_events_headers_count_as_spellings():
    rows = read_rows(pd.DataFrame({"Kunde": ["u", "v"], "prediction": ["b a", "c"]}), like={"user_id": "Kunde"})
    assert (pairs_of(rows), rows.unrolled) == ("ub ua vc", True)


def test_a_sheet_with_a_column_for_each_place_is_left_to_the_caller():
    assert read_rows(pd.DataFrame({"user": ["u"], "first": ["a"], "second": ["b"]})).item is None
