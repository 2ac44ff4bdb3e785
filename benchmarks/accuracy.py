"""Test accuracy beside the baselines, with default and with tuned settings: `python -m benchmarks.accuracy`."""

from typing import Any

import numpy as np

from benchmarks.real import as_code, print_header, print_row, trained, wanted
from recsys_core.evaluation.metrics import interval
from recsys_core.models.base.registry import MODELS
from recsys_core.store.runs import StoredRun

SEEDS = (0, 1, 2)
BASELINES = ("popularity", "itemknn", "ease")
# The best on validation of the settings that were tried. None means that none led the defaults by 0.002.
TUNED: dict[str, dict[str, dict[str, Any] | None]] = {
    "citeulike": {"gate": None},
    "movielens": {"gate": {"rho": 10, "dropout": 0.3}, "carca": None},
    "lastfm": {"gate": None, "arse": {"slices": 10, "carry": 0.8, "weight_decay": 0.1}},
    "ciao": {"arse": None},
    "epinions": {"arse": None},
    "beauty": {"carca": None},
}
TOO_LARGE = {("ease", "epinions")}  # it would need 15 GB


def figures(runs: list[StoredRun]) -> list[str]:
    """Means over seeds. The interval is over users, of each user's mean over seeds."""
    recall, ndcg = (np.array([run.ranks("test").per_user(name)[:, 9] for run in runs]) for name in ("recall", "ndcg"))
    seeds = ndcg.mean(1)
    return [
        f"{recall.mean():.4f}",
        f"{ndcg.mean():.4f}",
        "{:.4f}–{:.4f}".format(*interval(ndcg.mean(0))),
        f"{seeds.min():.4f}–{seeds.max():.4f}" if len(runs) > 1 else "",
    ]


def main() -> None:
    print_header("Data", "Model", "Settings", "Recall@10", "NDCG@10", "95% interval", "Range of seeds", "Seconds")
    for data, tuned in TUNED.items():
        for model in (*BASELINES, *tuned):
            if not wanted(model, data) or (model, data) in TOO_LARGE:
                continue
            title = MODELS[model].title
            if MODELS[model].baseline:
                run = trained(model, data)
                print_row([data, title, as_code(run.model.fitted), *figures([run]), ""])
                continue
            runs = [trained(model, data, seed=seed) for seed in SEEDS]
            print_row([data, title, "defaults", *figures(runs), f"{runs[0].record.seconds:.0f}"])
            if settings := tuned[model]:
                runs = [trained(model, data, settings, seed) for seed in SEEDS]
                print_row([data, title, as_code(settings), *figures(runs), ""])


if __name__ == "__main__":
    main()
