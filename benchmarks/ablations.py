"""What each part is worth, the papers' own settings, and two other protocols: `python -m benchmarks.ablations`."""

import time

from benchmarks.real import RUNS, dataset, print_header, print_row, trained, wanted
from recsys_core.evaluation.paired import paired_difference
from recsys_core.models.base.registry import MODELS
from recsys_core.store.activity import stop_file
from recsys_core.store.record import is_run
from recsys_core.store.runs import StoredRun
from recsys_core.training.fitting import create_run, fit_run

PAPER = "paper's settings, equal time"
STUDIES = {
    ("gate", "movielens"): [*MODELS["gate"].config_type.ablations, PAPER],
    ("arse", "lastfm"): [*MODELS["arse"].config_type.ablations, PAPER],
    ("arse", "ciao"): ["no friends", "learned item bias"],
    ("carca", "movielens"): [*MODELS["carca"].config_type.ablations, PAPER],
}


def paper_run(model: str, data: str, seconds: float) -> StoredRun:
    """Stopped at the first epoch's end past that time."""
    folder = RUNS / f"{model}-{data}-paper"
    if not is_run(folder):
        create_run(folder, model, dataset(data), preset="paper", device="cpu")
        deadline = time.monotonic() + seconds
        fit_run(folder, watch=lambda *_: time.monotonic() < deadline or stop_file(folder).touch())  # type: ignore
    return StoredRun(folder)


def main() -> None:
    print_header("Model", "Data", "Variant", "NDCG@10", "Change (95% interval)")
    for (model, data), labels in STUDIES.items():
        if not wanted(model, data):
            continue
        whole = trained(model, data)
        print_row(
            [whole.model_type.title, data, "whole model", f"{whole.ranks('test').means([10])['ndcg@10']:.4f}", ""]
        )
        for label in labels:
            if label == PAPER:
                run = paper_run(model, data, whole.record.seconds)
            else:
                run = trained(model, data, whole.model_type.config_type.ablations[label])
            change = paired_difference(whole.ranks("test"), run.ranks("test"), run.data)
            print_row(["", "", label, f"{change.per_user['after'].mean():.4f}", change])

    if wanted("gate", "citeulike"):
        run = trained("gate", "citeulike+items")
        ranks = run.ranks("test")
        chance = (10 / (run.data.n_items - run.data.known.lengths[ranks.users])).mean()
        recall = ranks.means([10])["recall@10"]
        print(f"\nGATE on unseen items: Recall@10 {recall:.4f}, {recall / chance:.0f} times a random {chance:.5f}")
    if wanted("carca", "beauty"):
        means = trained("carca", "beauty").ranks("test", "sampled").means([10])
        print(f"CARCA on beauty, sampled: hit rate@10 {means['hit_rate@10']:.4f}, NDCG@10 {means['ndcg@10']:.4f}")


if __name__ == "__main__":
    main()
