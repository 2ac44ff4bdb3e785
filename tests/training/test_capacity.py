import json
import os
import subprocess
import sys

import pytest
import torch

from recsys_core import HeedError
from recsys_core.models.base.config import Config
from recsys_core.models.base.registry import MODELS
from recsys_core.models.ops.seeding import seeded
from recsys_core.paths import APP_ROOT
from recsys_core.store.runs import CPU, EPOCHS, StoredRun
from recsys_core.training import capacity, estimates, fitting
from tests.fixtures.tiny import finished, queued
from tests.synthetic import village
from tests.variants import NEURAL_VARIANTS, NOISY, VARIANTS, untrained


@pytest.mark.parametrize(
    ("model", "changes", "remedy"),
    [
        ("ease", {}, "items x items.*itemknn"),
        ("gate", {"outer_width": 1024}, "Lower outer_width"),
        ("arse", {"width": 512}, "width"),
        ("carca", {"batch_size": 65536, "width": 4}, "Lower batch_size"),
    ],
)
def test_a_job_that_cannot_fit_is_refused_with_its_estimate_and_nothing_is_written(
    tmp_path, monkeypatch, model, changes, remedy
):
    monkeypatch.setattr(capacity, "free_bytes", lambda _: 1000)
    with pytest.raises(HeedError, match=rf"needs about [\d.]+ GB.*{remedy}"):
        queued(tmp_path / "run", model, **changes)
    assert not list(tmp_path.iterdir())


def test_only_the_models_that_fit_are_offered(monkeypatch):
    room = capacity.needed_bytes(MODELS["popularity"], Config(), village(), CPU)
    monkeypatch.setattr(capacity, "free_bytes", lambda _: room)
    assert capacity.fitness(village())[0] == ["popularity", "trending"]


@pytest.mark.parametrize("variant", NEURAL_VARIANTS)
def test_the_estimate_covers_the_weights_and_adams_moments(variant):
    model = untrained(variant, village(), width=64)
    held = 4 * sum(weights.nbytes for weights in model.parameters())
    assert 4 * sum(model.footprint(model.config, village()).values()) > held


@pytest.mark.skipif("HEED_REAL_DATA" not in os.environ, reason="HEED_REAL_DATA is not set")
@pytest.mark.slow
def test_the_estimate_is_near_what_a_training_adds_to_its_process():
    script = "from benchmarks.memory import measure; measure('arse', 'ciao', {'graph_steps': 1})"
    row = subprocess.check_output([sys.executable, "-c", script], cwd=APP_ROOT, text=True)
    assert 0.75 <= float(row.split("|")[-2]) <= 1.25


@pytest.mark.parametrize(
    "exhaust",
    [lambda: torch.empty(2**60, dtype=torch.int8), lambda: (_ for _ in ()).throw(torch.OutOfMemoryError("CUDA"))],
)
def test_running_out_of_memory_names_a_setting(tmp_path, monkeypatch, exhaust):
    monkeypatch.setattr(fitting, "new_model", lambda *_: exhaust())
    with pytest.raises(HeedError, match=r"ran out of memory\. Lower \w+"):
        finished(tmp_path / "run")
    assert StoredRun(tmp_path / "run").status == "failed"


@pytest.mark.parametrize("variant", NEURAL_VARIANTS)
def test_a_model_knows_its_steps(variant):
    model = untrained(variant, village(), batch_size=NOISY[VARIANTS[variant][0]]["batch_size"])
    with seeded(0, 1) as rng:
        assert model.steps == sum(1 for _ in model.epoch(1, rng))


def test_the_time_estimate_scales_the_epochs_of_the_nearest_run(tmp_path):
    far, near = (StoredRun(finished(tmp_path / str(rho), rho=rho)) for rho in (2, 9))
    for run, seconds in ((far, [50]), (near, [9, 2, 1])):
        (run.folder / EPOCHS).write_text(
            json.dumps([{"epoch": epoch, "seconds": one} for epoch, one in enumerate([0, *seconds])])
        )
    config = near.config.model_copy(update={"epochs": 10, "patience": 2})
    assert estimates.estimate(config, [far, near]).span == (6, 20) and estimates.estimate(config, []) is None
