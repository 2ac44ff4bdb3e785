"""Ordinary PyTorch, of the sorts that Heed's own models never use, saves, opens and resumes."""

from functools import partial

import pytest
import torch

import recsys_core as heed
from recsys_core import HeedError
from recsys_core.models.base.contract import new_model
from recsys_core.testing import ModelTests, village
from recsys_core.training.loop import Progress, train_epochs


def check_stored(model, **settings):
    suite = type("Suite", (ModelTests,), {"model": model, "settings": {"width": 4, **settings}})
    suite().test_a_run_that_is_stopped_resumed_and_opened_scores_as_an_unbroken_one()


def variant(sasrec, **members):
    return type("Variant", (sasrec.SasRec,), {"name": "variant", **members})


class Decaying(torch.optim.SGD):
    """It keeps a count as a Python number, and its schedule in its groups."""

    def step(self):
        for group in self.param_groups:
            state = self.state[group["params"][0]]
            state["taken"] = state.get("taken", 0) + 1
            group["lr"] /= 1 + state["taken"]
        super().step()


@pytest.mark.parametrize(
    "optimizer",
    [
        torch.optim.SGD,
        torch.optim.Adagrad,
        torch.optim.Adafactor,
        torch.optim.NAdam,
        partial(torch.optim.AdamW, amsgrad=True, fused=True),
        partial(torch.optim.RMSprop, momentum=0.5, centered=True),
        Decaying,
    ],
)
def test_any_optimizer_resumes_exactly(sasrec, optimizer):
    check_stored(variant(sasrec, optimizer=lambda self: optimizer(self.parameters(), lr=0.01)), epochs=3)


@pytest.mark.parametrize(
    "needs_values", [lambda: torch.ones(2).sum().item(), lambda: {"cpu": 1}[torch.ones(1).device.type]]
)
def test_a_constructor_may_need_real_tensors(sasrec, needs_values):
    def build(self, *arguments):
        sasrec.SasRec.__init__(self, *arguments)
        needs_values()

    check_stored(variant(sasrec, __init__=build))


def test_a_sparse_buffer_works_unless_it_is_to_be_stored(sasrec, tmp_path):
    def build(self, *arguments):
        sasrec.SasRec.__init__(self, *arguments)
        self.register_buffer("graph", torch.eye(3).to_sparse(), persistent=self.stored)

    check_stored(variant(sasrec, __init__=build, stored=False))
    heed.register(variant(sasrec, __init__=build, stored=True))
    with pytest.raises(HeedError, match=r"'graph'.*persistent=False"):
        heed.train("variant", village(), tmp_path / "run", progress=False)


def test_averaged_weights_come_with_averaged_batch_statistics(sasrec):
    config = sasrec.SasRecConfig(epochs=2, averaging=0.2)
    model = new_model(sasrec.SasRec, config, village(), 0, torch.device("cpu"))
    epochs = train_epochs(model, model.optimizer(), Progress(), 0, exactly=range(1, 3))
    first, second = [{name: value.clone() for name, value in model.state_dict().items()} for _ in epochs]
    for name in ("batch_norm.running_mean", "batch_norm.running_var", "batch_norm.weight", "out.weight"):
        assert not torch.allclose(first[name], second[name])
        torch.testing.assert_close(model.state_dict()[name], 0.2 * first[name] + 0.8 * second[name])
    assert torch.equal(model.causal, first["causal"])
