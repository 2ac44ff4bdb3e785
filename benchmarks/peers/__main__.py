"""`python -m benchmarks.peers PYTHON`, where PYTHON is that of an environment with peers/requirements.txt.

Each side trains on one thread, on the same split, and is judged on the same validation users. Times are the
processor's, and leave out the judging.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.real import dataset, print_header, print_row, trained
from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import quick_check
from recsys_core.models.base.contract import new_model
from recsys_core.models.trio.model import Trio
from recsys_core.store.runs import CPU
from recsys_core.training.loop import Progress, train_epochs

PEERS = {"als": "implicit's ALS", "ease": "RecTools' EASE", "sasrec": "RecTools' SASRec"}
COLUMNS = ["settings", "seconds", "ndcg"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def ours(data: Dataset) -> tuple[pd.DataFrame, np.ndarray]:
    """Trio's curve, whose time includes reading the texts and counting; and the users who judge it."""
    started, judging, curve = time.process_time(), 0.0, []
    model = new_model(Trio, Trio.config_type.resolve(data), data, 0, CPU)
    last = time.process_time()
    for row in train_epochs(model, model.optimizer(), Progress(), 0):
        now = time.process_time()
        judging += (now - last) * (1 - row["train_seconds"] / row["seconds"])
        curve.append((f"defaults, epoch {row['epoch']}", now - started - judging, row["ndcg@10"]))
        last = now
    return pd.DataFrame(curve, columns=COLUMNS), quick_check(model.scorer(data.train)).users


def theirs(peer: str, data: Dataset, judges: np.ndarray, penalty: float) -> pd.DataFrame:
    events = data.events.assign(judge=data.events["user"].isin(judges))
    with tempfile.TemporaryDirectory() as scratch:
        events.rename(columns={"user": "user_id", "item": "item_id"}).to_csv(Path(scratch, "events.csv"), index=False)
        command = Path(sys.argv[1]).absolute(), Path(__file__).with_name("theirs.py"), peer, str(penalty)
        done = subprocess.run(command, cwd=scratch, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, check=True)
    return pd.DataFrame(map(json.loads, done.stdout.splitlines()), columns=COLUMNS)


def print_best(name: str, library: str, curve: pd.DataFrame, trio: pd.DataFrame) -> None:
    print(curve.to_string(), file=sys.stderr)
    best = curve.loc[curve["ndcg"].idxmax()]
    level = next((f"{seconds:.0f}" for seconds in trio["seconds"][trio["ndcg"] >= best["ndcg"]]), "never")
    print_row([name, library, best["settings"], f"{best['ndcg']:.4f}", f"{best['seconds']:.0f}", level])


def main() -> None:
    torch.set_num_threads(1)
    print_header("Data", "Model", "At its best", "Valid NDCG@10", "Its seconds", "Trio's seconds to match it")
    for name in ("citeulike", "beauty"):
        trio, judges = ours(dataset(name))
        print_best(name, "Trio", trio, trio)
        penalty = trained("ease", name).model.fitted["penalty"]  # the same model, which Heed tunes in less time
        for peer, library in PEERS.items():
            print_best(name, library, theirs(peer, dataset(name), judges, penalty), trio)


if __name__ == "__main__":
    main()
