"""A GPU against the CPU, on real data: `python -m benchmarks.gpu`. It fails if there is no card, or if they differ.

HEED_TEST_DEVICE=cpu runs it with no card, which tests only the benchmark.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import recsys_core as heed
from benchmarks.real import dataset, print_header, print_row, timed, wanted
from recsys_core.training.devices import available_devices

CASES = {"trio": "movielens", "gate": "citeulike", "arse": "ciao", "carca": "movielens"}
EPOCHS, RECEIPTS, TOLERANCE = 2, 10, 1e-3


def measure(model: str, data: str, device: str, scratch: Path) -> float:
    """Prints a row for each device. Returns the largest gap in a score or an effect of the same weights."""
    folders = {"cpu": scratch / "host", "card": scratch / "card"}
    found = []
    for folder, where in zip(folders.values(), ("cpu", device), strict=True):
        trained = heed.train(model, dataset(data), folder, settings={"epochs": EPOCHS}, device=where, progress=False)
        run = heed.load_run(folders["cpu"], device=where)
        run.recommend(run.data.user_ids[0])  # warm
        listing, lists = timed(run.recommend_all, 1)
        pairs = [(user, run.data.item_ids[0]) for user in run.data.user_ids[:RECEIPTS]]
        seconds, receipts = zip(*(timed(run.explain, *pair) for pair in pairs), strict=True)
        found.append(np.concatenate([lists["score"], *(one.evidence["effect"].fillna(0) for one in receipts)]))
        last = trained.epochs.iloc[-1]
        figures = (last["train_seconds"], last["ndcg@10"], listing, np.median(seconds))
        print_row([model, data, where, *(f"{figure:.3f}" for figure in figures)])
    return float(np.abs(found[0] - found[1]).max())


def main() -> None:
    device = os.environ.get("HEED_TEST_DEVICE") or next((one for one in available_devices() if one != "cpu"), None)
    if device is None:
        sys.exit("PyTorch finds no GPU.")
    print_header("Model", "Data", "Device", "Epoch, s", "Valid NDCG@10", "All lists, s", "A receipt, s")
    gaps = {}
    for model, data in CASES.items():
        if wanted(model, data):
            with tempfile.TemporaryDirectory() as scratch:
                gaps[model] = measure(model, data, device, Path(scratch))
    print("\nThe largest gap in a score or an effect: " + ", ".join(f"{name} {gap:.1e}" for name, gap in gaps.items()))
    if not all(gap <= TOLERANCE for gap in gaps.values()):
        sys.exit(f"The devices differ by more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
