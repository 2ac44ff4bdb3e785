"""A run's folder, read lazily. docs/formats.md states the format."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from recsys_core.data.dataset import Dataset
from recsys_core.data.limits import check_numbers
from recsys_core.data.rules import Rules
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import MAX_K
from recsys_core.evaluation.paired import Gain, gain_over, rank_untrained
from recsys_core.evaluation.protocol import SUBSETS, Ranks, rank_all_held_out, rank_held_out
from recsys_core.explain.snapshots import Snapshots
from recsys_core.explain.verdicts import Audit
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model, NeuralModel, Scorer
from recsys_core.models.counted.settings import as_stored
from recsys_core.models.registry import ORIGINS, ModelType, Origin, model_of_run
from recsys_core.rank.steering import steered
from recsys_core.store import weights
from recsys_core.store.activity import shown_status
from recsys_core.store.datasets import read_dataset, read_table, write_dataset
from recsys_core.store.files import atomically, reading, refuse_existing, write_text
from recsys_core.store.record import Record, is_run, read_record, write_record
from recsys_core.version import __version__

DATA = "data"
EPOCHS = "history.json"
AUDIT = "audit.json"
CHECKPOINT = "checkpoint.safetensors"
SNAPSHOTS = "snapshots.json"
ADDED = "added.parquet"
UNTRAINED = "untrained"  # the name under which the ranks of epoch 0 are stored
UNSTEERED = "unsteered"  # and those on valid of a run with rules, without them
CPU = torch.device("cpu")


class StoredRun:
    """The data and the model are read once. The record, the epochs and the audit are read afresh each time."""

    def __init__(self, folder: Path, device: torch.device = CPU) -> None:
        self.folder = folder
        self.device = device
        read_record(folder)

    @cached_property
    def _as_stored(self) -> tuple[ModelType, dict[str, Any]]:
        """Looked up only when it is needed, so that a run whose plugin is absent still gives its stored figures."""
        record = self.record
        return as_stored(model_of_run(record.model, Origin(record.package, record.plugin)), record.config)

    @property
    def model_type(self) -> ModelType:
        return self._as_stored[0]

    @cached_property
    def config(self) -> Config:
        return self.model_type.config_type.checked(self._as_stored[1])

    @property
    def variant(self) -> str:
        """What sets it apart from Heed's own training of its model."""
        ruled = ", steered" if self.record.rules else ""
        with suppress(HeedError):  # its plugin may be absent
            return (" + counts" if self.model_type.counted else self.config.variant) + ruled
        return ruled

    @property
    def label(self) -> str:
        return self.record.model + self.variant

    @property
    def title(self) -> str:
        """The label, as a page spells it."""
        return self.model_type.title + self.variant

    @property
    def record(self) -> Record:
        return read_record(self.folder)

    @property
    def status(self) -> str:
        return shown_status(self.folder, "train", lambda: self.record.status)

    @property
    def has_weights(self) -> bool:
        return (self.folder / weights.FILE).is_file()

    @property
    def version(self) -> int:
        """Changes whenever the weights do."""
        return (self.folder / weights.FILE).stat().st_mtime_ns if self.has_weights else 0

    @cached_property
    def data(self) -> Dataset:
        return read_dataset(self.folder / DATA)

    @cached_property
    def model(self) -> Model[Any]:
        if not self.has_weights and self.record.status != "finished":
            raise HeedError(
                f"{self.folder.name} has no weights yet: it is {self.status}.", "Let it train, or use {resume}."
            )
        model = weights.read_model(self.folder, self.model_type, self.config, self.data, self.record.seed)
        return model if model.host_only else model.to(self.device)

    @cached_property
    def today(self) -> Scorer[Any]:
        """It reads all that is known of each user."""
        return steered(self.model.scorer(self.model.data.today), self.record.rules)

    @cached_property
    def judged(self) -> Scorer[Any]:
        """It gives the lists behind the test figures. Those of format 1 left out the test period's dislikes too."""
        data = self.model.data
        history = replace(data.known, disliked=data.today.disliked) if self.record.format == 1 else data.known
        return steered(self.model.scorer(history), self.record.rules)

    @property
    def epochs(self) -> pd.DataFrame:
        """One row an epoch. Epoch 0 is the untrained model."""
        with reading(self.folder / EPOCHS) as path:
            return pd.DataFrame(json.loads(path.read_bytes()) if path.exists() else [])

    @property
    def epochs_done(self) -> int:
        return int(max(self.epochs.get("epoch", [0])))

    @property
    def snapshots(self) -> Snapshots | None:
        with reading(self.folder / SNAPSHOTS) as path:
            return Snapshots.model_validate_json(path.read_bytes()) if path.exists() else None

    @cached_property
    def untrained(self) -> Ranks | None:
        """The control for a model that is trained by steps. Where it was not stored, it is made again from the seed."""
        if stored := read_ranks(self.folder, UNTRAINED):
            return stored
        with suppress(HeedError):  # its plugin may be absent, or it may have been trained on every event
            if issubclass(self.model_type, NeuralModel):
                return rank_untrained(self.model, self.record.seed)
        return None

    @cached_property
    def training_gain(self) -> Gain | None:
        """It is the model's own, before any rules."""
        if not self.untrained:
            return None
        return gain_over(self.untrained, read_ranks(self.folder, UNSTEERED) or self.ranks("valid"))

    def ranks(self, on: str, protocol: str = "full") -> Ranks:
        """The stored evaluation where there is one, and a fresh one otherwise."""
        stored = read_ranks(self.folder, on) if on in SUBSETS and protocol == "full" else None
        if stored:
            return stored
        if self.model.data is not self.data:
            raise HeedError(
                "This run was trained on every event, so nothing is held out. "
                "Only its full ranking on valid and test, taken before that, is stored."
            )
        return rank_held_out(self.model, on, protocol, rules=self.record.rules)

    @property
    def added(self) -> pd.DataFrame | None:
        """The items that were added or changed to make this run, if it was made so."""
        with reading(self.folder / ADDED) as path:
            return read_table(path)[["item_id", "title", "new", "words", "reach", "users"]] if path.exists() else None

    @property
    def audit(self) -> Audit | None:
        with reading(self.folder / AUDIT) as path:
            audit = Audit.model_validate_json(path.read_bytes()) if path.exists() else None
        return audit and audit.without_counts()


