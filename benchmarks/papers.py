"""Each paper's model under its own preset, beside Heed's training of it: `python -m benchmarks.papers`."""

from typing import Any

from benchmarks.real import SEEDS, as_code, cpu_seconds, per_user, print_header, print_row, trained, wanted
from recsys_core.evaluation.paired import paired_change

# The data, the seeds, and any change to the preset. CARCA's 1,800 epochs would take most of a day.
CASES: dict[str, tuple[str, tuple[int, ...], dict[str, Any]]] = {
    "gate": ("citeulike", SEEDS[:1], {}),
    "arse": ("lastfm", SEEDS, {}),
    "carca": ("movielens", SEEDS[:1], {"epochs": 100}),
}


def main() -> None:
    print_header(
        "Model", "Data", "Changed", "Seeds", "NDCG@10", "Gain of Heed's training (95% interval)", "CPU seconds"
    )
    for model, (data, seeds, changes) in CASES.items():
        if wanted(model, data):
            runs = [trained(model, data, changes, seed, "paper") for seed in seeds]
            paper, heeds = per_user(runs).mean(0), per_user(trained(model, data, seed=seed) for seed in SEEDS).mean(0)
            gain = paired_change(runs[0].ranks("test").users, paper, heeds)
            print_row(
                [runs[0].title, data, as_code(changes), len(seeds), f"{paper.mean():.4f}", gain, cpu_seconds(*runs)]
            )


if __name__ == "__main__":
    main()
