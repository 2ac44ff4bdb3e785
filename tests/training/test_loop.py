from types import SimpleNamespace

import pytest
import torch

from recsys_core import train
from recsys_core.store.record import read_record
from recsys_core.training import loop
from recsys_core.training.loop import Progress, train_epochs
from tests.synthetic import village
from tests.variants import NEURAL, NOISY, SETTINGS, trained, untrained


def snapshot(model):
    return {name: value.clone() for name, value in model.state_dict().items()}


def assert_same(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def run(model, **options):
    """The progress, and the model's own weights after each epoch."""
    progress = Progress()
    return progress, [snapshot(model) for _ in train_epochs(model, model.optimizer(), progress, 0, **options)]


@pytest.fixture
def validation(monkeypatch):
    """Script each epoch's validation NDCG. Returns the weights that were judged."""

    def script(*figures):
        judged = []

        def judge(scorer):
            assert scorer.history is scorer.data.train
            judged.append(snapshot(scorer.model))
            return SimpleNamespace(means=lambda _: {"ndcg@10": figures[len(judged) - 1]})

        monkeypatch.setattr(loop, "quick_check", judge)
        return judged

    return script


@pytest.mark.parametrize("name", NEURAL)
def test_the_same_seed_gives_the_same_weights_and_another_does_not(name):
    first = trained(name, village(), 3, **NOISY[name])
    torch.rand(5)
    again, other = (trained(name, village(), seed, **NOISY[name]) for seed in (3, 4))
    assert_same(first.state_dict(), again.state_dict())
    assert not any(map(torch.equal, first.parameters(), other.parameters()))


def test_training_leaves_the_callers_random_state_alone():
    before = torch.get_rng_state()
    trained("carca", village(), **NOISY["carca"])
    assert torch.equal(torch.get_rng_state(), before)


def test_early_stopping_waits_out_its_patience_and_keeps_the_best_weights(validation):
    validation(0.1, 0.05, 0.3, 0.2, 0.3, 0.9)
    model = untrained("gate", village(), epochs=6, patience=2)
    progress, weights = run(model)
    assert (len(weights), progress.best_epoch, progress.ending) == (5, 3, "converged")
    assert_same(model.state_dict(), weights[2])
    assert not torch.equal(weights[2]["words"], weights[4]["words"])
    assert not model.training


def test_while_validation_improves_every_epoch_is_run(validation):
    validation(0.1, 0.2, 0.3)
    progress, _ = run(untrained("gate", village(), epochs=3, patience=1))
    assert ([row["epoch"] for row in progress.epochs], progress.ending) == ([1, 2, 3], "epochs")


def test_a_stop_in_the_middle_of_an_epoch_drops_that_epoch():
    model = untrained("gate", village(), epochs=5, batch_size=8)
    progress, asked = Progress(), iter([False, False, True])
    rows = train_epochs(model, model.optimizer(), progress, 0, stop=lambda: bool(progress.epochs) and next(asked))
    weights = [snapshot(model) for _ in rows]
    assert (len(weights), progress.ending) == (1, "stopped")
    assert_same(model.state_dict(), weights[0])


@pytest.mark.parametrize("name", NEURAL)
def test_a_learning_rate_that_diverges_stops_training_and_the_best_earlier_weights_are_kept(name):
    model = untrained(name, village(), epochs=10)
    optimizer, progress, weights = model.optimizer(), Progress(), []
    for row in train_epochs(model, optimizer, progress, 0):
        weights.append(snapshot(model))
        if row["epoch"] == 2:
            optimizer.param_groups[0]["lr"] = 1e38
    assert progress.ending == "diverged"
    assert_same(model.state_dict(), weights[progress.best_epoch - 1])
    assert all(value.isfinite().all() for value in model.parameters())


@pytest.mark.parametrize("name", NEURAL)
def test_weights_ruined_by_an_epochs_last_step_count_as_diverged(name):
    # Its loss was still finite, so validation is the first to meet them.
    model = untrained(name, village(), epochs=1)
    optimizer, progress = model.optimizer(), Progress()
    optimizer.register_step_post_hook(lambda *_: [value.data.fill_(torch.nan) for value in model.parameters()])
    model.scorer = lambda _: type(model).scorer(model, village().known)  # which takes GATE through its refit
    assert list(train_epochs(model, optimizer, progress, 0)) == []
    assert (progress.ending, progress.best) == ("diverged", {})


def test_a_run_that_diverges_names_the_cause_and_still_recommends(tmp_path):
    # Each step multiplies every weight by 1 - 1 * 10.
    settings = {**SETTINGS["arse"], "branches": "static", "learning_rate": 1, "weight_decay": 10, "epochs": 100}
    result = train("arse", village(), tmp_path / "run", settings=settings, device="cpu", progress=False)
    message = read_record(result.path).message
    assert "diverged" in message
    assert "learning_rate" in message
    assert len(result.recommend("u001", 5)) == 5


def test_the_average_of_the_weights_is_judged_and_kept_while_training_goes_on_from_its_own(validation):
    judged = validation(*[0.1, 0.2, 0.3, 0.4] * 2)
    _, unaveraged = run(untrained("gate", village(), epochs=4, averaging=0))
    model = untrained("gate", village(), epochs=4, averaging=0.5)
    _, own = run(model)
    assert_same(own, unaveraged)

    # The steps towards each epoch's weights are 1, 2/3, and from then on 1 - averaging.
    first, second, third, fourth = (weights["words"] for weights in own)
    expected = first / 12 + second / 6 + third / 4 + fourth / 2
    torch.testing.assert_close(judged[-1]["words"], expected)
    torch.testing.assert_close(model.words.data, expected)
