"""Every row here is made up, in the publishers' layouts."""

import gzip
import json
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest
import requests

from recsys_core.errors import HeedError
from recsys_core.ingest import importing
from recsys_core.ingest.importing import import_data
from recsys_core.ingest.load import load_data
from tests.data.conftest import note, taken


def lines(*records, spell=json.dumps):
    return "".join(spell(record) + "\n" for record in records)


FILM = {"title": "Été (1990)", "text": "", "genres": "Action|Comedy"}
SOAP = {"title": "Soap & Co", "text": "Soap & Co. Mild. Pure.", "brand": "Sud", "categories": "Bath|Soap"}
PRODUCT = {"title": "Soap &amp; Co", "description": ["<b>Mild.</b>", "Pure."], "brand": "Sud"}
REVIEWS = lines(
    *({"reviewerID": "1", "asin": str(n), "overall": 4.0, "unixReviewTime": 900_000_000 + n} for n in (7, 8))
)
# Each layout says that user 1 took item 7 and then item 8; beside it is what is known of item 7.
LAYOUTS = {
    "movielens-100k": (
        {
            "u.data": "1\t8\t3\t900000008\n1\t7\t4\t900000007\n",
            "u.item": f"7|Été (1990)|01-Jan-1990||url|0|1|0|0|0|1{'|0' * 13}\n".encode("latin-1"),
        },
        FILM,
    ),
    "movielens-1m": (
        {
            "ratings.dat": "1::7::4::900000007\n1::8::3::900000008\n",
            "movies.dat": "7::Été (1990)::Action|Comedy\n".encode("latin-1"),
            "users.dat": "1::F::1::10::00000\n",
        },
        FILM,
    ),
    "movielens-latest": (
        {
            "ratings.csv": "userId,movieId,rating,timestamp\n1,7,4.0,900000007\n1,8,3.5,900000008\n",
            "movies.csv": "movieId,title,genres\n7,Été (1990),Action|Comedy\n8,Hiver,(no genres listed)\n",
            "tags.csv": "userId,movieId,tag,timestamp\n1,7,Sunny,900000000\n1,7,too late,900000009\n",
            "links.csv": "movieId,imdbId,tmdbId\n7,1,1\n",
            "README.txt": "About\n===\n\nFilms.\n\nUsage License\n===\n\nBe kind.\n\nCite\n===\n\nUs.",
        },
        FILM | {"text": "Été (1990), Action, Comedy, sunny"},
    ),
    "lastfm": (
        {
            "user_taggedartists.dat": "userID\tartistID\ttagID\tday\tmonth\tyear\r\n1\t8\t1\t1\t5\t2009\r\n"
            "1\t7\t1\t1\t4\t2009\r\n1\t7\t2\t1\t6\t2009\r\n1\t9\t1\t1\t1\t1956\r\n",
            "tags.dat": "tagID\ttagValue\r\n1\tfrançais\r\n2\tlate\r\n".encode("latin-1"),
            "artists.dat": 'id\tname\turl\tpictureURL\r\n7\t"Öd" Band\t\t\r\n',
            "user_friends.dat": "userID\tfriendID\r\n1\t1\r\n",
        },
        {"title": '"Öd" Band', "text": '"Öd" Band, français'},
    ),
    "citeulike": (
        {
            "users.dat": "0\n2 7 8\n",
            "citations.dat": "0\n" * 7 + "1 8\n",
            "raw-data.csv": '"doc.id","title","citeulike.id","raw.title","raw.abstract"\n'
            '8,"on x",55,"On É","It is."\n'.encode("latin-1"),
        },
        {"title": "On É", "text": "On É. It is."},
    ),
    "amazon-2014": (
        {
            "reviews_Beauty_5.json.gz": gzip.compress(REVIEWS.encode()),
            "meta_Beauty.json": lines(
                {
                    "asin": "7",
                    **PRODUCT,
                    "categories": [["Bath", "Soap"], ["Bath"]],
                    "related": {"also_bought": ["8", "9"]},
                },
                {"asin": "9", "title": "Never reviewed"},
                spell=repr,
            ),
        },
        SOAP,
    ),
    "amazon-2018": (
        {
            "Beauty_5.json": REVIEWS,
            "meta_Beauty.json": lines({"asin": "7", **PRODUCT, "category": ["Bath", "Soap"], "also_buy": ["8"]}),
        },
        SOAP,
    ),
    "amazon-2023": (
        {
            "Beauty.jsonl": lines(
                *(
                    {
                        "user_id": "1",
                        "asin": "v",
                        "parent_asin": str(n),
                        "rating": 4,
                        "timestamp": 16 * 10**11 + n,
                    }
                    for n in (8, 7)
                )
            ),
            "meta_Beauty.jsonl": lines(
                {"parent_asin": "7", **PRODUCT, "brand": None, "store": "Sud", "categories": ["Bath", "Soap"]}
            ),
        },
        SOAP,
    ),
    "recbole": (
        {
            "films.inter": "user_id:token\titem_id:token\ttimestamp:float\n1\t8\t900000008\n1\t7\t900000007\n",
            "films.item": "item_id:token\tmovie_title:token_seq\tgenres:token_seq\n7\tÉté (1990)\tAction Comedy\n",
            "films.net": "source_id:token\ttarget_id:token\n1\t1\n",
        },
        FILM,
    ),
}


