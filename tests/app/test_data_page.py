import io
import json
import re
import shlex
import shutil
from urllib.parse import parse_qs, urlparse

import pandas as pd
import pytest
from playwright.sync_api import expect

import recsys_core as heed
from recsys_core.cli import main
from recsys_core.ingest import importing
from recsys_core.jobs import queue
from recsys_core.models.registry import MODELS
from recsys_core.paths import APP_ROOT
from recsys_core.store import library
from recsys_core.training.fitting import fit_run
from tests.app.driving import charts, errors, given, press, rerun, said, settle, visit
from tests.fixtures.postgres import PASSWORD
from tests.fixtures.tiny import zipped

HOSTILE = ["<b>", "<img src=x>", "![a](b)", "*x*", "$5 and $6", ":red[x]", "=1+1"]
# Twelve users take five of seven items each. A user's first is rated 3, and the rest 5.
ROWS = [(f"u{user}", f"i{(user + step) % 7}", step) for user in range(12) for step in range(5)]


def orders(header="user,item,rating,time", time="2021-01-2{}", separator=","):
    lines = [f"{user},{item},{5 if step else 3},{time.format(step + 1)}" for user, item, step in ROWS]
    return "\n".join([*filter(None, [header]), *lines]).replace(",", separator).encode()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HEED_HOME", str(tmp_path / "home"))


def uploaded(files, app=None):
    app = app or visit("data")
    app.file_uploader[0].set_value([(name, content, "text/csv") for name, content in files.items()])
    return rerun(app)


def control(app, label):
    kinds = (app.selectbox, app.text_input, app.number_input, app.radio, app.multiselect, app.button)
    return next((one for kind in kinds for one in kind if one.label.startswith(label)), None)


def choose(app, label, value):
    control(app, label).set_value(value)
    return rerun(app)


def sizes(app):
    return [metric.value for metric in app.metric[:3]]


def test_a_clean_file_needs_no_choice():
    app = uploaded({"orders.csv": orders() + b"\n,i1,5,2021-01-29"})
    assert sizes(app) == ["12", "7", "60"] and charts(app) == 2
    assert "skipped 1 row with no user or no item (row 62)" in said(app)
    assert [control(app, label) for label in ("Encoding", "Column names", "Order of dates")] == [None] * 3
    assert control(app, "Train all").label == f"Train all {len(MODELS)} models"


def test_an_open_or_incomplete_mapping_is_settled_with_the_pickers():
    app = uploaded({"orders.csv": orders("user,Ware,customer,time")})
    assert "it could be user or customer" in said(app) and "Choose the column for “Item”" in said(app)
    assert sizes(app) == []
    choose(app, "User", "user")
    assert sizes(choose(app, "Item", "Ware")) == ["12", "7", "60"]
    choose(app, "Item", "user")  # which takes it from the user, so the one other candidate is proposed
    assert control(app, "User").value == "customer" and sizes(app)[:2] == ["2", "12"]


def test_an_optional_role_can_be_left_out():
    app = choose(uploaded({"orders.csv": orders()}), "Time", "")
    assert charts(app) == 1 and "--column timestamp=" in app.code[-1].value


def test_header_encoding_and_date_order_are_each_offered_when_needed_and_make_the_same_command(tmp_path, capsys):
    content = orders(None, "0{}/12/2021").replace(b"u1,", "é,".encode("cp1252"))
    app = uploaded({"orders.csv": content})
    assert "not utf-8 text" in errors(app)[0] and "--" not in errors(app)[0]
    choose(app, "Encoding", "cp1252")
    choose(app, "Column names", "user_id, item_id, rating, timestamp")
    assert "day first or month first" in errors(app)[0]
    choose(app, "Order of dates", True)
    assert sizes(choose(app, "Minimum rating", 4)) == ["12", "7", "48"]
    choose(app, "Split", "random")
    choose(app, "Seed", 3)
    (tmp_path / "orders.csv").write_bytes(content)
    command = shlex.split(app.code[-1].value.splitlines()[0].replace("orders.csv", str(tmp_path / "orders.csv")))
    with pytest.raises(SystemExit):
        main([*command[1:], "--json"])
    inspected = json.loads(capsys.readouterr().out)
    assert (inspected["end"], inspected["split"]) == ("2021-12-05T00:00:00+00:00", "random")
    assert list(inspected["events"].values()) == list(app.dataframe[-1].value["events"])
    assert sum(inspected["events"].values()) == 48


def test_a_filter_that_empties_the_data_says_so_and_can_be_undone():
    app = choose(uploaded({"orders.csv": orders()}), "k-core", 6)
    assert "share 6 items. Lower “k-core”" in errors(app)[0] and control(app, "Train all") is None
    assert sizes(choose(app, "k-core", 5)) == ["12", "7", "60"]


