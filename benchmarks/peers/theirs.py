"""The peers' side: `theirs.py TASK CSV SECONDS`. It prints one line of JSON, and imports nothing of Heed's.

Each gets the same split and the same 3,000 validation users as Heed. Only its training is on the clock.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

GOAL = 0.06
LENGTH = 20  # of a history. The mean is 7, so the usual 50 would only slow a padded model.


def ndcg(lists: pd.DataFrame, held_out: pd.DataFrame) -> float:
    """For one held-out item a user."""
    return float((1 / np.log2(1 + lists.merge(held_out, on=["user_id", "item_id"])["rank"])).sum() / len(held_out))


def rectools_data(events: pd.DataFrame) -> Any:
    from rectools.dataset import Dataset

    when = pd.Timestamp(0) + pd.to_timedelta(events.index, "s")
    return Dataset.construct(events[["user_id", "item_id"]].assign(weight=1.0, datetime=when))


def rectools_ease(train: pd.DataFrame, valid: pd.DataFrame, _: float) -> dict[str, float]:
    from rectools.models import EASEModel

    data, started = rectools_data(train), time.perf_counter()
    lists = EASEModel(regularization=30).fit(data).recommend(valid["user_id"], data, 10, filter_viewed=True)
    return {"ndcg": ndcg(lists, valid), "seconds": time.perf_counter() - started}


def race(epoch: Callable[[], object], judge: Callable[[], float], most: float) -> dict[str, float]:
    """Train until the goal, or for `most` seconds."""
    seconds, best, epochs = 0.0, 0.0, 0
    while seconds < most and best < GOAL:
        started = time.perf_counter()
        epoch()
        seconds, best, epochs = seconds + time.perf_counter() - started, max(best, judge()), epochs + 1
    return {"ndcg": best, "seconds": seconds, "epochs": epochs}


def rectools_sasrec(train: pd.DataFrame, valid: pd.DataFrame, most: float) -> dict[str, float]:
    from pytorch_lightning import Trainer
    from rectools.models import SASRecModel

    def trainer(**_: Any) -> Any:
        return Trainer(accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)

    data, valid = rectools_data(train), valid[valid["watched"]]
    size = {"n_factors": 64, "n_blocks": 1, "n_heads": 1, "session_max_len": LENGTH}
    model = SASRecModel(**size, loss="softmax", dropout_rate=0.3, lr=0.003, get_trainer_func=trainer)
    return race(
        lambda: model.fit_partial(data, 1, 1),
        lambda: ndcg(model.recommend(valid["user_id"], data, 10, filter_viewed=True), valid),
        most,
    )


def recbole_sasrec(train: pd.DataFrame, valid: pd.DataFrame, most: float) -> dict[str, float]:
    """Its model and its way of training, on every prefix of every history, in a bare loop."""
    from recbole.model.sequential_recommender.sasrec import SASRec

    class Sized:
        def num(self, _: str) -> int:
            return int(max(train["item_id"].max(), valid["item_id"].max())) + 2

    fields = {"USER_ID_FIELD": "user", "ITEM_ID_FIELD": "item", "LIST_SUFFIX": "s", "NEG_PREFIX": "neg_"}
    size = {"n_layers": 1, "n_heads": 1, "hidden_size": 64, "inner_size": 64, "MAX_ITEM_LIST_LENGTH": LENGTH}
    dropout = {"hidden_dropout_prob": 0.3, "attn_dropout_prob": 0.3}
    rest = {"hidden_act": "gelu", "layer_norm_eps": 1e-12, "initializer_range": 0.02, "loss_type": "CE"}
    model = SASRec({**fields, **size, **dropout, **rest, "ITEM_LIST_LENGTH_FIELD": "length", "device": "cpu"}, Sized())
    histories = (train["item_id"] + 1).groupby(train["user_id"]).agg(list)  # 0 is its padding

    def batch(prefixes: list[list[int]]) -> dict[str, torch.Tensor]:
        cut = [prefix[-LENGTH:] for prefix in prefixes]
        items = torch.tensor([prefix + [0] * (LENGTH - len(prefix)) for prefix in cut])
        return {"items": items, "length": torch.tensor(list(map(len, cut)))}

    examples = batch([history[:end] for history in histories for end in range(1, len(history))])
    examples["item"] = torch.tensor([item for history in histories for item in history[1:]])
    valid, optimizer = valid[valid["watched"]], torch.optim.Adam(model.parameters(), 0.003)
    pasts = list(histories[valid["user_id"]])

    def epoch() -> None:
        for rows in torch.randperm(len(examples["item"])).split(1024):
            optimizer.zero_grad()
            model.train().calculate_loss({name: column[rows] for name, column in examples.items()}).backward()
            optimizer.step()

    @torch.no_grad()
    def judge() -> float:
        scores = model.eval().full_sort_predict(batch(pasts))
        for row, past in zip(scores, pasts, strict=True):
            row[[0, *past]] = -torch.inf
        top = {"user_id": valid["user_id"].repeat(10).to_numpy(), "item_id": scores.topk(10).indices.ravel() - 1}
        return ndcg(pd.DataFrame(top).assign(rank=np.tile(np.arange(1, 11), len(valid))), valid)

    return race(epoch, judge, most)


if __name__ == "__main__":
    torch.manual_seed(0)
    events = pd.read_csv(Path(sys.argv[2]))
    task = {work.__name__: work for work in (rectools_ease, rectools_sasrec, recbole_sasrec)}[sys.argv[1]]
    print(json.dumps(task(events[events["subset"] == 0], events[events["subset"] == 1], float(sys.argv[3]))))
