"""Training a run in its folder: from the checks before it starts to its stored evaluation."""

import json
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch

from recsys_core.data.dataset import Dataset
from recsys_core.data.splits import shortfall
from recsys_core.errors import HeedError
from recsys_core.evaluation.protocol import SUBSETS
from recsys_core.explain.snapshots import with_snapshot
from recsys_core.models.base.contract import Scorer, new_model
from recsys_core.models.counted.settings import NO_NEW_COUNTS
from recsys_core.models.ops.devices import full_precision
from recsys_core.models.ops.encoders import Say, check_encoder
from recsys_core.models.registry import model_named
from recsys_core.progress import print_warnings
from recsys_core.store import weights
from recsys_core.store.activity import mark, stop_file, stoppable
from recsys_core.store.files import write_text
from recsys_core.store.record import FORMAT, update_record
from recsys_core.store.runs import (
    AUDIT,
    CHECKPOINT,
    CPU,
    EPOCHS,
    SNAPSHOTS,
    UNTRAINED,
    StoredRun,
    new_run,
    ranks_file,
    refuse_taken,
    write_evaluation,
    write_ranks,
)
from recsys_core.training.checkpoints import restore, write_checkpoint
from recsys_core.training.devices import available_devices, check_job, device_for, device_named, explaining_memory
from recsys_core.training.loop import Progress, start_curve, train_epochs

Watcher = Callable[[Mapping[str, Any], int], object]  # an epoch's row, and the most epochs
MAX_SEED = 2**32 - 1
_WAY_OUT = "Resume it as it was started, or choose another {out}."


def create_run(
    folder: Path,
    model: str,
    data: Dataset,
    settings: Mapping[str, Any] | None = None,
    *,
    preset: str | None = None,
    seed: int = 0,
    device: str = "auto",
    name: str | None = None,
    **facts: Any,
) -> StoredRun:
    """Check everything that can be checked, then write a queued run with its own copy of the data.

    `facts` join its record.
    """
    model_type = model_named(model)
    chosen = device_named(device)
    config = model_type.config_type.resolve(data, settings, preset)
    check_seed(seed)
    refuse_taken(folder)
    if chosen == "cpu":
        check_job(model_type, config, data, CPU)
    else:  # a card's memory is checked by the process that trains
        model_type.check(config, data)
    refuse_unjudgeable(data)
    check_encoder(config)
    facts |= {"seed": seed, "device": chosen, "warnings": model_type.lacks(data)}
    with new_run(folder, model_type, config, data, name=name or folder.resolve().name, **facts) as draft:
        mark(draft, "train")
    return StoredRun(folder)


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise HeedError(f"{seed} cannot be a seed.", f"{{seed}} must be from 0 to {MAX_SEED}.")


def refuse_unjudgeable(data: Dataset) -> None:
    if unfit := shortfall(data.events, data.split):
        raise unfit


def fit_run(
    folder: Path, device: str | None = None, watch: Watcher = lambda *_: None, say: Say = lambda _: None
) -> None:
    """Train a queued run, or go on with one that was cut short. A finished run is left alone."""
    run = StoredRun(folder)
    with stoppable(folder, "train", partial(update_record, folder)):
        if run.record.status == "finished":
            return
        if run.model_type.counted and not (folder / CHECKPOINT).exists():
            raise HeedError(NO_NEW_COUNTS, "Use `heed update` to train today's model with its settings.")
        usual = run.record.device if run.record.device in available_devices() else "auto"  # it may have travelled
        with explaining_memory(run.model_type, run.config, run.data):
            chosen, warning = device_for(run.model_type, run.config, run.data, device_named(device or usual))
            if warning:
                update_record(folder, warnings=[*run.record.warnings, warning])
                print_warnings([warning])
            with full_precision():
                _fit(run, chosen, watch, say)


