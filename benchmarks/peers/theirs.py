"""RecTools' side of the race: `theirs.py CSV`. It prints a line of JSON an epoch, and imports nothing of Heed's."""

import json
import sys
import time
from typing import Any

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Trainer
from rectools.dataset import Dataset
from rectools.models import SASRecModel

# For Beauty, from the table of hyperparameters in github.com/blondered/transformer_benchmark.
PUBLISHED = {
    "n_factors": 64,
    "n_blocks": 1,
    "n_heads": 1,
    "dropout_rate": 0.2,
    "session_max_len": 50,
    "loss": "sampled_softmax",
    "n_negatives": 256,
    "lr": 0.001,
}
EPOCHS = 200


def ndcg(lists: pd.DataFrame, held_out: pd.DataFrame) -> float:
    """For one held-out item a user."""
    return float((1 / np.log2(1 + lists.merge(held_out, on=["user_id", "item_id"])["rank"])).sum() / len(held_out))


def quiet_trainer(**_: Any) -> Any:
    return Trainer(accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    events = pd.read_csv(sys.argv[1])
    train, valid = events[events["subset"] == 0], events[(events["subset"] == 1) & events["watched"]]
    when = pd.Timestamp(0) + pd.to_timedelta(train.index, "s")
    data = Dataset.construct(train[["user_id", "item_id"]].assign(weight=1.0, datetime=when))
    model = SASRecModel(**PUBLISHED, get_trainer_func=quiet_trainer)
    for _ in range(EPOCHS):
        started = time.process_time()
        model.fit_partial(data, 1, 1)
        seconds = time.process_time() - started
        reached = ndcg(model.recommend(valid["user_id"], data, 10, filter_viewed=True), valid)
        print(json.dumps([seconds, reached]), flush=True)


if __name__ == "__main__":
    main()