def month(number):
    """Orders as Excel saves them, with a title on each row, and a product that was only ever returned."""
    rows = [(user, item, f"Crème {item}", 1 + step) for user, item, step in ROWS if step % 2 == number % 2]
    lines = [f"{user},{item},{title},{amount},2021-0{number}-1{amount}" for user, item, title, amount in rows]
    return "\n".join(["user,sku,Description,Quantity,Datum", *lines, f"u0,gone,Gone,-1,2021-0{number}-20"]).encode(
        "cp1252"
    )


def test_monthly_files_each_take_an_encoding_and_choices_last_as_long_as_their_files():
    files = {"terms.pdf": b"%PDF", "01.csv": month(1), "people.csv": "user,name\nu0,Łucja".encode()}
    app = choose(uploaded(files), "Encoding", "cp1252")
    assert "Crème i1" in app.dataframe[0].value.to_numpy() and "Łucja" in app.dataframe[1].value.to_numpy()
    assert "terms.pdf: it is a PDF" in said(app) and "1 pair returned" in said(app)
    choose(app, "Weight", "Quantity")
    choose(app, "Time", "")

    # Another page, and back: the uploader is empty, and every widget is forgotten.
    rerun(rerun(app.switch_page(str(APP_ROOT / "pages/runs.py"))).switch_page(str(APP_ROOT / "pages/data.py")))
    assert "02.csv is not utf-8" in errors(uploaded({"02.csv": month(2)}, app))[0]
    [picker for picker in app.selectbox if picker.label == "Encoding"][1].set_value("cp1252")
    assert sizes(rerun(app)) == ["12", "8", "60"] and control(app, "Time").value == ""
    assert "01.csv=cp1252 --encoding 02.csv=cp1252 --column weight=Quantity --column timestamp=" in app.code[-1].value

    for remove in [button for button in app.button if button.label == "Remove"]:
        remove.click()
    assert sizes(uploaded({"orders.csv": orders()}, app)) == ["12", "7", "60"]
    assert app.code[-1].value.splitlines()[0] == "heed inspect orders.csv"


def test_the_sheets_in_a_zip_can_each_be_any_table():
    with pd.ExcelWriter(book := io.BytesIO()) as sheets:
        pd.read_csv(io.BytesIO(orders())).to_excel(sheets, sheet_name="Orders", index=False)
        pd.DataFrame({"user": ["u0"], "item": ["i0"]}).to_excel(sheets, sheet_name="Wishes", index=False)
        pd.DataFrame({"code": ["i0"], "name": ["Jug"]}).to_excel(sheets, sheet_name="Range", index=False)
    app = uploaded({"shop.zip": zipped({"shop.xlsx": book.getvalue()})})
    assert "could each be the interactions table. Choose one with “Interactions”" in errors(app)[0]
    files = {picker.label: picker for picker in app.multiselect}
    files["Interactions"].set_value(["shop.xlsx:Orders"])
    files["Items"].set_value(["shop.xlsx:Range"])
    [picker for picker in rerun(app).selectbox if picker.label == "Item"][1].set_value("code")
    assert "Not read: shop.xlsx:Wishes" in said(rerun(app)) and "shop.xlsx:Range lacks 6 items" in said(app)


def test_low_ratings_are_dislikes_until_the_threshold_is_zero():
    app = uploaded({"orders.csv": orders().replace(b",3,", b",1,")})
    assert [metric.value for metric in app.metric[2:4]] == ["48", "12"] and "below 3, the middle" in said(app)
    assert not app.metric[2].delta  # they are not filtered out
    assert sizes(choose(app, "Dislike below", 0)) == ["12", "7", "60"]


def test_each_value_of_a_doubtful_column_is_shown_with_its_count_and_can_be_ticked():
    cells = [",*x*,2021-01-21", ",Shipped,", ",Done,", ",Done,", ",Done,"] * 12
    header, *lines = orders().decode().splitlines()
    lines = [f"{header},status,return_date", *(line + more for line, more in zip(lines, cells, strict=True))]
    app = uploaded({"orders.csv": "\n".join(lines).encode()})
    assert sizes(app) == ["12", "7", "60"] and re.search(r"Done\D+36 rows.*\(any value\)\D+12 rows", said(app), re.S)
    assert not any(box.value or "x" in box.label for box in app.checkbox) and control(app, "Use it as") is None

    def tick(*key):
        app.checkbox(f"url-tick-{key!r}").check()
        return [metric.value for metric in rerun(app).metric[2:4]]

    assert tick("return_date", None, "dislike") == ["48", "12"]
    assert tick("status", "Shipped", "keep") == ["36", "12"]
    assert '--keep "status!=Shipped" --dislike "return_date!="' in app.code[-1].value


