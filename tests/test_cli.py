import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from typer.main import get_command

from recsys_core import __version__
from recsys_core.cli import app, main
from recsys_core.models.registry import MODELS
from recsys_core.paths import APP_ROOT, SAMPLE_RUNS, SAMPLE_TABLES

TINY = "--set epochs=1 --set width=8"


@pytest.fixture
def heed(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        return (ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def answer(heed):
    def run(line):
        status, out, err = heed(f"{line} --json")
        assert status == 0, err
        return json.loads(out)

    return run


def test_it_says_its_version(heed):
    assert heed("--version") == (0, f"heed {__version__}\n", "")


def test_inspect_counts_what_the_files_hold(answer):
    events = pd.read_csv(SAMPLE_TABLES / "interactions.csv")
    found = answer("inspect sample")
    assert (found["users"], found["interactions"]) == (events["user_id"].nunique(), len(events))
    assert found["items"] == len(pd.read_csv(SAMPLE_TABLES / "items.csv"))
    assert (found["friendships"], found["item_links"]) == (len(pd.read_csv(SAMPLE_TABLES / "social.csv")), 0)
    assert pd.Timestamp(found["start"]) == pd.to_datetime(events["timestamp"], utc=True).min()
    assert pd.Timestamp(found["end"]) == pd.to_datetime(events["timestamp"], utc=True).max()
    assert (found["models"], found["warnings"]) == (list(MODELS), [])


def test_inspect_takes_the_data_options(answer, tmp_path):
    (tmp_path / "shop.csv").write_text("a,x,03/04/2021,5\na,y,04/04/2021,1\nb,x,05/04/2021,4\n")
    found = answer("inspect shop.csv --header who,item,time,rating --column user_id=who --day-first --min-rating 4")
    assert (found["interactions"], sum(found["events"].values())) == (3, 2)
    assert found["start"].startswith("2021-04-03")
    assert "no social table" in found["model_notes"]["arse"][0]


@pytest.fixture(scope="module")
def few_readers(tmp_path_factory):
    """The book club's tables, with the events of its first 100 readers."""
    folder = shutil.copytree(SAMPLE_TABLES, tmp_path_factory.mktemp("few") / "club")
    events = pd.read_csv(folder / "interactions.csv")
    first = sorted(set(events["user_id"]))[:100]
    events[events["user_id"].isin(first)].to_csv(folder / "interactions.csv", index=False)
    return folder.as_posix()


@pytest.mark.parametrize("model", MODELS)
def test_every_model_goes_from_training_to_an_explanation(heed, answer, few_readers, model):
    size = "" if MODELS[model].baseline else TINY
    status, out, err = heed(f"train {model} --data {few_readers} --out run {size}")
    assert status == 0 and "NDCG@10" in out and ("solution 1" if MODELS[model].baseline else "epoch 1") in err

    [judged] = answer("evaluate run")
    assert [judged[key] for key in ("model", "on", "protocol", "users")] == [model, "test", "full", 100]
    assert 0 < judged["metrics"]["ndcg@10"] < 1 and 0 < judged["metrics"]["recall@10"] < 1

    listed = answer("recommend run --user reader-017 -k 3")
    assert [list(row) for row in listed] == [["user_id", "item_id", "rank", "score", "title", "filler"]] * 3
    assert [row["rank"] for row in listed] == [1, 2, 3]

    receipt = answer(f"explain run --user reader-017 --item {listed[0]['item_id']}")
    assert (receipt["user_id"], receipt["rank"]) == ("reader-017", 1)
    assert receipt["score"] == pytest.approx(listed[0]["score"], abs=1e-4)
    assert sum(part["value"] for part in receipt["parts"]) == pytest.approx(receipt["score"], abs=1e-4)
    assert all({"kind", "id", "label", "attention", "share", "effect"} <= set(row) for row in receipt["evidence"])
    shares = [row["share"] for row in receipt["evidence"] if row["share"] is not None]
    assert (
        receipt["base"] is None
        if not shares
        else receipt["base"] + sum(shares) == pytest.approx(receipt["score"], abs=1e-4)
    )


def test_words_come_in_text_order_and_their_attention_sums_to_one(answer):
    words = answer("words sample-gate --item book-042")
    text = "\n".join(pd.read_csv(SAMPLE_TABLES / "items.csv", index_col="item_id").loc["book-042", ["title", "text"]])
    assert [word["position"] for word in words] == list(range(len(words)))
    assert [word["word"] for word in words] == [text[word["start"] : word["end"]] for word in words]
    assert sum(word["attention"] or 0 for word in words) == pytest.approx(1, abs=1e-5)
    assert any(word["attention"] is None for word in words)


def test_a_friend_has_attention_for_each_slice(answer):
    evidence = answer("explain sample-arse --user reader-003 --item book-042")["evidence"]
    by_slice = pd.DataFrame([row["attention_by_slice"] for row in evidence if row["kind"] == "friend"])
    assert by_slice.sum().tolist() == pytest.approx([1] * by_slice.shape[1], abs=1e-5)
    assert "yet to act" in by_slice.columns[-1]


def test_a_typed_history_is_read_and_never_recommended(answer):
    books = pd.read_csv(SAMPLE_TABLES / "items.csv", index_col="item_id")
    first, second = books.index[books["author"] == "Jane Austen"][:2]
    listed = answer(f"recommend sample-carca --history '{first}, {second}' -k 3")
    assert {row["user_id"] for row in listed} == {None}
    assert not {first, second} & {row["item_id"] for row in listed}
    assert "Jane Austen" in set(books.loc[[row["item_id"] for row in listed], "author"])


def test_a_counterfactual_holds_when_typed_back_as_a_what_if(answer):
    top = answer("recommend sample-carca --user reader-003")[0]["item_id"]
    found = answer(f"explain sample-carca --user reader-003 --item {top} --counterfactual")["counterfactual"]
    without = ",".join(row["id"] for row in found["evidence"])
    assert found["found"]
    assert top not in [
        row["item_id"] for row in answer(f"recommend sample-carca --user reader-003 --without {without}")
    ]


def test_the_audit_is_stored_with_the_run(answer, tmp_path):
    shutil.copytree(SAMPLE_RUNS / "carca", tmp_path / "run", ignore=shutil.ignore_patterns("audit.json"))
    found = answer("audit run --pairs 12")
    assert found["pairs"] == 12
    assert {"kendall_tau", "verdict"} <= set(found["kinds"]["history"])
    deletion = found["kinds"]["history"]["deletion"]
    assert max(deletion["attention"], deletion["effect"]) < deletion["random"]
    assert json.loads((tmp_path / "run" / "audit.json").read_text()) == found


def test_files_are_written_as_asked(heed, answer, tmp_path):
    assert heed("recommend sample-ease --all -k 2 --out lists.csv")[:2] == (0, "")
    lists = pd.read_csv(tmp_path / "lists.csv")
    alone = answer("recommend sample-ease --user reader-017 -k 2")
    assert len(lists) == 1200
    assert list(lists.loc[lists["user_id"] == "reader-017", "item_id"]) == [row["item_id"] for row in alone]

    judged = answer("evaluate sample-ease sample-gate --on valid --per-user users.parquet")
    means = pd.read_parquet(tmp_path / "users.parquet").groupby("run")["ndcg@10"].mean()
    assert means.to_dict() == pytest.approx({one["run"]: one["metrics"]["ndcg@10"] for one in judged})

    assert heed("explain sample-gate --user reader-017 --item book-042 --versus book-001 --html why.html")[0] == 0
    assert "Audit of this attention" in (tmp_path / "why.html").read_text()


def test_evaluate_pairs_each_run_with_the_first(heed):
    assert (
        "sample-ease against sample-popularity, user by user: better"
        in heed("evaluate sample-popularity sample-ease")[1]
    )


def test_the_sampled_protocol_says_so(heed):
    assert "SAMPLED" in heed("evaluate sample-ease --protocol sampled")[1]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("recommend sample-gate --user nobody", "no user 'nobody'"),
        ("recommend sample-gate", "--user"),
        ("recommend sample-gate --user reader-017 -k 0", "k must be"),
        ("recommend sample-gate --all --user reader-017", "--all"),
        ("recommend sample-gate --history nothing", "no item 'nothing'"),
        ("recommend sample-gate --user reader-017 --mute reader-001", "no friends"),
        ("recommend sample-carca --user reader-017 --date soon", "year first"),
        ("recommend sample-gate --all --out lists.txt", ".csv"),
        ("recommend nowhere --user reader-017", "not a run"),
        ("explain sample-arse --user reader-017 --item nothing", "no item 'nothing'"),
        ("words sample-arse --item book-001", "no words"),
        ("words sample-gate", "--item"),
        ("audit sample-popularity", "nothing to audit"),
        ("evaluate sample-gate --on train", "valid or test"),
        ("evaluate sample-gate -k 51", "from 1 to 50"),
        ("inspect nowhere", "nowhere"),
        ("inspect no-items.csv", "item_id"),
        ("train bert --data sample --out run", "Choose from: trio"),
        ("train gate --data sample --out run --set rho=0", "rho must be a number from 1 to 500"),
        ("train gate --data sample --out run --set rho=nan", "rho must be"),
        ("train gate --data sample --out run --set roh=5", "Did you mean rho?"),
        ("train gate --data sample --out run --set rho", "KEY=VALUE"),
        ("train carca --data sample --out run --set heads=3", "must divide"),
        ("train ease --data sample --out run --preset paper", "no preset"),
        ("train gate --data sample --out run --seed -1", "--seed"),
        ("train gate --data sample --out run --split sideways", "temporal"),
        ("train gate --data sample --out run --device cuda", "no cuda GPU"),
        ("train gate --data sample --out no-items.csv", "overwrites nothing"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2_and_writes_nothing(heed, tmp_path, line, named):
    if "cuda" in line and torch.cuda.is_available():
        pytest.skip("This machine has a GPU")
    (tmp_path / "no-items.csv").write_text("user_id,colour\na,red\n")
    status, out, err = heed(line)
    assert (status, out, err.count("Error:")) == (2, "", 1)
    assert named in err.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["no-items.csv"]


def test_a_run_is_never_overwritten(heed, tmp_path):
    assert heed("train popularity --data sample --out run")[0] == 0

    def contents():
        return {path: path.read_bytes() for path in (tmp_path / "run").rglob("[!.]*.*")}

    before = contents()
    for again, named in [("", "already holds a run"), ("--resume --seed 5", "another seed")]:
        status, _, err = heed(f"train popularity --data sample --out run {again}")
        assert status == 2 and named in err
    assert heed("train popularity --data sample --out run --resume")[0] == 0
    assert contents() == before


def test_titles_stay_text_in_a_terminal(heed, tmp_path):
    titles = ["[bold]a[/bold] :smile:", "\x1b[31mred", "plain", "other"]
    pd.DataFrame({"item_id": list("wxyz"), "title": titles}).to_csv(tmp_path / "items.csv", index=False)
    events = [(user, item) for user in "abc" for item in "wxyz"]
    pd.DataFrame(events, columns=["user_id", "item_id"]).to_csv(tmp_path / "interactions.csv", index=False)
    assert heed("train popularity --data . --out run")[0] == 0
    out = heed("recommend run --history z")[1]
    assert titles[0] in out and "\\u001b[31mred" in out and "\x1b" not in out


@pytest.mark.parametrize(("data", "encoding"), [("shop.csv", "lists.csv=cp1252"), ("run", "cp1252")])
def test_adopted_lists_obey_the_encoding_that_their_refusal_suggests(heed, answer, tmp_path, data, encoding):
    events = [(user, item) for user in ("Zoë", "Łucja") for item in "wxyz"]
    pd.DataFrame(events, columns=["user_id", "item_id"]).to_csv(tmp_path / "shop.csv", index=False)
    (tmp_path / "lists.csv").write_bytes("user_id,item_id,rank\nZoë,z,1\n".encode("cp1252"))
    assert heed("train popularity --data shop.csv --out run")[0] == 0
    assert "--encoding lists.csv=NAME" in heed(f"adopt lists.csv --data {data} --out theirs")[2]
    found = answer(f"adopt lists.csv --data {data} --out theirs --encoding {encoding}")
    assert (found["users"], found["unknown_users"], found["missing_users"]) == (1, 0, 1)


def test_the_manual_names_every_command_and_flag():
    reference, tuning = ((APP_ROOT / "docs" / name).read_text("utf-8") for name in ("commands.md", "tuning.md"))
    for name, command in get_command(app).commands.items():
        manual = reference + tuning * (name == "sweep")
        flags = [flag for option in command.params for flag in option.opts if flag.startswith("-")]
        assert f"| `{name}" in reference and [flag for flag in flags if not re.search(rf"{flag}\b", manual)] == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="There is no device that is always full")
def test_a_full_disk_under_stdout_gets_one_message():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "recsys_core.cli", "--version"]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (2, "Error: Cannot write the output: No space left on device.\n")