@pytest.fixture
def published(write, tmp_path):
    def published(layout):
        for name, content in LAYOUTS[layout][0].items():
            write(content, f"{layout}/{name}")
        return tmp_path / layout

    return published


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_known_format_loads_directly_and_the_same_once_imported(published, tmp_path, pairs, layout):
    folder = published(layout)
    data = load_data(folder)
    assert pairs(data) == [("1", "7"), ("1", "8")]
    assert data.items.loc["7"].to_dict() == LAYOUTS[layout][1]
    assert data.links.tolist() == ([[0, 1]] if layout in ("citeulike", "amazon-2014", "amazon-2018") else [])

    imported = import_data(shutil.make_archive(str(folder), "zip", tmp_path, layout), tmp_path / "out")
    again = load_data(imported.folder)
    pd.testing.assert_frame_equal(again.events, data.events)
    pd.testing.assert_frame_equal(again.items, data.items)
    assert (imported.folder / "LICENCE.txt").read_text("utf-8").strip() == imported.licence != ""


def test_recbole_files_that_are_already_split_keep_their_split(write, tmp_path):
    for item, subset in enumerate(["train", "valid", "test"]):
        write(f"user_id:token\titem_id:token\na\t{item}\n", f"shop.{subset}.inter")
    data = load_data(tmp_path)
    assert (data.split, list(data.events["subset"])) == ("given", [0, 1, 2])


def test_movielens_names_the_encoding_that_it_assumes_and_its_users(published):
    data = load_data(published("movielens-1m"))
    assert note(data, "read as latin-1").file == "movies.dat" and data.user_attributes.loc["1", "gender"] == "F"
    assert load_data(published("movielens-1m"), encoding={"movies.dat": "cp1251"}).titles[0].startswith("Йtй")


def test_files_that_only_share_movielenss_names_get_no_credit_and_no_latin_1(write, tmp_path):
    write("1::0041::9::1365000000\n", "films/ratings.dat")
    write("0041::Fährmann (1998)::Drama\n", "films/movies.dat")
    assert list(load_data(tmp_path / "films").titles) == ["Fährmann (1998)"]
    assert import_data(tmp_path / "films", tmp_path / "out").licence == ""
    write("0041::Fährmann (1998)::Drama\n".encode("latin-1"), "films/movies.dat")
    with pytest.raises(HeedError, match=r"--encoding movies\.dat=NAME"):
        load_data(tmp_path / "films")
    assert list(load_data(tmp_path / "films", encoding="latin-1").titles) == ["Fährmann (1998)"]
    for name, text in {"ratings": "user,item\nu,1", "movies": "item\n1", "tags": "tag\nx", "links": "url\nx"}.items():
        write(text, f"own/{name}.csv")
    assert import_data(tmp_path / "own", tmp_path / "other").licence == ""


@pytest.mark.parametrize("separator", " ,;")
def test_recbole_files_are_read_like_any_other_text_table(write, separator):
    assert (
        taken(load_data(write("user_id:token item_id:token\nu a\nu b\n".replace(" ", separator), "own.inter")))
        == "ua ub"
    )


