"""The peers' side of the race: `theirs.py PEER PENALTY`, beside events.csv. It imports nothing of Heed's.

It prints a line of JSON for each setting or epoch: which it is, its seconds of training, and its NDCG@10.
"""

import json
import sys
import time
from collections.abc import Callable
from itertools import count, product
from typing import Any

import numpy as np
import pandas as pd
import torch
from implicit.cpu.als import AlternatingLeastSquares
from pytorch_lightning import Trainer
from rectools.dataset import Dataset
from rectools.models import EASEModel, ImplicitALSWrapperModel, SASRecModel

# For Beauty, from the table of hyperparameters in github.com/blondered/transformer_benchmark.
PUBLISHED = {
    "n_factors": 64,
    "n_blocks": 1,
    "n_heads": 1,
    "dropout_rate": 0.2,
    "loss": "sampled_softmax",
    "n_negatives": 256,
    "lr": 0.001,
}
LIMIT = 600  # seconds of SASRec's training, after which no further epoch starts
Judge = Callable[[Any, str, float], float]


def ndcg(lists: pd.DataFrame, held_out: pd.DataFrame) -> float:
    """By Heed's convention: the ideal list holds the user's own held-out items, up to ten."""
    hits = lists.merge(held_out, on=["user_id", "item_id"])
    gained = (1 / np.log2(1 + hits["rank"])).groupby(hits["user_id"]).sum()
    counts = held_out.groupby("user_id").size().clip(upper=10)
    ideal = np.cumsum(1 / np.log2(np.arange(2, 12)))[counts - 1]
    return float((gained.reindex(counts.index, fill_value=0) / ideal).mean())


def seconds_of(fit: Callable[..., Any], *arguments: Any) -> float:
    started = time.process_time()
    fit(*arguments)
    return time.process_time() - started


def als(data: Dataset, judge: Judge) -> None:
    """A grid with few factors, and then the best of it with more."""

    def tried(factors: int, penalty: float, alpha: float) -> float:
        solver = AlternatingLeastSquares(factors, penalty, alpha, num_threads=1, random_state=0)
        model = ImplicitALSWrapperModel(solver)
        return judge(model, f"{factors} factors, penalty {penalty}, alpha {alpha}", seconds_of(model.fit, data))

    best = max(product((3, 30, 300), (10, 40, 160)), key=lambda pair: tried(128, *pair))
    for factors in (256, 512):
        tried(factors, *best)


def ease(data: Dataset, judge: Judge) -> None:
    model = EASEModel(penalty := float(sys.argv[2]))
    judge(model, f"penalty {penalty:g}", seconds_of(model.fit, data))


def sasrec(data: Dataset, judge: Judge) -> None:
    """It pads every history to the longest that it reads, so that is cut to what 19 in 20 users need, or 50."""
    length = min(int(data.interactions.df.groupby("user_id").size().quantile(0.95)), 50)
    quiet: dict[str, Any] = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    model = SASRecModel(
        **PUBLISHED, session_max_len=length, get_trainer_func=lambda **_: Trainer(accelerator="cpu", **quiet)
    )
    spent = 0.0
    for epoch in count(1):
        spent += seconds_of(model.fit_partial, data, 1, 1)
        judge(model, f"{length} past items, epoch {epoch}", spent)
        if spent > LIMIT:
            return


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    events = pd.read_csv("events.csv")
    train, valid = events[events["subset"] == 0], events[(events["subset"] == 1) & events["judge"]]
    when = pd.Timestamp(0) + pd.to_timedelta(train.index, "s")
    data = Dataset.construct(train[["user_id", "item_id"]].assign(weight=1.0, datetime=when))

    def judge(model: Any, settings: str, seconds: float) -> float:
        reached = ndcg(model.recommend(valid["user_id"].unique(), data, 10, filter_viewed=True), valid)
        print(json.dumps([settings, seconds, reached]), flush=True)
        return reached

    {"als": als, "ease": ease, "sasrec": sasrec}[sys.argv[1]](data, judge)


if __name__ == "__main__":
    main()
