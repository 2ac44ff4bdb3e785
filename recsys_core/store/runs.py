"""A run's folder, read lazily. docs/formats.md states the format."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.evaluation.metrics import MAX_K
from recsys_core.evaluation.protocol import SUBSETS, Ranks, rank_held_out
from recsys_core.explain.audit.verdicts import Audit
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.registry import model_named
from recsys_core.store import weights
from recsys_core.store.activity import shown_status
from recsys_core.store.datasets import check_numbers, read_dataset
from recsys_core.store.files import reading, write_text
from recsys_core.store.record import Record, read_record

DATA, EPOCHS, AUDIT, CHECKPOINT = "data", "history.json", "audit.json", "checkpoint.safetensors"
CPU = torch.device("cpu")


class StoredRun:
    """The data and the model are read once. The record, the epochs and the audit are read afresh each time."""

    def __init__(self, folder: Path, device: torch.device = CPU) -> None:
        self.folder, self.device = folder, device
        record = self.record
        self.model_type = model_named(record.model)
        self.config: Config = self.model_type.config_type.checked(record.config)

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
        return weights.read_model(self.folder, self.model_type, self.config, self.data).to(self.device)

    @cached_property
    def scorer(self) -> Scorer[Any]:
        return self.model.scorer(self.model.data.known)

    @property
    def epochs(self) -> pd.DataFrame:
        """One row an epoch."""
        with reading(self.folder / EPOCHS) as path:
            return pd.DataFrame(json.loads(path.read_bytes()) if path.exists() else [])

    def ranks(self, on: str, protocol: str = "full") -> Ranks:
        """The stored evaluation where there is one, and a fresh one otherwise."""
        if on in SUBSETS and protocol == "full" and (stored := read_ranks(self.folder, on)):
            return stored
        if self.model.data is not self.data:
            raise HeedError(
                "This run was trained on every event, so nothing is held out. "
                "Only its full ranking on valid and test, taken before that, is stored."
            )
        return rank_held_out(self.model, on, protocol)

    @property
    def audit(self) -> Audit | None:
        with reading(self.folder / AUDIT) as path:
            return Audit.model_validate_json(path.read_bytes()) if path.exists() else None


def ranks_file(folder: Path, on: str) -> Path:
    return folder / f"evaluation-{on}.json"


def write_ranks(folder: Path, ranks: Ranks) -> None:
    stored = {"left_out": ranks.left_out, "coverage": ranks.coverage, "events": ranks.events.to_dict("list")}
    write_text(ranks_file(folder, ranks.on), json.dumps(stored, separators=(",", ":")))


def read_ranks(folder: Path, on: str) -> Ranks | None:
    with reading(ranks_file(folder, on)) as path:
        if not path.exists():
            return None
        stored = json.loads(path.read_bytes())
        events = pd.DataFrame(stored["events"])[["user", "item", "rank"]]
        check_numbers(events["rank"].to_numpy(), 0, MAX_K + 1)
        return Ranks(on, "full", events, [float(share) for share in stored["coverage"]], int(stored["left_out"]))


def write_audit(folder: Path, audit: Audit) -> None:
    write_text(folder / AUDIT, audit.model_dump_json())
