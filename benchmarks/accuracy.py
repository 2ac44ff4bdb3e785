"""Test accuracy with default settings, beside the baselines: `python -m benchmarks.accuracy`."""

from benchmarks.real import (
    SEEDS,
    as_code,
    control_per_user,
    cpu_seconds,
    dataset,
    per_user,
    print_header,
    print_row,
    trained,
    wanted,
)
from recsys_core.evaluation.metrics import interval
from recsys_core.models.registry import MODELS
from recsys_core.store.runs import StoredRun

BASELINES = ("popularity", "trending", "itemknn", "ease")
JUDGED = {
    "citeulike": ("trio", "gate"),
    "movielens": ("trio", "gate", "carca"),
    "lastfm": ("trio", "gate", "arse"),
    "ciao": ("trio", "arse"),
    "epinions": ("trio", "arse"),
    "beauty": ("trio", "carca"),
}
TOO_LARGE = {("ease", "epinions")}  # it would need 15 GB


def figures(runs: list[StoredRun]) -> list[str]:
    """Means over seeds. The interval is over users, of each user's mean over seeds."""
    recall, ndcg = per_user(runs, "recall"), per_user(runs)
    seeds = ndcg.mean(1)
    return [
        f"{recall.mean():.4f}",
        f"{ndcg.mean():.4f}",
        "{:.4f}–{:.4f}".format(*interval(ndcg.mean(0))),
        f"{seeds.min():.4f}–{seeds.max():.4f}" if len(runs) > 1 else "",
    ]


def main() -> None:
    print_header(
        "Data",
        "Model",
        "Settings",
        "Recall@10",
        "NDCG@10",
        "95% interval",
        "Range of seeds",
        "Untrained",
        "CPU seconds",
    )
    for data, models in JUDGED.items():
        for model in (*BASELINES, *models):
            if not wanted(model, data) or (model, data) in TOO_LARGE:
                continue
            if model not in BASELINES:
                runs = [trained(model, data, seed=seed) for seed in SEEDS]
                untrained = f"{control_per_user(runs).mean():.4f}"
                print_row([data, MODELS[model].title, "defaults", *figures(runs), untrained, cpu_seconds(*runs)])
            elif model != "trending" or dataset(data).has_times:
                run = trained(model, data)
                print_row([data, MODELS[model].title, as_code(run.model.fitted), *figures([run]), "", ""])


if __name__ == "__main__":
    main()
