"""The shell commands that read data, train a run or make a sweep again."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import command_line, with_commas
from recsys_core.data.options import DataOptions
from recsys_core.models.base.config import Config, NeuralConfig, spelled, typed
from recsys_core.models.counted.settings import NO_NEW_COUNTS
from recsys_core.models.registry import ORIGINS, Origin, model_named, trainable_models
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import Plan


def train_command(model: str, config: Config, data: Dataset, source: str, seed: int) -> str:
    """The command that trains with this config. `source` is what `--data` takes."""
    options = _set_options(config, data)
    start = [*_heed(model), "train", model, "--data", source, "--out", "new-run", "--seed", str(seed)]
    return command_line([*start, *options])


def run_command(key: str, run: StoredRun) -> str:
    """The command that trains a listed run again, on its own copy of the data."""
    if run.model_type.name not in trainable_models():
        return "# It was trained outside Heed."
    if run.model_type.counted:
        return f"# {NO_NEW_COUNTS}"
    if run.added is not None:
        return "# It was made from another run by `heed add-items`, with no training."
    config = run.config
    if run.record.status != "finished" and isinstance(config, NeuralConfig) and run.epochs_done:
        config = config.model_copy(update={"epochs": run.epochs_done})  # it ends where the run was cut short
    trained = train_command(run.model_type.name, config, run.data, key, run.record.seed)
    rules = run.record.rules
    if not rules:
        return trained
    given = rules.given | ({"exclude": with_commas(rules.exclude)} if rules.exclude else {})
    flags = [
        f"--{name.replace('_', '-')}={value}"
        for name, values in given.items()
        for value in (values if isinstance(values, tuple) else [values])
    ]
    return f"{trained} && {command_line([*_heed(run.record.model), 'steer', 'new-run', '--out', 'steered', *flags])}"


def sweep_command(plan: Plan, data: Dataset, source: str) -> str:
    options = _set_options(model_named(plan.model).config_type.checked(plan.base), data)
    for name, values in plan.vary.items():
        options += ["--vary", f"{name}={','.join(map(typed, values))}"]
    if plan.is_search:
        budget = {"--search": ",".join(plan.searched), "--trials": plan.trials, "--minutes": plan.minutes}
        options += [str(part) for pair in budget.items() if pair[1] is not None for part in pair]
    else:
        options += [] if plan.vary else ["--ablate"]
        options += ["--seeds", str(plan.seeds)]
    start = [*_heed(plan.model), "sweep", plan.model, "--data", source, "--out", "new-sweep", "--seed", str(plan.seed)]
    return command_line([*start, *options])


def resume_command(model: str, folder: Path) -> str:
    return command_line([*_heed(model), "train", model, "--data", str(folder), "--out", str(folder), "--resume"])


def _heed(model: str) -> list[str]:
    plugin = ORIGINS.get(model, Origin()).plugin
    return ["heed", "--plugin", plugin] if plugin else ["heed"]


def _set_options(config: Config, data: Dataset) -> list[str]:
    defaults = type(config).resolve(data)
    changed = spelled({name: value for name, value in config if value != getattr(defaults, name)})
    return [part for setting in changed for part in ("--set", setting)]


def flags(options: DataOptions) -> list[str]:
    """The flags for the options that are set."""
    words = []
    given = options.given
    for option in fields(options):
        value = given.get(option.name)
        flag = option.metadata["flag"]
        if isinstance(value, bool):
            words.append(flag.split("/")[0 if value else 1])
        elif value is not None:
            words += [word for entry in _entries(value) for word in (flag, entry)]
    return words


def commands(source: str, options: DataOptions, models: Sequence[str]) -> str:
    """One line that inspects the data with these options, and one that trains each model on it."""
    lines = [["heed", "inspect", source]]
    lines += [["heed", "train", model, "--out", f"runs/{model}", "--data", source] for model in models]
    return "\n".join(command_line([*line, *flags(options)]) for line in lines)


def _entries(value: Any) -> list[str]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [str(value)]
    spelt = {key: with_commas(entry) if isinstance(entry, list) else entry for key, entry in value.items()}
    return [entry if key in ("", "interactions") else f"{key}={entry}" for key, entry in spelt.items()]
