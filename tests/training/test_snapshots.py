import json

import pytest

import recsys_core as heed
from recsys_core.data.languages import Language
from recsys_core.explain.snapshots import Attention, watched_pair
from recsys_core.models.base.contract import new_model
from recsys_core.models.base.edits import NO_EDIT
from recsys_core.store import zips
from recsys_core.store.activity import stop_file
from recsys_core.store.runs import CPU, SNAPSHOTS, StoredRun
from recsys_core.training.fitting import fit_run
from tests.fixtures.tiny import finished, queued


@pytest.mark.parametrize("model", ["trio", "gate", "arse", "carca"])
def test_the_snapshots_hold_the_attention_of_the_untrained_model_and_of_the_kept_one(model, tmp_path):
    run = StoredRun(finished(tmp_path / "run", model, epochs=3))
    untrained = new_model(run.model_type, run.config, run.data, 0, CPU).eval()
    assert run.snapshots.epochs == [0, 1, 2, 3] and len(run.snapshots.kinds) == len(run.model.attends)
    for epoch, weights in ((0, untrained), (run.record.best_epoch, run.model)):
        for found in weights.scorer(run.data.train).evidence(*watched_pair(run.data), NO_EDIT):
            if found.attention is not None:
                assert run.snapshots.kinds[found.kind.name].weights[epoch] == pytest.approx(found.attention, abs=1e-5)


def test_a_long_training_keeps_few_and_a_resumed_one_keeps_the_same(tmp_path):
    whole = StoredRun(finished(tmp_path / "whole", epochs=20, patience=20))
    cut = queued(tmp_path / "cut", epochs=20, patience=20)
    fit_run(cut, watch=lambda row, _: row["epoch"] == 10 and stop_file(cut).touch())
    fit_run(cut)
    assert StoredRun(cut).snapshots == whole.snapshots
    assert set(whole.snapshots.epochs) == {*range(9), 12, 16, whole.record.best_epoch, 20}


def test_sharpness_runs_from_an_even_split_to_one_piece_and_a_repeated_word_divides_its_weight():
    weights = {0: [0.2, 0.2], 1: [0.75, 0.25], 2: [1, 0]}
    words = Attention(nouns="words", on_text=True, ids=[4, 7], labels=["sea", "ship"], weights=weights)
    assert [words.sharpness(epoch) for epoch in weights] == [0, 0.5, 1]
    assert words.along(Language("en").tokenize("A ship, a sea, a Ship"))[1].tolist() == [0.125, 0.75, 0.125]


def test_they_travel_in_a_zip_and_damaged_ones_are_refused(tmp_path):
    folder = finished(tmp_path / "run")
    (tmp_path / "good.zip").write_bytes(zips.pack(folder))
    assert StoredRun(heed.load_run(tmp_path / "good.zip").path).snapshots == StoredRun(folder).snapshots
    stored = json.loads((folder / SNAPSHOTS).read_bytes())
    stored["kinds"]["word"]["labels"].pop()
    (folder / SNAPSHOTS).write_text(json.dumps(stored))
    (tmp_path / "bad.zip").write_bytes(zips.pack(folder))
    with pytest.raises(heed.HeedError, match=SNAPSHOTS):
        heed.load_run(tmp_path / "bad.zip")
