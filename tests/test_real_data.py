"""On the data in `HEED_REAL_DATA`. The reference figures come from an independent implementation."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import recsys_core as heed
from benchmarks import splits
from benchmarks.real import published, real_data
from recsys_core.data.options import DataOptions
from recsys_core.ingest.importing import import_data
from recsys_core.ingest.load import prepare
from recsys_core.ingest.records import interpret
from recsys_core.ingest.sources import read_source

pytestmark = pytest.mark.skipif("HEED_REAL_DATA" not in os.environ, reason="HEED_REAL_DATA is not set")


@pytest.mark.parametrize(
    ("model", "data", "users", "recall", "ndcg", "within"),
    [
        ("ease", "lastfm", 293, 0.0864, 0.0966, 0.0001),
        # Equally popular items can be ordered in more than one way.
        ("popularity", "lastfm", 293, 0.0474, 0.0511, 0.001),
        ("popularity", "movielens", 610, 0.0377, 0.0192, 0.001),
        ("popularity", "ciao", 444, 0.0183, 0.0214, 0.001),
    ],
)
def test_a_baseline_agrees_with_the_reference(tmp_path, model, data, users, recall, ndcg, within):
    run = heed.train(model, Path(os.environ["HEED_REAL_DATA"]) / data, tmp_path / "run", progress=False)
    result = run.evaluate()
    assert result.users == users
    assert [result.metrics["recall@10"], result.metrics["ndcg@10"]] == pytest.approx([recall, ndcg], abs=within)


@pytest.mark.parametrize(
    ("folder", "model", "counts"),
    [("ml-latest-small", "gate", (610, 0)), ("hetrec2011-lastfm-2k", "trio", (1_892, 25_434))],
)
def test_a_published_folder_imports_with_its_counts_and_trains_and_explains(tmp_path, folder, model, counts):
    imported = import_data(Path(os.environ["HEED_REAL_DATA"], "raw", folder), tmp_path / "tables")
    records = interpret(read_source(imported.folder))
    whole = prepare(records)
    assert (whole.n_users, len(whole.social)) == counts
    if model == "trio":
        assert whole.split == "temporal"
        assert "contact Last.fm staff" in imported.licence and "Acknowledgements" not in imported.licence
    data, brief = prepare(records, DataOptions(core=20)), {"epochs": 1, "width": 8}
    run = heed.train(model, data, tmp_path / "run", settings=brief, progress=False)
    top = run.recommend(user := run.data.user_ids[1], 1).iloc[0]
    receipt = run.explain(user, top["item_id"])
    assert receipt.score == pytest.approx(top["score"], abs=1e-3) and top["title"] != top["item_id"]
    assert receipt.evidence["attention"].notna().any()


def test_a_film_that_was_given_half_a_star_is_no_reason_once_it_is_a_dislike(tmp_path):
    """User 51 gave four Pokémon films half a star each."""
    ratings = pd.read_csv(published("movielens") / "ratings.csv", dtype=str)
    panned = set(ratings.query("userId == '51' and rating == '0.5'")["movieId"])

    def resting_on_panned(name, **options):
        data = heed.load_data(published("movielens"), core=5, **options)
        run = heed.train("itemknn", data, tmp_path / name, progress=False)
        top = run.recommend("51")["item_id"]
        assert not panned & set(top)
        return panned & set(run.effects([("51", item) for item in top])["id"])

    assert resting_on_panned("likes", dislike_below=0) and not resting_on_panned("dislikes")


@pytest.mark.parametrize(("name", "differing"), [("movielens", ["item texts"]), ("lastfm", [])])
def test_the_benchmarks_splits_are_rebuilt_from_the_downloads(tmp_path, monkeypatch, name, differing):
    archive = shutil.make_archive(str(tmp_path / "download"), "zip", published(name))
    monkeypatch.setattr(splits, "download", lambda *_: Path(archive))
    assert splits.build(name, tmp_path)
    built, used = heed.load_data(tmp_path / name), heed.load_data(real_data() / name)
    assert built.fingerprint == used.fingerprint
    assert [what for what, digest in built.digests.items() if digest != used.digests[what]] == differing
