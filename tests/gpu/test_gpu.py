"""`make test-gpu`: a GPU against the CPU. It needs none of the page libraries.

HEED_TEST_DEVICE=cpu runs the same checks with no GPU, which tests only the checks.
"""

import os

import numpy as np
import pandas as pd
import pytest

import recsys_core as heed
from recsys_core.models.registry import MODELS
from recsys_core.store.activity import stop_file
from recsys_core.store.runs import StoredRun
from recsys_core.training.devices import available_devices
from recsys_core.training.fitting import fit_run
from tests.fixtures.tiny import queued
from tests.synthetic import village
from tests.variants import NEURAL, NOISY, SETTINGS

DEVICE = os.environ.get("HEED_TEST_DEVICE") or next((name for name in available_devices() if name != "cpu"), None)
pytestmark = pytest.mark.skipif(DEVICE is None, reason="There is no GPU")
CLOSE = {"atol": 1e-3, "rtol": 1e-3}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("trained_on", ["cpu", DEVICE], ids=["from the CPU", "from the GPU"])
def test_a_run_scores_and_explains_alike_on_both_devices(tmp_path, name, trained_on):
    settings = {**SETTINGS[name], **NOISY.get(name, {})}
    heed.train(name, village(), tmp_path / "run", settings=settings, device=trained_on, progress=False)
    here, there = (heed.load_run(tmp_path / "run", device=device) for device in ("cpu", DEVICE))
    np.testing.assert_allclose(there.recommend_all(5)["score"], here.recommend_all(5)["score"], **CLOSE)
    what_if = heed.WhatIf(add_items=["i029"])
    for user, item in (("u000", "i000"), ("u012", "i001"), (None, "i003")):
        expected, found = (run.explain(user, item, what_if=what_if) for run in (here, there))
        pd.testing.assert_frame_equal(found.parts, expected.parts, **CLOSE)
        columns = ["kind", "id", "attention", "share", "effect"]
        pd.testing.assert_frame_equal(found.evidence[columns], expected.evidence[columns], **CLOSE)


@pytest.mark.parametrize("name", NEURAL)
def test_a_run_goes_on_training_on_the_other_device(tmp_path, name):
    folder = queued(tmp_path / "run", name, epochs=6, averaging=0.5)
    for device, last in ((DEVICE, 2), ("cpu", 4), (DEVICE, None)):
        fit_run(folder, device, lambda row, _, last=last: row["epoch"] == last and stop_file(folder).touch())
    run = StoredRun(folder)
    assert (run.status, run.record.device, list(run.epochs["epoch"])) == ("finished", DEVICE, [0, 1, 2, 3, 4, 5, 6])
    assert run.epochs["loss"].iloc[-1] < run.epochs["loss"].iloc[1]
