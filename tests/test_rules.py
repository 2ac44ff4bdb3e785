"""Rules on lists: what they hold, what receipts say of them, and the runs that keep them."""

import json
import shlex
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core import cli
from recsys_core.data.rules import NO_RULES
from recsys_core.explain import lists, receipts
from recsys_core.insight.costs import remedies
from recsys_core.models.registry import MODELS
from recsys_core.rank.steering import steered
from recsys_core.store import library, zips
from recsys_core.store.runs import StoredRun
from recsys_core.views.commands import run_command
from tests.app.driving import charts, errors, said, visit
from tests.insight.planted import clubs
from tests.synthetic import village
from tests.variants import village_scorer

ITEMS = village().items
GENRES = ITEMS["genre"].map(lambda cell: [one for one in cell.split("|") if one])


def heed_(line):
    with pytest.raises(SystemExit) as ended:
        cli.main(shlex.split(line))
    return ended.value.code


def some_rules(rng):
    drawn = {
        "exclude": list(rng.choice(ITEMS.index, 4)),
        "only": f"price>{rng.integers(8)}",
        "boost": f"genre={rng.choice(['saga', 'verse'])}:{rng.choice([0.5, 3])}",
        "popularity": rng.random(),
        "variety": rng.random(),
        "at_most": f"{rng.integers(4)}:genre",
        "at_least": f"{rng.integers(1, 4)}:genre=verse",
    }
    return NO_RULES.plus({name: rule for name, rule in drawn.items() if rng.random() < 0.6})


@pytest.mark.parametrize("model", MODELS)
def test_no_list_breaks_a_rule_unsaid_and_every_receipt_adds_up(model):
    rng = np.random.default_rng(list(MODELS).index(model))
    for _ in range(8):
        rules, user, k = some_rules(rng), int(rng.integers(12)), int(rng.choice([3, 10, 14]))
        scorer = steered(village_scorer(model), rules)
        table = lists.recommend(scorer, user, k)
        listed, said_of_it = list(table["item_id"]), " ".join(table.attrs["gave_way"])
        allowed = ITEMS.drop([*ITEMS.index[scorer.history.seen_by(user)], *rules.exclude])
        allowed = allowed.query(rules.only[0]).index if rules.only else allowed.index
        assert set(listed) <= set(allowed) and len(set(listed)) == len(listed) == min(k, len(allowed))
        counts, spare = Counter(GENRES[listed].sum() or []), allowed.difference(listed)
        for most in (int(rule[0]) for rule in rules.at_most):
            broken = max(counts.values(), default=0) > most
            assert broken == ("at most" in said_of_it)
            assert not broken or all(any(counts[one] >= most for one in GENRES[item]) for item in spare)
        for fewest in (int(rule[0]) for rule in rules.at_least):
            assert (counts["verse"] < fewest) == ("at least" in said_of_it)
            capped = any(int(rule[0]) < fewest for rule in rules.at_most)
            assert counts["verse"] >= fewest or capped or "verse" not in (GENRES[spare].sum() or [])
        row = table.iloc[rng.integers(len(table))]
        receipt = receipts.explain(scorer, user, village().item_number(row["item_id"]))
        assert receipt.parts["value"].sum() == pytest.approx(receipt.score) == pytest.approx(row["score"], abs=1e-4)
        assert receipt.rank == row["rank"] or k < 10
        if receipt.base is not None:
            assert receipt.base + receipt.evidence["share"].sum() == pytest.approx(receipt.score, abs=1e-4)


@pytest.fixture(scope="module")
def plain():
    return heed.load_run("sample-ease")


@pytest.fixture(scope="module")
def shop(plain, tmp_path_factory):
    """It hides a user's first item, shows popular ones less, and holds one book of an author."""
    first = plain.recommend("reader-003")["item_id"][0]
    return plain.steer(tmp_path_factory.mktemp("steered") / "shop", exclude=first, popularity=1, at_most="1:author")


@pytest.mark.parametrize("model", ["ease", "trio"])
def test_a_boost_of_2_about_halves_a_place_whatever_the_models_scale(model):
    run = heed.load_run(f"sample-{model}")
    ratios = []
    for user in run.data.user_ids[:20]:
        item = run.recommend(user, 20)["item_id"].iloc[-1]
        ratios.append(list(run.recommend(user, 20, boost=f"item_id={item}:2")["item_id"]).index(item) + 1)
    assert 7 <= np.median(ratios) <= 14


def test_each_slider_moves_its_own_measure_and_the_page_agrees_with_the_saved_run(plain, shop):
    costs = plain.costs
    assert costs.curve(NO_RULES, "popularity")["head"][:-1].is_monotonic_decreasing
    assert costs.curve(NO_RULES, "variety")["variety"][:-1].diff().dropna().gt(0).all()
    table = costs.table(shop.stored.record.rules).set_index("measure")
    for column, run in (("before", plain), ("after", shop)):
        figures = run.evaluate("valid").metrics
        assert table[column].iloc[0] == pytest.approx(figures["ndcg@10"])
        assert table[column]["Items shown"] == round(figures["coverage@10"] * run.data.n_items)


