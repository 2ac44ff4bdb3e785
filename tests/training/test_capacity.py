import pytest
import torch

from recsys_core import HeedError
from recsys_core.models.registry import MODELS
from recsys_core.store.runs import StoredRun
from recsys_core.training import devices, fitting
from tests.fixtures.tiny import finished, queued
from tests.synthetic import N_ITEMS, village


def test_ease_is_refused_where_four_matrices_of_items_by_items_do_not_fit(tmp_path, monkeypatch):
    needed = 4 * N_ITEMS**2 * torch.float32.itemsize
    monkeypatch.setattr(devices, "free_bytes", lambda _: needed - 1)
    with pytest.raises(HeedError, match=r"needs about [\d.]+ GB.*items x items.*itemknn"):
        queued(tmp_path / "run", "ease")
    assert not list(tmp_path.iterdir())
    assert devices.fitness(village())[0] == [name for name in MODELS if name != "ease"]
    monkeypatch.setattr(devices, "free_bytes", lambda _: needed)
    assert devices.fitness(village())[0] == list(MODELS)


def exhaust_the_host(*_):
    torch.empty(2**60, dtype=torch.int8)


def exhaust_a_card(*_):
    raise torch.OutOfMemoryError("CUDA")


@pytest.mark.parametrize("exhaust", [exhaust_the_host, exhaust_a_card])
def test_running_out_of_memory_names_a_setting(tmp_path, monkeypatch, exhaust):
    monkeypatch.setattr(fitting, "new_model", exhaust)
    with pytest.raises(HeedError, match=r"ran out of memory\. Lower batch_size or width"):
        finished(tmp_path / "run")
    assert StoredRun(tmp_path / "run").status == "failed"