def _fit(run: StoredRun, device: torch.device, watch: Watcher, say: Say) -> None:
    folder = run.folder
    record = run.record
    started = time.perf_counter()
    update_record(folder, format=FORMAT, status="running", message="", device=str(device))

    def note(**changes: Any) -> None:
        update_record(folder, seconds=record.seconds + time.perf_counter() - started, **changes)

    def tell(line: str) -> None:
        say(line)
        note(message=line)

    if run.has_weights and weights.read_about(folder / weights.FILE)["undivided"]:
        note(status="finished")  # it was cut off after its very last write of weights
        (folder / CHECKPOINT).unlink(missing_ok=True)
        return
    earlier = run.model if run.has_weights and (folder / CHECKPOINT).exists() else None
    model = new_model(run.model_type, run.config, run.data, record.seed, device, earlier, tell)
    note(message="")
    optimizer = model.optimizer()
    progress = restore(folder, model, optimizer)
    for stale in (*(ranks_file(folder, on) for on in SUBSETS), folder / AUDIT):
        stale.unlink(missing_ok=True)

    def snapshot(scorer: Scorer[Any], epoch: int) -> None:
        if optimizer is not None and model.attends:
            taken = with_snapshot(run.snapshots, scorer, epoch, progress.best_epoch)
            write_text(folder / SNAPSHOTS, taken.model_dump_json())

    if optimizer is not None and not progress.epochs:
        write_ranks(folder, start_curve(model, progress, snapshot), UNTRAINED)

    for row in train_epochs(model, optimizer, progress, record.seed, stop=stop_file(folder).exists, observe=snapshot):
        if progress.best_epoch == row["epoch"]:
            weights.write_weights(folder, progress.best, model.vocabularies, undivided=False)
        write_checkpoint(folder, model, optimizer, progress)
        write_text(folder / EPOCHS, json.dumps(progress.epochs))
        note(best_epoch=progress.best_epoch)
        watch(row, model.epochs)
    if not progress.best:
        if progress.ending == "diverged":
            raise HeedError("Training diverged in its first epoch: the loss is not finite. Lower learning_rate.")
        note(status="stopped", message="Stopped before the first epoch ended.")
        return

    write_text(folder / EPOCHS, json.dumps(progress.epochs))
    progress.best.clear()  # the model holds them now
    note(best_epoch=progress.best_epoch, valid=write_evaluation(folder, model, record.rules))
    ending = progress.ending
    if record.ends_undivided and ending != "stopped":
        ending = _fit_undivided(run, progress.best_epoch, device, watch) or ending
    kept = f"{'epoch' if optimizer else 'solution'} {progress.best_epoch}"
    note(status="stopped" if ending == "stopped" else "finished", message=_ENDINGS[ending].format(kept))
    if ending != "stopped":
        (folder / CHECKPOINT).unlink(missing_ok=True)


_ENDINGS = {
    "epochs": "",
    "converged": "Validation stopped improving, so the weights of {} are kept.",
    "stopped": "Stopped on request. The weights of {} are kept.",
    "diverged": "Training diverged: the loss or the scores stopped being finite. The weights of {} are kept. "
    "Lower learning_rate.",
}


def _fit_undivided(run: StoredRun, best_epoch: int, device: torch.device, watch: Watcher) -> str | None:
    """Train afresh on every event, for as long as validation found best. Returns an ending, if it is cut short."""
    seed = run.record.seed
    progress = Progress()
    model = new_model(run.model_type, run.config, run.data.undivided(), seed, device)
    optimizer = model.optimizer()
    epochs = range(1 if optimizer else best_epoch, best_epoch + 1)
    rows = train_epochs(model, optimizer, progress, seed, stop=stop_file(run.folder).exists, exactly=epochs)
    for row in rows:
        watch(row, best_epoch)
    if progress.ending != "epochs":
        return progress.ending
    weights.write_weights(run.folder, progress.best, model.vocabularies, undivided=True)
    return None


def check_same_job(
    run: StoredRun, model: str, data: Dataset, settings: Mapping[str, Any] | None, preset: str | None, seed: int | None
) -> None:
    """What is left out is taken from the run; what is given must match it."""
    record = run.record
    config = run.model_type.config_type
    differences = {
        "model": model_named(model).name != record.model,
        "data or split": data.fingerprint != record.fingerprint,
        "seed": seed not in (None, record.seed),
    }
    if not differences["model"]:
        asked = config.checked({**dict(run.config), **config.preset(preset), **(settings or {})})
        differences |= {name: value != getattr(run.config, name) for name, value in asked}
    if differing := [name for name, differs in differences.items() if differs]:
        raise HeedError(f"{run.folder} was started with another {', '.join(differing)}.", _WAY_OUT)
    check_same_contents(run.folder, run.data, data)


def check_same_contents(folder: Path, started: Dataset, given: Dataset) -> None:
    """A job goes on with its own copy of the data, so a change to any table would otherwise be ignored."""
    if changed := [name for name, digest in started.digests.items() if digest != given.digests[name]]:
        raise HeedError(f"{folder} was started with other {', '.join(changed)} than this data has.", _WAY_OUT)
