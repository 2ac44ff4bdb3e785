"""The untrained model and uniform attention, and what a run gains over each."""

import json

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core import cli
from recsys_core.evaluation.paired import gain_over
from recsys_core.evaluation.protocol import Ranks, rank_held_out
from recsys_core.explain.audit import audit
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.store.runs import UNTRAINED, StoredRun, ranks_file
from tests.fixtures.tiny import finished
from tests.synthetic import HEAVY, WORDY, dataset, events_from, village
from tests.variants import NEURAL, trained, untrained, village_scorer


def ranks(users, places):
    return Ranks("valid", "full", pd.DataFrame({"user": users, "item": 0, "rank": places}), [], 0)


def test_a_gain_is_paired_over_the_controls_users():
    found = gain_over(ranks(range(1, 16, 2), [3, 0] * 4), ranks(range(16), [9, 1, 9, 3] * 4))
    assert [found.ndcg, found.gain, found.low, found.high] == pytest.approx([0.25, 0.5, 0.5, 0.5])


@pytest.mark.parametrize("name", NEURAL)
def test_epoch_0_is_the_untrained_model_whether_it_was_stored_or_not(tmp_path, name):
    run = StoredRun(finished(tmp_path / "run", name))
    expected = rank_held_out(untrained(name, village()), "valid").means([10])["ndcg@10"]
    assert list(run.epochs["epoch"]) == [0, 1, 2] and run.record.best_epoch > 0
    assert [run.epochs["ndcg@10"][0], run.training_gain.ndcg] == pytest.approx([expected] * 2)
    assert run.training_gain.gain == pytest.approx(run.record.valid["ndcg@10"] - expected)
    stored = run.training_gain
    ranks_file(run.folder, UNTRAINED).unlink()
    assert StoredRun(run.folder).training_gain == stored


def test_a_baseline_has_no_untrained_control(tmp_path):
    run = heed.load_run(finished(tmp_path / "run", "ease"))
    assert list(run.epochs["epoch"]) == [1] and run.evaluate().untrained is None


def clubs():
    """Each of 8 clubs keeps to its own 6 items."""
    rng = np.random.default_rng(0)
    taken = [6 * (user % 8) + rng.permutation(6) for user in range(96)]
    return dataset(events_from(*([row[part] for row in taken] for part in (slice(4), [4], [5]))), 96, 48)


@pytest.mark.parametrize(("settings", "helped"), [({"learning_rate": 0.05}, True), ({"learning_rate": 1e-5}, False)])
def test_evaluate_the_audit_and_the_report_warn_where_training_added_nothing(tmp_path, capsys, settings, helped):
    folder = str(finished(tmp_path / "run", "gate", clubs(), epochs=8, **settings))
    for command in (["evaluate"], ["audit", "--pairs", "3"], ["report"]):
        with pytest.raises(SystemExit):
            cli.main([*command, folder])
        assert ("added nothing" in " ".join("".join(capsys.readouterr()).split())) != helped, command
    with pytest.raises(SystemExit):
        cli.main(["audit", folder, "--pairs", "3", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["untrained"]["low"] > 0) == helped and found["kinds"]["history"]["uniform"] is None
    assert found["kinds"]["neighbor"]["uniform"].keys() == {"ndcg", "gain", "low", "high"}


@pytest.mark.parametrize(
    ("name", "probe"),
    [
        ("gate", "word"),
        ("gate", "neighbor"),
        ("arse", "friend"),
        ("arse", "friend_dynamic"),
        ("carca", "history"),
        ("trio", "word"),
    ],
)
def test_the_uniform_control_evens_that_attention_and_leaves_the_run_alone(name, probe):
    scorer = village_scorer(name)
    probe = next(one for one in scorer.model.probes if one.name == probe)

    def distance(one):
        evidence = next(found for found in one.evidence(HEAVY, WORDY, NO_EDIT) if found.kind.name == probe.kind.name)
        counts = np.ones(len(evidence.ids)) if evidence.counts is None else evidence.counts
        return np.abs(probe.weights_in(evidence) - counts / counts.sum()).max()

    assert distance(scorer.with_uniform(probe.kind)) < 1e-6 < 1e-3 < distance(scorer)


def test_attention_that_finds_the_one_past_item_that_matters_is_worth_something():
    """A user's next item is the partner of their latest, of which the older ones say nothing."""
    rng = np.random.default_rng(0)
    pasts = [
        (starts[:, None] + [0, 1]).ravel() for starts in (3 * rng.choice(20, 4, replace=False) for _ in range(200))
    ]
    data = dataset(events_from([past[:-1] for past in pasts], [past[-1:] for past in pasts]), 200, 60)
    model = trained("trio", data, epochs=10, learning_rate=0.03, batch_size=128)
    found = audit(model.requires_grad_(False).scorer(data.known), 3).kinds["history"].uniform
    assert found.low > 0.05 and found.ndcg + found.gain == pytest.approx(
        rank_held_out(model, "valid").means([10])["ndcg@10"]
    )
