"""`run.json`: what a run is, and how far it has come."""

from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, ConfigDict

from recsys_core.data.rules import NO_RULES, Rules
from recsys_core.errors import HeedError
from recsys_core.store import migrate
from recsys_core.store.files import reading, write_text

FORMAT = 2
FILE = "run.json"
Status = Literal["queued", "running", "finished", "stopped", "failed"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")  # so that an update keeps a later version's keys

    format: int = FORMAT
    name: str
    note: str = ""
    model: str
    package: str = ""  # that the model came from, if it is not Heed's. It is only ever shown
    plugin: str = ""  # likewise, the module or the file
    config: dict[str, Any]
    seed: int
    split: str
    dataset: str  # its name
    fingerprint: str
    created: AwareDatetime
    versions: dict[str, str]
    device: str
    status: Status = "queued"
    message: str = ""  # why it ended as it did
    warnings: list[str] = []
    counts: dict[str, int] = {}  # of adopted lists: their rows, and all that did not fit the data
    started_from: str | None = None  # the folder name of the run whose settings it began with
    rules: Rules = NO_RULES
    learns_all: bool = False  # once judged, it is trained again on every event. So is any run whose split is "none"
    best_epoch: int = 0
    seconds: float = 0.0  # spent training
    valid: dict[str, float] = {}  # metrics at 10, for lists of runs

    @property
    def ends_undivided(self) -> bool:
        return self.learns_all or self.split == "none"


def is_run(folder: Path) -> bool:
    return (folder / FILE).is_file()


def refuse_pickle(name: str) -> None:
    if name.lower().endswith((".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin")):
        raise HeedError(
            f"{name} looks like a pickle, which can run code, so Heed never opens one. Give a run's folder or zip."
        )


def read_record(folder: Path) -> Record:
    if not folder.is_dir():
        refuse_pickle(str(folder))
    if folder.suffix.lower() == ".zip" and folder.is_file():
        raise HeedError(f"{folder} is not a run: it is cut off, or holds no {FILE}. Download it again.")
    if not is_run(folder):
        raise HeedError(f"{folder} is not a run: it holds no {FILE}.", "Give a folder that `heed train` wrote.")
    with reading(folder / FILE) as path:
        return Record.model_validate(migrate.run(migrate.read_json(path, FORMAT)))


def write_record(folder: Path, record: Record) -> None:
    write_text(folder / FILE, record.model_dump_json(indent=1) + "\n")


def update_record(folder: Path, **changes: Any) -> None:
    """A page may rename a run while its job reports progress, so each rereads under a lock."""
    read_record(folder)  # taking the lock would bring a deleted folder back
    try:
        with FileLock(folder / ".record.lock"):
            write_record(folder, read_record(folder).model_copy(update=changes))
    except OSError as error:
        raise HeedError(f"Cannot write in {folder}: {error.strerror}.") from error
