"""Words and new items, with and without a text encoder: `python -m benchmarks.words [PART]`.

The parts are `encoding`, `seeds`, `cold` and `added`.
"""

import os
import sys
import tempfile
from typing import Any

import numpy as np
import pandas as pd

import recsys_core as heed
from benchmarks.real import RUNS, dataset, print_header, print_row, real_data, timed, trained
from recsys_core.data.languages import Language
from recsys_core.data.text import choose_words
from recsys_core.evaluation.protocol import at_most
from recsys_core.explain.items import item_words, leading_words, reader_of
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.ops.encoders import ENGLISH, MULTILINGUAL, encode_words
from recsys_core.store.runs import StoredRun

ENCODERS = {"none": {}, "all-MiniLM-L6-v2": {"text_encoder": ENGLISH}}
OTHER_FORMS = {"network": "networks", "protein": "proteins", "behavior": "behaviour", "organization": "organisation"}


def encoding() -> None:
    texts = [*dataset("citeulike").texts, *dataset("movielens").texts]
    words = choose_words(texts, Language("en"))
    for name in (ENGLISH, MULTILINGUAL):
        encode_words(name, ["sea"], print)  # any download, and the library's import, are not timed
        with tempfile.TemporaryDirectory() as os.environ["HEED_HOME"]:
            first, again = (timed(encode_words, name, words, len)[0] for _ in range(2))
        print(f"{name}: the {len(words):,} words of {len(texts):,} items in {first:.0f} s, and then in {again:.2f} s.")


def seeds() -> None:
    """On items of which 20 or more distinct words are read. Two seeds could not but agree on a short title."""
    print_header(
        "Model", "Encoder", "Top five shared", "By one occurrence", "By chance", "Forms of one sign", "Test NDCG@10"
    )
    for model in ("trio", "gate"):
        for label, settings in ENCODERS.items():
            runs = [trained(model, "citeulike", settings, seed) for seed in (0, 1)]
            vocabulary = reader_of(runs[0].judged)[0].vocabulary
            sizes = np.array([len(set(vocabulary.read(text))) for text in vocabulary.texts])
            items = at_most(300, np.flatnonzero(sizes >= 20)).tolist()
            shared = [
                f"{np.mean([len(leading(runs[0].judged, item) & leading(runs[1].judged, item)) for item in items]):.1f}"
                for leading in (_leading_in_all, _leading_by_one_occurrence)
            ]
            ndcg = np.mean([run.ranks("test").means([10])["ndcg@10"] for run in runs])
            agreeing = _forms_agree(runs[0])
            print_row([model, label, *shared, f"{np.mean(25 / sizes[items]):.1f}", agreeing, f"{ndcg:.4f}"])


def _leading_in_all(scorer: Scorer[Any], item: int) -> set[str]:
    return set(leading_words(scorer, item))


def _leading_by_one_occurrence(scorer: Scorer[Any], item: int) -> set[str]:
    """A word that is repeated would lead in both runs even if nothing had been learned."""
    tokens = item_words(scorer, item).tokens.drop_duplicates("spelling")
    return set(tokens.nlargest(5, "attention")["spelling"])


def _forms_agree(run: StoredRun) -> str:
    """How often a word's effect keeps its sign when the text has its plural or its British spelling instead."""
    signs = []
    for word, other in OTHER_FORMS.items():
        texts = pd.Series(run.data.texts).str.lower()
        for item, text in texts[texts.str.match(rf".{{0,100}}\b{word}\b")].head(10).items():
            retyped = Edit(texts=((item, text.replace(word, other, 1)),))
            before, after = (item_words(run.judged, item, edit).tokens for edit in (Edit(), retyped))
            place = before["word"].str.lower().str.contains(word).idxmax()
            signs.append(before["effect"][place] * after["effect"][place] > 0)
    return f"{np.sum(signs)} of {len(signs)}"


def cold() -> None:
    print_header("Model", "Encoder", "Recall@10 with whole items held out")
    for model in ("trio", "gate"):
        for label, settings in ENCODERS.items():
            recall = trained(model, "citeulike+items", settings).ranks("test").means([10])["recall@10"]
            print_row([model, label, f"{recall:.4f}"])


def added() -> None:
    """A twentieth of MovieLens' films leave the data. Trio is trained on the rest, and then they are added."""
    whole = dataset("movielens")
    new = whole.items.index[np.random.default_rng(0).choice(whole.n_items, whole.n_items // 20, replace=False)]
    events, items = (
        pd.read_csv(real_data() / f"movielens/{name}.csv.gz", dtype=str) for name in ("interactions", "items")
    )
    rest = heed.load_data(events[~events["item_id"].isin(new)], items=items[~items["item_id"].isin(new)])
    took = whole.today.matrix[:, whole.items.index.get_indexer(new)].toarray() > 0
    print_header("Encoder", "Their places", "Cost in NDCG@10", "Recall@10 among themselves", "By chance")
    for label, settings in ENCODERS.items():
        run = heed.train("trio", rest, RUNS / f"trio-without-{label}", settings=settings, resume=True, progress=False)
        with tempfile.TemporaryDirectory() as folder:
            grown = run.add_items(items.set_index("item_id").loc[new].reset_index(), f"{folder}/grown")
            assert grown.added is not None
            places = grown.added["reach"].sum() / (10 * rest.n_users)
            cost = 1 - grown.evaluate().metrics["ndcg@10"] / run.evaluate().metrics["ndcg@10"]
            scores = StoredRun(grown.path).today.scores(np.arange(rest.n_users))[:, rest.n_items :]
        hits = np.take_along_axis(took, scores.topk(10).indices.numpy(), 1).sum(1)
        recall = np.mean(hits[took.any(1)] / took.sum(1)[took.any(1)])
        print_row([label, f"{places:.1%}", f"{cost:.1%}", f"{recall:.3f}", f"{10 / len(new):.3f}"])


if __name__ == "__main__":
    for part in (encoding, seeds, cold, added):
        if sys.argv[1:] in ([], [part.__name__]):
            part()
