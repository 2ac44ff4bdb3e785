"""What event weights do to accuracy: Last.fm's listening counts, with and without `--column weight=weight`."""

import tempfile
from pathlib import Path

import recsys_core as heed
from benchmarks.real import print_header, print_row, published, wanted
from recsys_core.evaluation.paired import paired_change
from recsys_core.models.registry import model_named

MODELS = ("popularity", "itemknn", "ease")


def main() -> None:
    plays = published("lastfm") / "user_artists.dat"
    ids = {"user_id": "userID", "item_id": "artistID"}
    # The counts have no dates, and each user's rows are sorted by artist, so the split is random.
    plain, weighted = (
        heed.load_data(plays, columns=ids | weight, core=5, split="random") for weight in ({}, {"weight": "weight"})
    )
    assert plain.fingerprint == weighted.fingerprint
    print(f"{plain.n_users:,} users, {plain.n_items:,} artists, {len(plain.events):,} events\n")
    print_header("Model", "NDCG@10, every event alike", "Weighted by plays", "Change (95% interval)")
    for model in (model for model in MODELS if wanted(model, "lastfm")):
        with tempfile.TemporaryDirectory() as scratch:
            runs = [
                heed.train(model, data, Path(scratch, str(data.has_weights)), device="cpu", progress=False)
                for data in (plain, weighted)
            ]
            before, after = (run.evaluate().per_user for run in runs)
            change = paired_change(before["user_id"], before["ndcg@10"].to_numpy(), after["ndcg@10"].to_numpy())
            means = (f"{table['ndcg@10'].mean():.4f}" for table in (before, after))
            print_row([model_named(model).title, *means, change])


if __name__ == "__main__":
    main()
