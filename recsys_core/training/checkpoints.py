"""What an interrupted run needs to go on exactly as an unbroken one would."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from recsys_core.models.base.contract import Model
from recsys_core.store import weights
from recsys_core.store.files import reading
from recsys_core.store.runs import CHECKPOINT
from recsys_core.training.loop import Progress, Weights, averageable


def write_checkpoint(
    folder: Path, model: Model[Any], optimizer: torch.optim.Optimizer | None, progress: Progress
) -> None:
    """A closed-form model solves afresh each epoch, so only its epochs are kept."""
    held: dict[str, Any] = {}
    if optimizer is not None:
        groups = {"model": model.state_dict(), "averaged": progress.averaged, **optimizer.state_dict()["state"]}
        held = {f"{group}/{name}": value for group, values in groups.items() for name, value in values.items()}
    tensors = {key: value for key, value in held.items() if isinstance(value, torch.Tensor)}
    plain = {key: value for key, value in held.items() if key not in tensors}  # some optimizers count in Python
    about = {"history": progress.epochs, "best_epoch": progress.best_epoch, "plain": plain}
    about["groups"] = [_numbers(group) for group in optimizer.param_groups] if optimizer else []
    weights.write_tensors(folder / CHECKPOINT, tensors, about)


def restore(folder: Path, model: Model[Any], optimizer: torch.optim.Optimizer | None) -> Progress:
    if not (folder / CHECKPOINT).exists():
        return Progress()
    with reading(folder / CHECKPOINT) as path:
        about = weights.read_about(path)
        groups = dict[str, dict[str, torch.Tensor]]()
        for key, value in (about.get("plain", {}) | weights.read_tensors(path)).items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = value
        averaged = {name: value.to(model.device) for name, value in groups.pop("averaged", {}).items()}
        if optimizer is not None:
            _check_shapes(model, optimizer, groups, averaged)
            model.load_state_dict(groups.pop("model"))
            optimizer.load_state_dict(
                {**optimizer.state_dict(), "state": {int(at): held for at, held in groups.items()}}
            )
            for own, stored in zip(optimizer.param_groups, about.get("groups", []), strict=False):
                own.update({name: stored[name] for name in _numbers(own).keys() & _numbers(stored).keys()})
        return Progress(about["history"], about["best_epoch"], weights.read_tensors(folder / weights.FILE), averaged)


def _numbers(group: Mapping[str, Any]) -> dict[str, float]:
    """What a schedule may have changed. Switches such as `fused` are never taken from a file."""
    return {name: value for name, value in dict(group).items() if type(value) in (int, float)}


def _check_shapes(
    model: Model[Any], optimizer: torch.optim.Optimizer, groups: dict[str, Weights], averaged: Weights
) -> None:
    """A checkpoint may come from an upload, and a fused optimizer trusts the size of its moments."""
    in_order = [(value, group.get("fused")) for group in optimizer.param_groups for value in group["params"]]
    found = [groups["model"], averaged]
    wanted = [model.state_dict(), averageable(model) if averaged else {}]
    for place in groups.keys() - {"model"}:
        parameter, fused = in_order[int(place)]
        if fused:
            found.append(groups[place])
            wanted.append({name: torch.zeros(()) if name == "step" else parameter for name in groups[place]})
    if list(map(_shapes, found)) != list(map(_shapes, wanted)):
        raise ValueError("its tensors do not fit the run's config and data")


def _shapes(tensors: Mapping[str, torch.Tensor]) -> dict[str, tuple[torch.Size, torch.dtype]]:
    return {name: (torch.as_tensor(value).shape, torch.as_tensor(value).dtype) for name, value in tensors.items()}