@contextmanager
def new_run(folder: Path, model_type: ModelType, config: Config, data: Dataset, **facts: Any) -> Iterator[Path]:
    """Yield a hidden folder with the record and the data, which then takes its place whole. `facts` join the record."""
    versions = {"heed": __version__, "torch": str(torch.__version__), "numpy": np.__version__}
    record = Record(
        model=model_type.name,
        **ORIGINS.get(model_type.name, Origin())._asdict(),
        config=config.model_dump(),
        split=data.split,
        dataset=data.name,
        fingerprint=data.fingerprint,
        created=datetime.now(UTC),
        versions=versions | {"python": platform.python_version()},
        **facts,
    )
    with atomically(folder.resolve()) as draft:
        draft.mkdir()
        write_dataset(data, draft / DATA)
        write_record(draft, record)
        yield draft


def refuse_taken(folder: Path) -> None:
    if is_run(folder):
        raise HeedError(f"{folder} already holds a run.", "Choose another {out}, or add {resume} to go on with it.")
    refuse_existing(folder)


def ranks_file(folder: Path, on: str) -> Path:
    return folder / f"evaluation-{on}.json"


def write_ranks(folder: Path, ranks: Ranks, name: str | None = None) -> None:
    stored = {"left_out": ranks.left_out, "coverage": ranks.coverage, "events": ranks.events.to_dict("list")}
    write_text(ranks_file(folder, name or ranks.on), json.dumps(stored, separators=(",", ":")))


def write_evaluation(folder: Path, model: Model[Any], rules: Rules) -> dict[str, float]:
    """Judge the lists under these rules. Returns the validation metrics at 10, if it can be judged on valid."""
    if rules and not model.lists_only:
        write_ranks(folder, rank_held_out(model, "valid"), UNSTEERED)
    judged = rank_all_held_out(model, rules)
    for ranks in judged:
        write_ranks(folder, ranks)
    return next((ranks.means([10]) for ranks in judged if ranks.on == "valid"), {})


def read_ranks(folder: Path, on: str) -> Ranks | None:
    with reading(ranks_file(folder, on)) as path:
        if not path.exists():
            return None
        stored = json.loads(path.read_bytes())
        events = pd.DataFrame(stored["events"])[["user", "item", "rank"]]
        check_numbers(events["rank"].to_numpy(), 0, MAX_K + 1)
        coverage = [float(share) for share in stored["coverage"]]
        return Ranks(on if on in SUBSETS else "valid", "full", events, coverage, int(stored["left_out"]))


def write_audit(folder: Path, audit: Audit) -> None:
    write_text(folder / AUDIT, audit.model_dump_json())
