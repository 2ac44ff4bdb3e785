"""Device placement, with no GPU. The meta device is made the default, so a tensor that is not placed is caught."""

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Piece
from tests.synthetic import village
from tests.variants import NEURAL_VARIANTS, NOISY, VARIANTS, untrained


class OneDevice(TorchDispatchMode):
    """Fails, as CUDA does, on an operation that mixes host and device tensors."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        tensors = [one for one in tree_leaves((arguments, options)) if isinstance(one, torch.Tensor) and one.dim()]
        assert len({one.device for one in tensors}) <= 1, f"{operation} mixes devices"
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("variant", NEURAL_VARIANTS)
def test_a_batch_is_made_where_the_weights_are_and_needs_no_scipy(variant, monkeypatch):
    name, _ = VARIANTS[variant]
    small = {"batch_size": 32 if name == "carca" else 8}
    whole = untrained(variant, village(), **NOISY[name]).train()
    next(whole.epoch(1, np.random.default_rng(0)))  # which builds the tables
    model = untrained(variant, village(), **NOISY[name] | small | ({"through_time": False} if name == "arse" else {}))
    steps = model.train().epoch(1, np.random.default_rng(0))
    next(steps)
    with torch.device("meta"), OneDevice():
        losses = [*whole.epoch(1, np.random.default_rng(0))]
        monkeypatch.setattr(sparse.csr_array, "__init__", None)
        losses += [next(steps), *steps]
    assert {loss.device.type for loss in losses} == {"cpu"}


@pytest.mark.parametrize("variant", [variant for variant, (name, _) in VARIANTS.items() if name == "trio"])
def test_trio_scores_where_its_weights_are_and_needs_no_scipy(variant, monkeypatch):
    scorer = untrained(variant, village()).scorer(village().known)
    edit = Edit(frozenset({Piece("word", 0, 3)}), (4,), (5,), ((3, "moon"),))
    monkeypatch.setattr(sparse.csr_array, "__init__", None)
    with torch.device("meta"), OneDevice():
        found = [
            scorer.scores(np.arange(4)),
            scorer.parts(0, [edit], np.arange(9)),
            scorer.audience(3, [edit], np.arange(4)),
        ]
        scorer.evidence(0, 3, edit), scorer.read(3, edit)
    assert {one.device.type for one in found} == {"cpu"}


def test_the_check_notices_a_stray_tensor():
    with OneDevice(), pytest.raises(AssertionError, match="mixes devices"):
        torch.zeros(2, device="meta").index_select(0, torch.zeros(1, dtype=torch.int64))
