"""Items that a model was not trained with: the model that ranks them too, and how many users each one reaches."""

from typing import Any

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.text import WORDS, Vocabulary
from recsys_core.errors import HeedError
from recsys_core.evaluation.protocol import to_list
from recsys_core.models.base.contract import ItemReader, Model, Scorer, pretrained_in
from recsys_core.models.ops.devices import seeded
from recsys_core.models.ops.encoders import Say
from recsys_core.rank.ranking import rank_users


def check_takes_new_items(model: Model[Any]) -> None:
    if not model.takes_new_items:
        raise HeedError(
            f"This {model.title} run was not trained to rank an item from its words and attributes alone.",
            "Use a Trio or GATE run that reads them, with cold_dropout above 0. Or train again with `heed update`.",
        )


def grown(model: Model[Any], data: Dataset, items: np.ndarray, say: Say) -> Model[Any]:
    """The same weights, over data in which these items are new or changed. A text encoder reads their new words."""
    vocabularies = dict(model.vocabularies)
    known = len(model.vocabularies[WORDS])
    if pretrained_in(model):
        unknown = Vocabulary(vocabularies, data).lacking(data.texts[item] for item in items)
        vocabularies[WORDS] = [*vocabularies[WORDS], *unknown]
    with seeded(0, 0):
        larger = type(model)(model.config, data, vocabularies).eval().requires_grad_(False)
    larger.take_over(model)
    if (pretrained := pretrained_in(larger)) and len(vocabularies[WORDS]) > known:
        pretrained.fill_from(known, say)
    return larger.to(model.device)


def reach_of(scorer: Scorer[Any], items: np.ndarray, first_new: int) -> pd.DataFrame:
    """For each item: whether it is `new`, the `words` read of it, and in the top ten of how many `users` it is."""
    assert isinstance(scorer, ItemReader)
    data = scorer.data
    users = to_list(np.arange(scorer.data.n_users), scorer.data.n_items)
    listed = rank_users(scorer, users, 10).items
    vocabulary = scorer.vocabulary
    return pd.DataFrame(
        {
            "item_id": data.items.index[items],
            "title": data.titles[items],
            "new": items >= first_new,
            "words": [len(vocabulary.read(vocabulary.texts[item])) for item in items],
            "reach": np.bincount(listed[listed >= 0], minlength=data.n_items)[items],
            "users": len(users),
        }
    )


def in_words(added: pd.DataFrame) -> str:
    new = int(added["new"].sum())
    users = added["users"].iloc[0]
    reach = added["reach"]
    return (
        f"Items added: {new:,}. Items changed: {len(added) - new:,}. They fill {reach.sum() / (10 * users):.1%} of the "
        f"places in {users:,} users' top 10, and {(reach > 0).sum():,} of them are in at least one list."
    )
