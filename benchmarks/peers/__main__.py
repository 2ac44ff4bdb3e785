"""`python -m benchmarks.peers PYTHON`, where PYTHON is that of an environment with peers/requirements.txt."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.peers.theirs import GOAL
from benchmarks.real import dataset, print_header, print_row
from recsys_core.evaluation.protocol import rank_held_out
from recsys_core.models.base.registry import MODELS
from recsys_core.store.runs import CPU
from recsys_core.training.loop import VALID_USERS, Progress, new_model, train_epochs

PATIENCE = 2  # a peer is stopped after this many times Heed's time
LIMIT = 900  # seconds, for any one piece of work


def main() -> None:
    data, ease, carca = dataset("beauty"), MODELS["ease"], MODELS["carca"]
    print_header("Work", "Library", "Seconds", "Valid NDCG@10", "Epochs")

    started = time.perf_counter()
    model = new_model(ease, ease.config_type.checked({"penalty": 30}), data, 0, CPU)
    list(train_epochs(model, None, Progress(), 0, exactly=range(1, 2)))
    reached = rank_held_out(model, "valid").means([10])["ndcg@10"]
    print_row(["EASE, fit and evaluate", "Heed", f"{time.perf_counter() - started:.1f}", f"{reached:.4f}", ""])

    model, progress = new_model(carca, carca.config_type.resolve(data), data, 0, CPU), Progress()
    last = next(row for row in train_epochs(model, model.optimizer(), progress, 0) if row["ndcg@10"] >= GOAL)
    seconds = sum(row["train_seconds"] for row in progress.epochs)
    print_row([f"Training to {GOAL}", "Heed's CARCA", f"{seconds:.1f}", f"{last['ndcg@10']:.4f}", last["epoch"]])

    watched = rank_held_out(model, "valid", most_users=VALID_USERS).users
    events = data.events.assign(watched=data.events["user"].isin(watched))
    with tempfile.TemporaryDirectory() as scratch:
        events.rename(columns={"user": "user_id", "item": "item_id"}).to_csv(Path(scratch, "events.csv"), index=False)
        for work, library, task in (
            ("EASE, fit and evaluate", "RecTools", "rectools_ease"),
            (f"Training to {GOAL}", "RecBole's SASRec", "recbole_sasrec"),
            (f"Training to {GOAL}", "RecTools' SASRec", "rectools_sasrec"),
        ):
            script = Path(__file__).with_name("theirs.py")
            command = [str(Path(sys.argv[1]).absolute()), str(script), task, "events.csv", str(PATIENCE * seconds)]
            try:
                found = json.loads(subprocess.check_output(command, cwd=scratch, timeout=LIMIT).splitlines()[-1])
            except subprocess.TimeoutExpired:
                print_row([work, library, f"over {LIMIT}", "", ""])
                continue
            print_row([work, library, f"{found['seconds']:.1f}", f"{found['ndcg']:.4f}", found.get("epochs", "")])


if __name__ == "__main__":
    main()
