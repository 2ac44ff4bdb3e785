"""`python -m benchmarks.peers PYTHON`, where PYTHON is that of an environment with peers/requirements.txt.

Each side trains on one thread, on the same split, and is judged on the same validation users after every epoch.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.real import dataset, print_header, print_row
from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import VALID_USERS, rank_held_out
from recsys_core.models.base.contract import new_model
from recsys_core.models.registry import MODELS
from recsys_core.store.runs import CPU
from recsys_core.training.loop import Progress, train_epochs

LEVELS = (0.02, 0.03, 0.04, 0.05, 0.06)  # of validation NDCG@10
LIMIT = 3600  # seconds of training, after which no further epoch starts
Epochs = Iterable[tuple[float, float]]  # each one's seconds of training, and the NDCG@10 after it


def race(library: str, epochs: Epochs) -> None:
    spent, reached = [0.0], [0.0]
    for seconds, ndcg in epochs:
        spent, reached = [*spent, spent[-1] + seconds], [*reached, ndcg]
        print(f"{library}: {ndcg:.4f} after {spent[-1]:.0f} s", file=sys.stderr)
        if ndcg >= LEVELS[-1] or spent[-1] > LIMIT:
            break
    firsts = (np.argmax(np.array(reached) >= level) for level in LEVELS)
    cells = [f"{spent[epoch]:,.0f} ({epoch})" if epoch else "not reached" for epoch in firsts]
    print_row([library, *cells, f"{max(reached):.4f} after {spent[-1]:,.0f} s"])


def rectools(data: Dataset, watched: np.ndarray) -> Iterator[tuple[float, float]]:
    events = data.events.assign(watched=data.events["user"].isin(watched))
    with tempfile.TemporaryDirectory() as scratch:
        events.rename(columns={"user": "user_id", "item": "item_id"}).to_csv(Path(scratch, "events.csv"), index=False)
        command = Path(sys.argv[1]).absolute(), Path(__file__).with_name("theirs.py"), "events.csv"
        with subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE) as peer:
            try:
                yield from map(json.loads, peer.stdout or ())
            finally:
                peer.kill()


def main() -> None:
    torch.set_num_threads(1)
    data, carca = dataset("beauty"), MODELS["carca"]
    print_header("Library", *map(str, LEVELS), "Best")
    model = new_model(carca, carca.config_type.resolve(data), data, 0, CPU)
    rows = train_epochs(model, model.optimizer(), Progress(), 0)
    race("Heed's CARCA", ((row["train_seconds"], row["ndcg@10"]) for row in rows))
    race("RecTools' SASRec", rectools(data, rank_held_out(model, "valid", most_users=VALID_USERS).users))


if __name__ == "__main__":
    main()
