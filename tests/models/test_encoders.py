"""Pretrained word vectors, from a real model: the smallest of those that Heed recommends. It is downloaded once."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file

import recsys_core as heed
from recsys_core.models.ops import encoders
from recsys_core.models.ops.encoders import ENGLISH
from tests.fixtures.tiny import finished, queued, scores
from tests.synthetic import dataset, events_from, village
from tests.variants import scrambled, trained, untrained

pytestmark = pytest.mark.xdist_group("encoder")  # its library takes seconds to import
KINDRED = [
    ("dog puppy kennel", "terrier"),
    ("guitar piano drums", "violin"),
    ("ship harbour sailor", "boat"),
    ("pizza pasta cheese", "lasagna"),
    ("doctor nurse hospital", "surgeon"),
    ("planet comet galaxy", "asteroid"),
]


def hobbies():
    """A user keeps to one of six hobbies. Items 36 and up are untouched, and have a word that no other item has."""
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(KINDRED[item % 6][0].split(), 2, replace=False)) for item in range(36)]
    train = [rng.choice(np.arange(user % 6, 36, 6), 5, replace=False) for user in range(36)]
    return dataset(events_from(train), 36, 42, items={"text": texts + [word for _, word in KINDRED]})


@pytest.mark.parametrize(
    ("name", "settings"),
    [("trio", {"predict": "any", "epochs": 10}), ("gate", {"outer_width": 24, "neighbors": "off", "epochs": 60})],
)
def test_an_item_is_placed_by_a_word_that_training_never_saw(name, settings):
    def placed(make, encoder):
        model = make(name, hobbies(), width=16, cold_dropout=0.5, text_encoder=encoder, **settings).eval()
        best = model.scorer(model.data.train).scores(np.arange(36))[:, 36:].argmax(1).numpy()
        return np.mean(best == np.arange(36) % 6)

    assert placed(trained, ENGLISH) > 0.8
    assert placed(trained, "none") < 0.35


@pytest.mark.parametrize("name", ["trio", "gate"])
def test_a_words_embedding_is_its_own_row_plus_its_mapped_vector(name):
    model = scrambled(name, village(), text_encoder=ENGLISH)
    words = model.vocabularies["words"]
    assert words[-1] == "zyzzyva" and len(model.words) == len(words) - 1
    plain = type(model)(model.config, village(), {k: v for k, v in model.vocabularies.items() if k != "learned words"})
    table = model.pretrained.vectors.float() @ model.from_pretrained + torch.cat([model.words, 0 * model.words[:1]])
    plain.load_state_dict(model.state_dict() | {"words": table}, strict=False)
    ours, theirs = (one.eval().scorer(village().known).scores(np.arange(16)) for one in (model, plain))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_carca_gets_like_features_for_texts_that_share_no_word():
    features = untrained("carca", hobbies(), text_encoder=ENGLISH).batches.attributes.toarray()
    assert list((features[36:] @ features[:36].T).argmax(1) % 6) == list(range(6))


@pytest.fixture
def folder(tmp_path):
    encoders.encode_words(ENGLISH, ["sea"], print)
    return shutil.copytree(snapshot_download(ENGLISH, allow_patterns="config.json"), tmp_path / "encoder")


def test_a_run_needs_its_encoder_only_for_new_words_and_notices_another(folder, tmp_path):
    run = heed.load_run(finished(tmp_path / "run", "trio", text_encoder=str(folder)))
    new = pd.DataFrame({"item_id": ["new"], "text": ["An ocean voyage"]})
    grown = run.add_items(new, tmp_path / "grown")
    assert list(grown.words("new").dropna()["word"]) == ["ocean", "voyage"]
    before = scores(grown.path)

    weights = load_file(folder / "model.safetensors")
    weights["embeddings.word_embeddings.weight"] = weights["embeddings.word_embeddings.weight"].roll(1, 0)
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(heed.HeedError, match="no longer the model"):
        run.add_items(new, tmp_path / "other")

    shutil.rmtree(folder)
    np.testing.assert_array_equal(scores(grown.path), before)
    assert "word" in set(heed.load_run(grown.path).explain("u000", "new").evidence["kind"])
    assert run.add_items(new.assign(text="sea and ships"), tmp_path / "known").added["words"].tolist() == [2]


def test_an_encoder_that_cannot_be_had_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    (tmp_path / "pickled").mkdir()
    (tmp_path / "pickled/pytorch_model.bin").touch()
    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    for name, why in [
        ("nobody/nothing", "Hub did not give"),
        (tmp_path / "pickled", "no safetensors"),
        ("a b/c/d", "neither"),
    ]:
        with pytest.raises(heed.HeedError, match=f"{why}.*--text-encoder"):
            queued(tmp_path / "run", "trio", text_encoder=str(name))
    assert not (tmp_path / "run").exists()