def test_a_database_is_read_and_its_password_is_shown_nowhere(postgres):
    app = visit("data", **{"from": "database"})
    query = "SELECT u AS customer, (u + step) % 7 AS item FROM generate_series(1, 12) u, generate_series(1, 5) step"
    control(app, "Address").set_value(postgres)
    app.text_area[0].set_value(query)
    control(app, "Read").click()
    assert sizes(rerun(app)) == ["12", "7", "60"] and query in app.code[-1].value
    shown = said(app) + app.code[-1].value + str(app.query_params) + control(app, "Address").value
    assert not any(secret in shown for secret in PASSWORD.split("@"))
    assert "path" not in visit("data", **{"from": "path", "path": postgres}).query_params


def test_a_bad_date_names_the_control_that_leaves_it_out():
    app = uploaded({"orders.csv": orders() + b"\nu0,i6,5,soon"})
    assert "row 62, column 'time': 'soon'" in said(app) and "with “Time” set to “(none)”" in said(app)


def test_data_too_small_to_judge_is_shown_but_not_trained():
    app = uploaded({"orders.csv": b"user,item\na,x\nb,y"})
    assert sizes(app) == ["2", "2", "2"] and "Nothing can be trained yet" in said(app)
    assert control(app, "Train all") is None


def test_a_zip_and_a_path_are_read(tmp_path):
    assert sizes(uploaded({"shop.zip": zipped({"shop/interactions.csv": orders()})})) == ["12", "7", "60"]
    (tmp_path / "orders.csv").write_bytes(orders())
    assert sizes(visit("data", **{"from": "path", "path": str(tmp_path / "orders.csv")})) == ["12", "7", "60"]


def test_one_visitors_upload_never_shows_to_another():
    first = uploaded({"orders.csv": orders()})
    assert sizes(visit("data")) == []
    assert sizes(uploaded({"orders.csv": b"user,item\na,x\n"})) == ["1", "1", "1"]
    assert sizes(rerun(first)) == ["12", "7", "60"]


def test_a_public_set_shows_its_licence_before_it_is_fetched(tmp_path, monkeypatch):
    (tmp_path / "published").write_bytes(zipped({"interactions.csv": orders()}))
    fetched = []

    def fetch(url, to, _):
        fetched.append(url)
        shutil.copy(tmp_path / "published", to)

    monkeypatch.setattr(importing.pooch, "HTTPDownloader", lambda: fetch)
    app = visit("data", **{"from": "public", "public": "lastfm"})
    assert "non-commercial" in said(app) and fetched == []
    control(app, "Download from").click()
    assert sizes(rerun(app)) == ["12", "7", "60"] and fetched == [importing.DOWNLOADS["lastfm"]]


def test_one_button_queues_every_model_on_the_prepared_data_and_the_train_page_shows_them(monkeypatch):
    started = []
    monkeypatch.setattr(queue, "start", lambda folder, _: started.append(folder.name))
    app = choose(choose(uploaded({"orders.csv": orders()}), "Minimum rating", 4), "Context", ["rating"])
    control(app, "Train all").click()
    rerun(app)
    listed = library.list_runs().runs
    assert [listed[key].model_type.name for key in started] == list(MODELS)
    assert {(len(listed[key].data.events), *listed[key].data.context) for key in started} == {(48, "rating")}
    assert app.title[0].value == "Train" and all(listed[key].record.name in said(app) for key in started)
    monkeypatch.setattr(library, "is_active", lambda *_: False)
    for key in started:
        assert len(library.list_datasets()) == 1
        library.delete(key)
    assert not library.list_datasets()


def test_prepared_data_reaches_the_sliders_and_survives_a_reload():
    app = choose(choose(uploaded({"orders.csv": orders()}), "Minimum rating", 4), "Name of the data", "Shop")
    control(app, "Choose settings").click()
    key = rerun(app).query_params["prepared"]
    reloaded = visit("train", prepared=key)
    assert "12 users, 7 items, 48 events" in said(reloaded) and "Shop" in control(reloaded, "Data").options[0]
    assert not any("Shop" in option for option in control(visit("train"), "Data").options)
    later = visit("data")
    assert "Shop, prepared" in said(later)
    control(later, "Delete").click()
    assert "Shop" not in said(rerun(later)) and "no longer kept" in said(rerun(reloaded))
    assert "no longer kept" in said(visit("train", prepared="../runs"))


