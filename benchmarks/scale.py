"""Times on `epinions`, and on simulated data ten times its size: `python -m benchmarks.scale`."""

import tempfile
from pathlib import Path

import numpy as np

import recsys_core as heed
from benchmarks.real import alone, dataset, print_header, print_row, timed, wanted
from recsys_core import WhatIf
from recsys_core.models.arse.model import Arse
from recsys_core.rank.ranking import rank_users

SAMPLED = 2_000  # users whose exact lists a shortlist is held against


def measure(model: str, name: str) -> None:
    data = dataset(name)
    with tempfile.TemporaryDirectory() as scratch:
        run = heed.train(model, data, Path(scratch, "run"), settings={"epochs": 1}, device="cpu", progress=False)
        item = data.items.index[0]
        scorer, some = run.stored.today, np.random.default_rng(1).permutation(data.n_users)[:SAMPLED]
        seconds, lists = timed(run.recommend_all)
        everyone = f"{seconds:.0f}"
        if lists.attrs["note"]:
            in_full, (exact, _) = timed(rank_users, scorer, some, 10)
            listed = data.items.index.get_indexer(lists["item_id"]).reshape(-1, 10)[some]
            kept = np.mean([np.isin(*pair) for pair in zip(exact, listed, strict=True)])
            everyone += f", against {in_full * data.n_users / SAMPLED:.0f} in full, keeping {kept:.1%}"
        anyone, hub = data.users[some[0]], data.users[np.bincount(data.social[:, 0]).argmax()]
        receipts = [timed(run.explain, anyone, item), timed(run.receipt, hub, item, WhatIf())]
        receipts.append(timed(run.explain, hub, item))
        epoch = f"{run.epochs['train_seconds'][1]:.1f}"
        if isinstance(scorer.model, Arse):
            epoch += f", for {len(scorer.model.batches.pairs):,} pairs"
        cells = epoch, everyone, *(f"{seconds:.2f}" for seconds, _ in receipts)
        print_row([scorer.model.title, name, *cells])


def main() -> None:
    receipts = "A receipt, s", "The hub's first, s", "The hub's whole, s"
    print_header("Model", "Data", "Epoch, s", "`recommend --all`, s", *receipts)
    for name in ("epinions", "simulated"):
        for model in filter(lambda model: wanted(model, name), ("trio", "gate", "arse", "carca")):
            alone(measure, model, name)


if __name__ == "__main__":
    main()
