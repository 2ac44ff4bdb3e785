import io
import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core import cli
from recsys_core.api import reporting
from recsys_core.jobs import queue, tasks
from recsys_core.models import registry
from recsys_core.paths import SAMPLE_RUNS
from recsys_core.store import library, reports, weights, zips
from tests.fixtures.tiny import edited, files_of, zipped
from tests.insight.planted import HOSTILE, clubs


@pytest.fixture
def copy(run, tmp_path):
    return heed.load_run(shutil.copytree(run.path, tmp_path / "copy"))


def heed_(*words):
    with pytest.raises(SystemExit) as ended:
        cli.main(list(map(str, words)))
    return ended.value.code


def test_the_json_has_the_promised_keys_and_the_paired_figures(run, tmp_path, capsys):
    assert heed_("report", run.path, "--json") == 0
    found = json.loads(capsys.readouterr().out)
    assert found.keys() >= {"k", "exposure", "segments", "drivers", "checks"}
    assert found["exposure"].keys() >= {"shown", "never_shown", "gini", "head_slots", "head_events"}
    runs = run, heed.train("popularity", run.data, tmp_path / "usual", progress=False)
    ndcg = found["accuracy"]["ndcg"]
    assert [ndcg["value"], ndcg["baseline"]] == pytest.approx([one.evaluate().metrics["ndcg@10"] for one in runs])
    assert ndcg["verdict"] == "better" and found["findings"]["accuracy"].startswith("It is clearly better")
    assert runs[1].report(versus=run).findings["accuracy"].startswith("It is clearly worse than the run “run”")