def test_users_text_never_reaches_markdown():
    app = uploaded({"*x*.csv": orders("*x*,![a](b),:red[x],time"), "items.csv": b"id,*x*\ni1,*x*"})
    choose(app, "User", "*x*")
    next(picker for picker in app.selectbox if picker.label == "Item").set_value("![a](b)")
    rerun(app)
    assert sizes(app) == ["12", "7", "60"]
    labelled = [one.label for kind in (app.selectbox, app.button, app.metric, app.expander) for one in kind]
    rendered = [one.value for kind in (app.markdown, app.caption, app.subheader) for one in kind]
    assert not [text for text in labelled + rendered if any(hostile in text for hostile in HOSTILE)]


@pytest.mark.browser
def test_from_a_semicolon_file_to_an_explanation_with_the_titles_as_typed(page, server, monkeypatch):
    requests = []
    page.on("request", lambda request: requests.append(urlparse(request.url).path))
    catalogue = "\n".join(["Nr;Name", *(f"i{number};{title}" for number, title in enumerate(HOSTILE))])
    files = {"Bestellungen.csv": orders("Kunde,Nr,Sterne,Date", separator=";"), "Katalog.csv": catalogue.encode()}
    page.goto("/data")
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/csv", "buffer": content} for name, content in files.items()]
    )
    expect(page.get_by_text("could each be the interactions")).to_be_visible()
    for label, choice, left in (("Interactions", "Bestellungen.csv", 2), ("User", "Kunde", 1), ("Item", "Nr", 0)):
        settle(page)
        page.get_by_role("combobox", name=re.compile(rf"{label}$")).first.click()
        page.get_by_role("option", name=choice, exact=True).click()
        if label == "Interactions":  # a list of several choices stays open
            page.keyboard.press("Escape")
        expect(page.get_by_text("Choose the column for")).to_have_count(left)
    expect(page.get_by_text("Katalog.csv: 7 rows")).to_be_visible()
    page.get_by_role("button", name="Choose settings").click()
    page.wait_for_url(re.compile(r"/train.*prepared="))
    [prepared] = parse_qs(urlparse(page.url).query)["prepared"]
    monkeypatch.setenv("HEED_HOME", str(server.home))
    heed.train("ease", library.find_dataset(prepared), library.own_runs() / "hostile", progress=False)

    page.goto("/recommendations?run=hostile&user=u0&item=i1&evidence=history")
    expect(page.get_by_role("group", name="Recommendations").locator(".title")).to_have_count(2)
    expect(page.locator(".heed-heading").first).to_have_text(HOSTILE[1])
    expect(page.locator(".vega-embed").last).to_contain_text(HOSTILE[3])
    settle(page)
    shown = page.get_by_test_id("stMain").inner_text() + " ".join(page.locator(".row .title").all_inner_texts())
    assert [title for title in HOSTILE if title not in shown] == []
    page.get_by_role("radio", name="Strongest").click()
    expect(page.get_by_role("cell", name=HOSTILE[3])).to_be_visible()
    assert not {"/x", "/b"} & set(requests) and page.locator("img[src=x], img[src=b]").count() == 0


def test_a_replaced_file_does_not_inherit_the_old_filters():
    app = choose(uploaded({"orders.csv": orders()}), "Minimum rating", 4)
    assert sizes(uploaded({"orders.csv": orders().replace(b",5,", b",3,")}, app)) == ["12", "7", "60"]


def test_choosing_the_catalogue_replaces_a_table_that_was_taken_for_it():
    files = {"orders.csv": orders(), "fichier.csv": b"item,title\nu0,Mme", "gamme.csv": b"id,nom\ni0,Pichet"}
    app = uploaded(files)
    assert control(app, "Items").value == ["fichier.csv"]
    control(app, "Items").select("gamme.csv")
    assert control(rerun(app), "Items").value == ["gamme.csv"] and sizes(app) == ["12", "7", "60"]


def test_a_french_table_of_customers_is_not_taken_for_the_items():
    sales, people = orders("id_client,item,rating,time"), b"id_client,nom,ville\nu0,Zoe,Lyon\nu1,Luc,Nice"
    assert control(uploaded({"commandes.csv": sales, "clients.csv": people}), "Items").value == []


def test_from_monthly_excel_files_with_returns_to_the_right_names_in_a_reason(started):
    app = uploaded({"01.csv": month(1), "02.csv": month(2), "customers.csv": "user,name\nu0,Łucja".encode()})
    for number in range(2):
        [picker for picker in app.selectbox if picker.label == "Encoding"][number].set_value("cp1252")
        rerun(app)
    assert app.metric[3].value == "1"  # the return
    press(visit("train", prepared=press(app, "Choose settings").query_params["prepared"], model="itemknn"), "Start tr")
    fit_run(started[0])
    app = visit("recommendations", run=started[0].name, user="u0")
    assert re.search(r"you took “Crème i\d”", said(app)) and "Gone" not in str(given(app, "list"))
    assert any("Łucja" in name for name in control(app, "User").options)
