"""The fast code beside the plain transcriptions, and beside its own matrix products: `python -m benchmarks.speed`."""

import time
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks import padded
from benchmarks.real import dataset, print_header, print_row, timed, trained, wanted
from recsys_core.evaluation.ranking import unseen_scores
from recsys_core.explain.audit.deletion import sample_pairs
from recsys_core.explain.effects import leave_one_out, pieces_behind
from recsys_core.models.base.contract import Model
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.models.base.registry import MODELS
from recsys_core.store.runs import CPU
from recsys_core.training.loop import new_model

EPOCHS: list[tuple[str, str, dict[str, Any]]] = [
    ("gate", "citeulike", {}),
    ("arse", "ciao", {"through_time": True}),
    ("carca", "beauty", {}),
]
PLAIN_STEPS, PAIRS = 2, 100


class Products(TorchDispatchMode):
    """Adds up the time inside dense matrix products."""

    seconds = 0.0

    def __torch_dispatch__(self, operation: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        started, result = time.perf_counter(), operation(*arguments, **options or {})
        if operation.overloadpacket.__name__ in ("mm", "addmm", "bmm", "baddbmm"):
            self.seconds += time.perf_counter() - started
        return result


def step_on(model: Model[Any], optimizer: Any, losses: Iterable[Tensor]) -> None:
    model.train()
    for loss in losses:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def epochs(name: str, data: str, settings: dict[str, Any]) -> None:
    model_type, rng = MODELS[name], np.random.default_rng(0)
    model = new_model(model_type, model_type.config_type.resolve(dataset(data), settings), dataset(data), 0, CPU)
    optimizer = model.optimizer()
    with Products() as products:  # which also warms it
        step_on(model, optimizer, model.epoch(1, rng))
    fast = timed(step_on, model, optimizer, model.epoch(2, rng))[0]
    losses, plain, done = padded.EPOCHS[name](model.eval()), 0.0, 0.0
    for number in range(1 + min(PLAIN_STEPS, model.steps)):
        forward, (loss, share) = timed(next, losses)
        backward = timed(step_on, model, optimizer, [loss])[0]
        if number:  # the first is a warm-up
            plain, done = plain + forward + backward, done + share
    report(f"{model_type.title}: an epoch on {data}", fast, plain / done, f"{fast / products.seconds:.1f}")


def ranking() -> None:
    scorer = trained("carca", "beauty").scorer
    everyone = np.arange(scorer.data.n_users)
    fast = timed(lambda: [scores.topk(10) and None for _, scores in unseen_scores(scorer, everyone)])[0]
    sample = np.random.default_rng(0).permutation(everyone)[:160].reshape(-1, 16)
    batches = [padded.carca_scores(scorer, users) for users in sample]
    torch.testing.assert_close(batches[0](), scorer.scores(sample[0]), atol=1e-3, rtol=1e-3)
    plain = timed(lambda: [scores().topk(10) for scores in batches])[0]
    report("CARCA: ranking beauty for every user", fast, plain * len(everyone) / sample.size)


def effects(name: str, data: str) -> None:
    scorer, fast, plain = trained(name, data).scorer, [], []
    for user, item in sample_pairs(scorer, PAIRS + 1, np.random.default_rng(0)):
        pieces = pieces_behind(scorer, user, item, NO_EDIT)
        fast.append(timed(leave_one_out, scorer, user, [item], pieces, NO_EDIT)[0])
        edits = [NO_EDIT, *(NO_EDIT.without([piece]) for piece in pieces)]
        plain.append(sum(timed(scorer.parts, user, [edit], np.array([item]))[0] for edit in edits))
    report(f"{scorer.model.title}: all effects of one explanation on {data}", fmean(fast[1:]), fmean(plain[1:]))


def report(work: str, fast: float, plain: float, multiple: str = "") -> None:
    print_row([work, f"{fast:.3g}", f"{plain:.3g}", f"{plain / fast:.1f}", multiple])


def main() -> None:
    print_header("Work", "Heed, s", "Plain, s", "Ratio", "Heed's time over its matrix products")
    for name, data, settings in EPOCHS:
        if wanted(name, data):
            epochs(name, data, settings)
    if wanted("carca", "beauty"):
        ranking()
    for name, data in (("gate", "movielens"), ("arse", "lastfm"), ("carca", "movielens")):
        if wanted(name, data):
            effects(name, data)


if __name__ == "__main__":
    main()