@pytest.mark.parametrize(
    ("checks", "status"),
    [
        (["coverage@10>0.2", "Recall@5 <= 90%", "gain_low>0"], 0),
        (["coverage@10>0.2", "weak_segments==0"], 1),
        (["gini<1 or True"], 2),
        (["print('evaluated')>0"], 2),
        (["recall>0"], 2),
        (["recall@51>0"], 2),
        (["gini<nan"], 2),
    ],
)
def test_a_failed_requirement_exits_with_1_and_a_mistake_with_2(run, checks, status, capsys):
    assert heed_("report", run.path, "--json", *(word for check in checks for word in ("--require", check))) == status
    out = capsys.readouterr().out
    if status == 2:
        assert not out
    else:
        assert json.loads(out)["checks"][0]["value"] == pytest.approx(run.evaluate().metrics["coverage@10"])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--by", "colour"], "They have: genre, plan"),
        (["--versus", "sample-ease"], "other data"),
        (["-k", "0"], "1 to 50"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(run, words, said, capsys):
    assert heed_("report", run.path, *words) == 2 and said in capsys.readouterr().err


def test_it_is_stored_travels_in_the_zip_and_goes_stale_with_the_weights(run, copy, monkeypatch):
    monkeypatch.setattr(reporting, "measured", lambda *_, **__: pytest.fail("it was measured again"))
    key = library.add_zip(io.BytesIO(zips.pack(copy.path)), "run.zip")
    assert heed.load_run(key).report().findings == run.report().findings
    library.delete(key)
    state = copy.stored.model.state_dict()
    weights.write_weights(copy.path, state | {"weights": -state["weights"]}, {}, undivided=False)
    assert reporting.last_report(copy.stored) == (None, "The weights have changed since the last report.")


@pytest.mark.parametrize(
    "damage",
    [
        lambda report: {"k": 0},
        lambda report: {"exposure": report["exposure"] | {"gini": "<b>"}},
        lambda report: {"segments": [{"label": "x"}]},
        lambda report: {"segments": [report["segments"][0] | {"user_id": "nobody"}]},
    ],
)
def test_an_upload_with_a_damaged_report_is_refused(run, damage):
    files = files_of(run.path)
    files[reports.FILE] = edited(files[reports.FILE], **damage(json.loads(files[reports.FILE])))
    with pytest.raises(heed.HeedError, match=r"report\.json cannot be read"):
        library.add_zip(io.BytesIO(zipped(files)), "run.zip")


def test_a_job_measures_what_was_asked_and_shows_its_progress(copy, monkeypatch):
    shown = []
    monkeypatch.setattr(queue, "start", lambda folder, task: tasks.WORK[task](folder))
    monkeypatch.setattr(tasks, "mark", lambda folder, task, done: shown.append(done))
    reporting.submit_report(copy.stored, reports.Request(k=5, by=("plan",)))
    stored = reports.read_report(copy.stored)
    assert (stored.k, stored.exposure.slots) == (5, 5 * 480) and "plan" in set(stored.segments["by"])
    assert shown == sorted(shown) and shown[0] < 0.1 and shown[-1] > 0.9


def test_a_samples_folder_is_never_written_to():
    before = files_of(SAMPLE_RUNS / "popularity")
    assert heed.load_run("sample-popularity").report(3).k == 3
    assert files_of(SAMPLE_RUNS / "popularity") == before


def test_adopted_lists_get_the_sections_that_need_no_effects(run, tmp_path):
    adopted = heed.adopt(run.recommend_all(10), run.data, tmp_path / "adopted")
    report, own = adopted.report(), run.report()
    assert report.drivers is None and report.trust is None and report.exposure.gini == own.exposure.gini
    assert report.findings["segments"] == own.findings["segments"] and "cannot see why" in report.findings["drivers"]


def test_a_run_on_every_event_is_judged_as_split_and_listed_as_served(tmp_path):
    run = heed.train("popularity", replace(clubs(users=40), split="none"), tmp_path / "run", progress=False)
    report = run.report()
    assert report.accuracy.recall.value == pytest.approx(run.evaluate().metrics["recall@10"])
    assert report.exposure.shown == run.recommend_all(10)["item_id"].nunique() and report.exposure.popular == 1


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


def test_the_html_file_fetches_nothing_keeps_titles_as_typed_and_holds_its_receipts(run):
    page, report = Page(run.report_html()), run.report()
    assert "svg" in page.tags and not page.tags & {"img", "image", "script", "link", "iframe", "object"}
    links = {value for name, value in page.attributes if name.endswith(("href", "src"))}
    receipts = {f"#{value}" for name, value in page.attributes if name == "popovertarget"}
    assert links | receipts <= {f"#{value}" for name, value in page.attributes if name == "id"}
    assert len(receipts) == len(report.receipts) > 10
    first = report.exposure.over_exposed.iloc[0]
    assert first["title"].startswith(HOSTILE) and first["title"] in page.texts
    assert run.explain(first["user_id"], first["item_id"]).reason in map(str.strip, page.texts)


def test_every_value_has_its_exposure_and_those_too_rare_to_judge_are_named(tmp_path):
    data = clubs(users=120, shelf=[f"s{item % 40}" for item in range(210)])
    run = heed.train("popularity", data, tmp_path / "run", progress=False)
    report, shelves = run.report(by="shelf"), data.items["shelf"]
    groups = report.exposure.groups.set_index("value")
    slots = shelves[heed.load_run(run.path, as_judged=True).recommend_all(10)["item_id"]].value_counts(normalize=True)
    events = shelves.iloc[data.train.items].value_counts(normalize=True)
    assert groups["events"].to_dict() == pytest.approx(events.to_dict()) and len(groups) == 40
    assert groups["slots"][groups["slots"] > 0].to_dict() == pytest.approx(slots.to_dict())
    assert f"far less than users took of shelf “{groups.index[0]}” (0%" in report.findings["exposure"]
    assert "leaves out 40 values of shelf" in report.findings["segments"]


def test_a_report_against_a_wrapped_function_is_never_an_earlier_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "TRAINED_ELSEWHERE", dict(registry.TRAINED_ELSEWHERE))
    data = clubs(users=60)
    run = heed.train("popularity", data, tmp_path / "run", progress=False)
    for seed in (0, 1):
        scores = np.random.default_rng(seed).random(data.n_items)
        other = heed.wrap(lambda users, _, own=scores: [own] * len(users), data, "Mine", tmp_path / str(seed))
        assert run.report(versus=other).accuracy.ndcg.baseline == pytest.approx(other.evaluate().metrics["ndcg@10"])


def test_empty_lists_meet_no_requirement_on_their_spread(tmp_path):
    data = clubs(users=60)
    seen = {"user_id": [data.user_ids[0]], "item_id": [data.item_ids[data.train.of(0)[0]]]}
    report = heed.adopt(pd.DataFrame(seen), data, tmp_path / "run").report(require="gini<0.99")
    assert not report.passed and report.findings["exposure"] == "Every list is empty."