def test_a_receipt_names_the_rule_that_barred_or_moved_its_item(plain, shop):
    before, after = (list(run.recommend("reader-003", 50)["item_id"]) for run in (plain, shop))
    assert "by the rule “exclude 1 item”" in shop.explain("reader-003", before[0]).rules
    assert "exclude 1 item" in shop.contrast("reader-003", after[0], before[0]).rules
    item = next(one for one in after[3:10] if one in before[10:20])
    receipt = shop.explain("reader-003", item)
    assert f"from {before.index(item) + 1}th to {after.index(item) + 1}th, by the rule" in receipt.rules
    assert receipt.parts["name"].iloc[-1] == "rule: popularity 1"
    assert receipt.rules in shop.explain_html("reader-003", item)
    gaps = shop.contrast("reader-003", after[0], item)
    assert gaps.gap == pytest.approx(shop.explain("reader-003", after[0]).score - receipt.score, abs=1e-5)


def test_a_steered_run_is_judged_on_its_lists_and_travels_as_any_other(plain, shop, tmp_path, monkeypatch):
    monkeypatch.setenv("HEED_HOME", str(tmp_path))
    judged = heed.load_run(shop.path, as_judged=True)
    adopted = heed.adopt(judged.recommend_all(50), shop.data)
    assert adopted.evaluate().metrics == shop.evaluate().metrics != plain.evaluate().metrics
    (tmp_path / "shop.zip").write_bytes(zips.pack(shop.path))
    again = heed.load_run(library.add_path(str(tmp_path / "shop.zip")))
    assert again.label == "ease, steered" and again.recommend_all().equals(shop.recommend_all())
    further = again.steer(variety=0.2)
    assert (further.path / "weights.safetensors").samefile(again.path / "weights.safetensors")
    assert further.stored.record.rules == shop.stored.record.rules.plus({"variety": 0.2})
    assert adopted.steer(only="author=Jack London").recommend_all()["item_id"].nunique() < 20


def test_a_steered_runs_command_makes_it_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rules = {"exclude": ["book-001", "book-002"], "popularity": -0.5, "boost": "author=Jack London:9"}
    run = heed.load_run("sample-popularity").steer("first", **rules)
    for line in run_command("first", run.stored).split(" && "):
        assert heed_(line.removeprefix("heed ")) == 0
    assert heed.load_run("steered").recommend_all().equals(run.recommend_all())


def test_update_keeps_the_rules_and_a_file_can_name_what_to_exclude(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gone.csv").write_text("SKU;why\r\nbook-001;sold out\r\n\r\nold-one;gone\r\n", "utf-8-sig")
    assert heed_("steer sample-popularity --out a --exclude gone.csv --only 'author=jack london,Jane Austen'") == 0
    assert "1 of the items to exclude" in capsys.readouterr().err
    assert heed_("update a --data sample --out b") == heed_("steer b --out c --popularity 1") == 0
    assert "figures are from before its rules" in capsys.readouterr().err
    assert heed_("recommend c --all --json") == 0
    listed = pd.DataFrame(json.loads(capsys.readouterr().out))["item_id"]
    assert set(heed.load_run("c").data.items["author"][listed]) == {"Jack London", "Jane Austen"}
    assert StoredRun(tmp_path / "c").record.rules.exclude == ("book-001", "old-one")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("", "no new rule"),
        ("--only colour=red", "no column 'colour'"),
        ("--only author=Nobody", "No item has author 'Nobody'"),
        ("--only 'author>3'", "holds text"),
        ("--boost author", "--boost COLUMN=A:1.5"),
        ("--boost 'author=Jack London:0'", "above 0"),
        ("--at-most author", "--at-most 2:COLUMN"),
        ("--at-least 1:author", "--at-least 2:COLUMN=A"),
        ("--variety nan", "from 0 to 1"),
        ("--exclude nothing", "no item 'nothing'"),
    ],
)
def test_a_mistaken_rule_gets_a_message_and_makes_no_run(rule, message, tmp_path, capsys):
    assert heed_(f"steer sample-popularity --out {tmp_path / 'run'} {rule}") == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_an_unknown_item_in_a_history_is_skipped_with_a_warning(plain, capsys):
    assert plain.recommend(history=["new-one", "book-042"]).equals(plain.recommend(history=["book-042"]))
    assert "'new-one'" in capsys.readouterr().err


def test_the_rule_that_a_finding_offers_mends_it(tmp_path):
    data = clubs(users=120, shelf=[f"s,{item % 40}" for item in range(210)])
    run = heed.train("popularity", data, tmp_path / "run", progress=False)
    report = run.report(by="shelf")
    worst = report.exposure.groups.iloc[0]
    rules = remedies(report, "exposure", data, NO_RULES)[f"Put shelf “{worst['value']}” in every list"]
    mended = run.steer(tmp_path / "mended", **rules.given).report(by="shelf", versus=run)
    assert worst["slots"] == 0 and mended.exposure.groups.set_index("value")["slots"][worst["value"]] >= 0.1


def test_the_page_keeps_the_sound_rules_beside_a_mistake_and_saves_them_once(tmp_path, monkeypatch):
    monkeypatch.setenv("HEED_HOME", str(tmp_path))
    asked = {"popularity": 1, "only": ["colour=red"], "at_most": ["1:author"]}
    for _ in range(2):
        app = visit("steer", run="sample-ease", rules=json.dumps(asked))
        assert charts(app) and "no column &#x27;colour&#x27;" in said(app).replace("'", "&#x27;")
        next(button for button in app.button if button.label == "Save as a run").click().run()
    [saved] = tmp_path.glob("runs/*")
    assert StoredRun(saved).record.rules.given == {"popularity": 1, "at_most": ("1:author",)}
    for page in ("steer", "recommendations", "compare", "curves"):
        app = visit(page, run=saved.name)
        assert not errors(app) and (page != "steer" or "On test, against “EASE (sample)”" in said(app))
