"""Device placement, with no GPU. The meta device holds no values, so it fails on any that the host asks for."""

from itertools import islice

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Piece
from recsys_core.models.gate import model as gate
from recsys_core.models.ops.transfer import packed
from tests.synthetic import village
from tests.variants import NEURAL_VARIANTS, NOISY, VARIANTS, untrained

# Their batches are made on the device, in sizes that depend on its values, so they cannot run on the meta device.
ON_THE_DEVICE = [variant for variant, (name, _) in VARIANTS.items() if name == "trio"]


class OneDevice(TorchDispatchMode):
    """Fails, as CUDA does, on an operation that mixes host and device tensors, and counts the copies between them."""

    copies = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if operation is torch.ops.aten._to_copy.default:
            self.copies += arguments[0].device.type == "cpu" and options.get("device") == torch.device("meta")
        tensors = [one for one in tree_leaves((arguments, options)) if isinstance(one, torch.Tensor) and one.dim()]
        assert len({one.device for one in tensors}) <= 1, f"{operation} mixes devices"
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("variant", [one for one in NEURAL_VARIANTS if one not in ON_THE_DEVICE])
def test_a_training_step_makes_one_copy_to_the_device_and_reads_nothing_back(variant, monkeypatch):
    model = untrained(variant, village(), **NOISY[VARIANTS[variant][0]])
    if isinstance(model, gate.Gate):  # read once an epoch, before its first step
        neighbors = model.neighbors.numpy()
        monkeypatch.setattr(gate, "to_numpy", lambda _: neighbors)
    model.to("meta").train()
    with OneDevice() as watched:
        steps = 0
        for loss in islice(model.epoch(1, np.random.default_rng(0)), 2):
            steps += 1
            loss.backward()
    assert watched.copies == steps + getattr(model, "dynamic", False)  # ARSE's stored states take one more an epoch
    assert {loss.device.type, *(weights.grad.device.type for weights in model.parameters())} == {"meta"}


@pytest.mark.parametrize("variant", ON_THE_DEVICE)
def test_trio_makes_every_tensor_where_its_weights_are_and_needs_no_scipy_in_a_step_or_a_score(variant, monkeypatch):
    model = untrained(variant, village(), **NOISY["trio"])
    scorer, _ = model.scorer(village().known), model.batches.counts
    edit = Edit(frozenset({Piece("word", 0, 3)}), (4,), (5,), ((3, "moon"),))
    monkeypatch.setattr(sparse.csr_array, "__init__", None)
    with torch.device("meta"), OneDevice():  # a tensor that is not told its device lands on the wrong one
        found = [*model.train().epoch(1, np.random.default_rng(0))]
        found += [
            scorer.scores(np.arange(4)),
            scorer.parts(0, [edit], np.arange(9)),
            scorer.audience(3, [edit], np.arange(4)),
        ]
        scorer.evidence(0, 3, edit), scorer.read(3, edit)
    assert {one.device.type for one in found} == {"cpu"}


def test_the_check_notices_a_stray_host_tensor_and_a_read():
    with OneDevice(), pytest.raises(AssertionError, match="mixes devices"):
        torch.zeros(2, device="meta").index_select(0, torch.zeros(1, dtype=torch.int64))
    with pytest.raises(RuntimeError):
        torch.zeros((), device="meta").item()


def test_a_packed_batch_arrives_as_it_was():
    batches = untrained("arse", village()).batches
    batch = batches.batch(batches.pairs, np.random.default_rng(0), torch.zeros(0))
    arrived = packed((batch, torch.empty(0, 3)), torch.device("cpu"))
    assert type(arrived[0]) is type(batch) and arrived[1].shape == (0, 3)
    assert arrived[0].shown.untyped_storage().data_ptr() == arrived[0].targets.weights.untyped_storage().data_ptr()
    for sent, found in zip(tree_leaves(batch), tree_leaves(arrived[0]), strict=True):
        torch.testing.assert_close(*(getattr(one, "__dict__", None) or one for one in (found, sent)), rtol=0, atol=0)
