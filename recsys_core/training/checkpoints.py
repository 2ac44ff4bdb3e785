"""What an interrupted run needs to go on exactly as an unbroken one would."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from recsys_core.models.base.contract import Model
from recsys_core.store import weights
from recsys_core.store.files import reading
from recsys_core.store.runs import CHECKPOINT
from recsys_core.training.loop import Progress, Weights


def write_checkpoint(
    folder: Path, model: Model[Any], optimizer: torch.optim.Optimizer | None, progress: Progress
) -> None:
    """A closed-form model solves afresh each epoch, so only its epochs are kept."""
    tensors = {}
    if optimizer is not None:
        groups = {"model": model.state_dict(), "averaged": progress.averaged, **optimizer.state_dict()["state"]}
        tensors = {f"{group}/{name}": value for group, held in groups.items() for name, value in held.items()}
    weights.write_tensors(folder / CHECKPOINT, tensors, {"history": progress.epochs, "best_epoch": progress.best_epoch})


def restore(folder: Path, model: Model[Any], optimizer: torch.optim.Optimizer | None) -> Progress:
    if not (folder / CHECKPOINT).exists():
        return Progress()
    with reading(folder / CHECKPOINT) as path:
        about, groups = weights.read_about(path), dict[str, dict[str, torch.Tensor]]()
        for key, value in weights.read_tensors(path).items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value
        averaged = {name: value.to(model.device) for name, value in groups.pop("averaged", {}).items()}
        if optimizer is not None:
            _check_shapes(model, groups, averaged)
            model.load_state_dict(groups.pop("model"))
            optimizer.load_state_dict(
                {**optimizer.state_dict(), "state": {int(at): held for at, held in groups.items()}}
            )
        return Progress(about["history"], about["best_epoch"], weights.read_tensors(folder / weights.FILE), averaged)


def _check_shapes(model: Model[Any], groups: dict[str, Weights], averaged: Weights) -> None:
    """A checkpoint may come from an upload, and fused Adam trusts the size of its moments."""
    parameters = dict(model.named_parameters())
    in_order = list(parameters.values())
    found, wanted = [groups["model"], averaged], [model.state_dict(), parameters if averaged else {}]
    for place in groups.keys() - {"model"}:
        moment = in_order[int(place)]
        found.append(groups[place])
        wanted.append({"step": torch.zeros(()), "exp_avg": moment, "exp_avg_sq": moment})
    if list(map(_shapes, found)) != list(map(_shapes, wanted)):
        raise ValueError("its tensors do not fit the run's config and data")


def _shapes(tensors: Mapping[str, torch.Tensor]) -> dict[str, tuple[torch.Size, torch.dtype]]:
    return {name: (value.shape, value.dtype) for name, value in tensors.items()}