def test_what_recboles_converter_writes_is_read(write, tmp_path):
    write("user_id:token\titem_id:token\nu\t1\n", "a.inter")
    rows = [
        '1\t"The ""Big"" One"\t\'Hair Care\', \'Tools & Accessories\'',
        "2\tPlain Two\t'Bath', \"Men's\"",
        "3\t\t'Hair Care'",
    ]
    write("\n".join(["item_id:token\tmovie_name:token_seq\tcategories:token_seq", *rows]), "a.item")
    items = load_data(tmp_path).items
    assert list(items["title"]) == ['The "Big" One', "Plain Two", ""]
    assert list(items["categories"]) == ["Hair Care|Tools & Accessories", "Bath|Men's", "Hair Care"]


def test_amazons_csv_takes_the_metadata_beside_it_less_its_javascript(write, tmp_path):
    path = write(
        "user_id,parent_asin,rating,timestamp,history\nu,B1,5,1600000000000,\nu,B2,4,1600000001000,B1\n", "Toys.csv"
    )
    assert taken(load_data(path)) == "uB1 uB2"
    titles = {"B1": "Kite", "B2": "aPageStart = (new Date()).getTime();", "B3": "Never reviewed"}
    write(lines(*({"parent_asin": key, "title": title} for key, title in titles.items())), "meta_Toys.jsonl")
    data = load_data(tmp_path)
    assert (list(data.titles), data.texts) == (["Kite", "B2"], ["Kite", ""]) and note(
        data, "1 row of products with no review"
    )


def test_a_json_file_beside_a_table_is_not_taken_for_reviews(write, tmp_path):
    write("user,item\na,1\n", "orders.csv")
    write("{}", "datapackage.json")
    assert load_data(tmp_path).n_users == 1


def test_a_changed_or_partial_set_gets_a_message(published, write):
    (published("lastfm") / "tags.dat").unlink()
    with pytest.raises(HeedError, match=r"needs one file like tags\.dat"):
        load_data(write("", "lastfm/notes.md").parent)
    with pytest.raises(HeedError, match="line 3 is not an Amazon review"):
        load_data(write(REVIEWS + "{'asin': print(1)}\n", "reviews.json"))


def test_importing_overwrites_nothing_and_leaves_nothing_when_it_fails(published, write, tmp_path):
    kept = write("mine", "out/notes.txt")
    with pytest.raises(HeedError, match="overwrites nothing"):
        import_data(published("recbole"), kept.parent)
    assert list(kept.parent.iterdir()) == [kept]
    with pytest.raises(HeedError, match="is empty"):
        import_data(write(""), tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """Every download comes from the test's folder, through a server on this machine."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    addresses = {name: f"http://127.0.0.1:{server.server_port}/{name}.zip" for name in importing.DOWNLOADS}
    monkeypatch.setattr(importing, "DOWNLOADS", addresses)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    "name, layout, terms",
    [("movielens-small", "movielens-latest", "\n\nBe kind."), ("lastfm", "lastfm", "non-commercial use.")],
)
def test_a_public_set_is_downloaded_with_its_licence(publisher, published, tmp_path, name, layout, terms):
    shutil.make_archive(str(tmp_path / name), "zip", tmp_path, published(layout).name)
    imported = import_data(name, tmp_path / "out")
    assert imported.licence.endswith(terms)
    assert len(load_data(imported.folder).events) == 2


def test_a_failed_download_says_what_to_do(publisher, tmp_path):
    with pytest.raises(HeedError, match=r"could not download .*give its path"):
        import_data("lastfm", tmp_path / "out")


def test_a_lapsed_certificate_is_named_as_the_cause(monkeypatch, tmp_path):
    def fetch(*_):
        raise requests.exceptions.SSLError("certificate has expired")

    monkeypatch.setattr(importing.pooch, "HTTPDownloader", lambda: fetch)
    with pytest.raises(HeedError, match=r"certificate .* lapsed\. Download the zip in a browser, and give its path"):
        import_data("lastfm", tmp_path / "out")
