"""What Trio's learning is worth, against its own parts alone: `python -m benchmarks.controls`."""

import numpy as np

from benchmarks.real import SEEDS, control_per_user, per_user, print_header, print_row, trained, wanted
from recsys_core.evaluation.paired import paired_change
from recsys_core.models.trio.about import HISTORY
from recsys_core.models.trio.config import TrioConfig

# The counts alone have so few weights that one seed does.
TRAINED: dict[str, dict[str, tuple[int, ...]]] = {
    "citeulike": {"counts alone": SEEDS[:1]},
    "movielens": {"counts alone": SEEDS[:1], "no counts": SEEDS},
    "beauty": {"counts alone": SEEDS[:1]},
}


def main() -> None:
    print_header("Data", "Control", "NDCG@10", "Trio's gain (95% interval)")
    for data in (data for data in TRAINED if wanted("trio", data)):
        runs = [trained("trio", data, seed=seed) for seed in SEEDS]
        controls = {"uniform attention": control_per_user(runs, HISTORY)}
        for label, seeds in TRAINED[data].items():
            controls[label] = per_user(trained("trio", data, TrioConfig.ablations[label], seed) for seed in seeds)
        whole = per_user(runs).mean(0)
        for label, ndcg in controls.items():
            print_row([data, label, f"{ndcg.mean():.4f}", paired_change(np.arange(len(whole)), ndcg.mean(0), whole)])


if __name__ == "__main__":
    main()
