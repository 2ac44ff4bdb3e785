"""A sweep's folder: its plan, its data, and one file for each trial that has ended. docs/formats.md has the format."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from recsys_core import paths
from recsys_core.data.dataset import Dataset
from recsys_core.errors import HeedError
from recsys_core.models.counted.settings import as_stored
from recsys_core.models.registry import model_named
from recsys_core.store import migrate
from recsys_core.store.activity import shown_status
from recsys_core.store.datasets import read_dataset
from recsys_core.store.files import reading, write_text
from recsys_core.store.record import Status
from recsys_core.store.runs import DATA

FORMAT = 1
FILE = "sweep.json"
TRIALS = "trials"
Settings = dict[str, Any]


class Plan(BaseModel):
    """What to try. With a budget it is a search; without one, each variant is trained with each seed."""

    model_config = ConfigDict(frozen=True)

    model: str
    base: Settings  # the whole config that every trial changes
    seed: int = 0
    seeds: int = 1
    vary: dict[str, list[Any]] = {}  # a grid's axes or, in a search, the only values allowed
    variants: dict[str, Settings] = {}  # label -> changes
    searched: list[str] = []
    trials: int | None = None
    minutes: float | None = None

    @property
    def is_search(self) -> bool:
        return not self.variants

    @property
    def size(self) -> int | None:
        """Its number of trials, unless only the clock limits them."""
        return self.trials if self.is_search else len(self.variants) * self.seeds


class Trial(BaseModel):
    model_config = ConfigDict(frozen=True)

    number: int
    label: str = ""  # its variant
    changes: Settings
    seed: int
    status: Literal["waiting", "finished", "pruned", "failed"] = "waiting"
    message: str = ""
    curve: list[float] = []  # validation NDCG@10 by epoch
    valid: dict[str, float] = {}  # metrics at 10 over all validation users, once it has finished
    seconds: float = 0.0


class SweepRecord(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")

    format: int = FORMAT
    name: str
    plan: Plan
    dataset: str
    fingerprint: str
    created: AwareDatetime
    status: Status = "queued"
    message: str = ""
    seconds: float = 0.0  # on the clock, over all its sittings


class StoredSweep:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        plan = self.record.plan
        self.model_type, base = as_stored(model_named(plan.model), plan.base)
        self.plan = plan.model_copy(update={"base": base})

    @property
    def record(self) -> SweepRecord:
        with reading(self.folder / FILE) as path:
            return SweepRecord.model_validate(migrate.read_json(path, FORMAT))

    @property
    def status(self) -> str:
        return shown_status(self.folder, "sweep", lambda: self.record.status)

    @cached_property
    def data(self) -> Dataset:
        return read_dataset(self.folder / DATA)

    @property
    def trials(self) -> list[Trial]:
        """Those that have ended, by number."""
        found = []
        for path in (self.folder / TRIALS).glob("[!.]*.json"):
            with reading(path):
                found.append(Trial.model_validate_json(path.read_bytes()))
        return sorted(found, key=lambda trial: trial.number)

    def add(self, trial: Trial) -> None:
        write_text(self.folder / TRIALS / f"{trial.number:04}.json", trial.model_dump_json())

    def update(self, **changes: Any) -> None:
        write_sweep_record(self.folder, self.record.model_copy(update=changes))


def write_sweep_record(folder: Path, record: SweepRecord) -> None:
    write_text(folder / FILE, record.model_dump_json(indent=1) + "\n")


def is_sweep(folder: Path) -> bool:
    return (folder / FILE).is_file()


def own_sweeps() -> Path:
    return paths.home() / "sweeps"


def list_sweeps() -> tuple[dict[str, StoredSweep], dict[str, str]]:
    """The app's sweeps by key, newest first, and the reason for each that cannot be read."""
    sweeps = {}
    unreadable = {}
    for folder in own_sweeps().glob("[!.]*"):
        try:
            sweeps[folder.name] = StoredSweep(folder)
        except HeedError as error:
            unreadable[folder.name] = str(error)
    return dict(sorted(sweeps.items(), key=lambda pair: pair[1].record.created, reverse=True)), unreadable
