"""What each part is worth, and two other protocols: `python -m benchmarks.ablations`."""

from benchmarks.real import SEEDS, cpu_seconds, per_user, print_header, print_row, trained, wanted
from recsys_core.evaluation.paired import paired_change
from recsys_core.models.registry import MODELS

STUDIES = {"trio": "lastfm", "gate": "lastfm", "arse": "lastfm", "carca": "lastfm+last-event"}


def study(model: str, data: str) -> None:
    variants = {"whole model": {}, **MODELS[model].config_type.ablations}
    found = {label: [trained(model, data, settings, seed) for seed in SEEDS] for label, settings in variants.items()}
    whole = found["whole model"]
    for label, runs in found.items():
        ndcg, named = per_user(runs), [MODELS[model].title, data] if runs is whole else ["", ""]
        change = paired_change(whole[0].ranks("test").users, per_user(whole).mean(0), ndcg.mean(0))
        seeds = ndcg.mean(1)
        figures = f"{seeds.mean():.4f}", f"{seeds.min():.4f}–{seeds.max():.4f}", "" if runs is whole else change
        print_row([*named, label, *figures, cpu_seconds(*runs)])


def main() -> None:
    print_header("Model", "Data", "Variant", "NDCG@10", "Range of seeds", "Change (95% interval)", "CPU seconds")
    for model, data in STUDIES.items():
        if wanted(model, data):
            study(model, data)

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
