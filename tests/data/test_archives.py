import gzip
import io
import stat
import zipfile
from dataclasses import replace

import pandas as pd
import psutil
import pyarrow as pa
import pytest
from pyarrow import parquet

from recsys_core.data import limits
from recsys_core.errors import HeedError
from recsys_core.ingest.load import load_data
from recsys_core.ingest.read.archives import unpack

TABLE = "user_id,item_id\na,1\nb,2\nc,three\n"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("inside", ["", "shop/", "exports/shop/", "shop\\"])
def test_a_zip_is_read_through_wrapping_folders_and_litter(write, inside):
    members = {f"{inside}interactions.csv": TABLE, f"{inside}items.csv": "item_id,title\n1,One\n"}
    data = load_data(write(zipped(members | {"__MACOSX/._interactions.csv": "\0", ".DS_Store": "\0"}), "shop.zip"))
    assert (data.name, list(data.titles)) == ("shop", ["One", "2", "three"])


def test_unpack_takes_an_open_file_and_overwrites_nothing(tmp_path):
    archive = zipped({"run/run.json": "{}"})
    assert (unpack(io.BytesIO(archive), tmp_path) / "run.json").read_text() == "{}"
    with pytest.raises(HeedError, match="cannot be unpacked"):
        unpack(io.BytesIO(archive), tmp_path)


@pytest.mark.parametrize("name", ["../out.csv", "a/../../out.csv", "..\\out.csv", "{}/out.csv", "C:out.csv", "link"])
def test_a_member_that_points_outside_is_refused_before_anything_is_written(tmp_path, name):
    member = zipfile.ZipInfo(name.format(tmp_path))
    member.external_attr = (stat.S_IFLNK if name == "link" else stat.S_IFREG) << 16
    with pytest.raises(HeedError, match="points outside the zip"):
        unpack(io.BytesIO(zipped({"interactions.csv": TABLE, member: "x"})), tmp_path / "target")
    assert not list(tmp_path.iterdir())


def test_a_cut_off_zip_gets_a_message(write):
    with pytest.raises(HeedError, match=r"shop\.zip cannot be unpacked"):
        load_data(write(zipped({"interactions.csv": TABLE})[:-30], "shop.zip"))


def saved(method):
    buffer = io.BytesIO()
    getattr(pd.read_csv(io.StringIO(TABLE)), method)(buffer, index=False)
    return buffer.getvalue()


FILES = {
    "a.csv": TABLE,
    "a.csv.gz": gzip.compress(TABLE.encode()),
    "a.zip": zipped({"interactions.csv": TABLE, "b": "", "c": ""}),
    "a.xlsx": saved("to_excel"),
    "a.parquet": saved("to_parquet"),
    "line.csv": "x" * 100,
}


@pytest.mark.parametrize(
    "limit, name",
    [
        *(("FILE_BYTES", name) for name in ("a.csv", "a.zip")),
        *(("UNPACKED_BYTES", name) for name in ("a.csv.gz", "a.zip", "a.xlsx", "a.parquet")),
        *(("ROWS", name) for name in ("a.csv", "a.xlsx", "a.parquet")),
        ("ZIP_MEMBERS", "a.zip"),
        ("COLUMNS", "a.csv"),
        ("TEXT", "a.csv"),
        ("LINE_BYTES", "line.csv"),
    ],
)
def test_a_file_past_a_limit_is_refused_with_the_limit(write, monkeypatch, limit, name):
    lowered = replace(getattr(limits, limit), most=1)
    monkeypatch.setattr(limits, limit, lowered)
    with pytest.raises(HeedError, match=f"{name}.* is past Heed's limit of 1 {lowered.unit}"):
        load_data(write(FILES[name], name))


@pytest.mark.parametrize("nested", [False, True])
def test_a_parquet_dictionary_is_measured_before_it_is_spelt_out(tmp_path, nested):
    ids = pa.DictionaryArray.from_arrays(pa.array([0] * 20_000, pa.int32()), ["x" * 900_000])
    ids = pa.ListArray.from_arrays([0, len(ids)], ids) if nested else ids
    parquet.write_table(pa.table({"item_id": ids}), tmp_path / "a.parquet", store_schema=False, write_statistics=False)
    with pytest.raises(HeedError, match="4,000,000,000 bytes unpacked"):
        load_data(tmp_path / "a.parquet")


def test_an_endless_line_is_refused_as_it_is_unpacked(write):
    with pytest.raises(HeedError, match="bytes in a line"):
        load_data(write(gzip.compress(b"x" * 10**7, 1) * 500, "a.csv.gz"))


def test_a_zip_of_endless_folders_is_refused_for_that(write):
    with pytest.raises(HeedError, match="50 folders, one inside another"):
        load_data(write(zipped({"a/" * 1500 + "interactions.csv": TABLE}), "shop.zip"))


def test_a_message_stays_short_however_long_an_id_is(write):
    with pytest.raises(HeedError) as refusal:
        load_data(write(TABLE)).user_number("x" * 10**7)
    assert len(str(refusal.value)) < 300


@pytest.mark.parametrize("row", ["a,1,2", 'a,"1'])
def test_a_refused_row_leaves_no_file_open(write, row):
    """Windows could not clear a temporary folder while the error, and so the reader's frames, were alive."""
    path = write(TABLE + row + "\n" + TABLE)
    with pytest.raises(HeedError, match="row 5") as refusal:
        load_data(path)
    assert refusal.value.row == 5 and str(path) not in [file.path for file in psutil.Process().open_files()]
