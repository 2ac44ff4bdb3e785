"""How long a training will take, from the epochs of one that was timed. Nothing is trained to find out."""

from collections.abc import Iterable
from dataclasses import dataclass

from recsys_core.models.base.config import NeuralConfig
from recsys_core.store.runs import StoredRun


@dataclass(frozen=True)
class Estimate:
    epoch: float  # seconds
    span: tuple[float, float]  # if it stops as early as it can, and if it never does
    like: str  # the name of the run that was timed


def estimate(config: NeuralConfig, earlier: Iterable[StoredRun]) -> Estimate | None:
    """From the run whose settings are nearest, among `earlier` ones of the same model on the same data."""
    for run in sorted(earlier, key=lambda run: len(set(config) - set(run.config))):
        if (epoch := epoch_seconds(run)) is not None:
            span = epoch * min(config.patience + 1, config.epochs), epoch * config.epochs
            return Estimate(epoch, span, run.record.name)
    return None


def epoch_seconds(run: StoredRun) -> float | None:
    epochs = run.epochs
    return float(epochs["seconds"][epochs["epoch"] > 0].median()) if run.epochs_done else None


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
