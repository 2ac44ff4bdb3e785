"""Runs' held-out ranks and training histories, gathered into the tables that the Curves and Compare pages draw."""

from functools import lru_cache
from pathlib import Path

import pandas as pd

from pages.components.shell import view
from recsys_core.evaluation.paired import Difference, paired_difference
from recsys_core.evaluation.protocol import Ranks
from recsys_core.models.baselines import Popularity
from recsys_core.store.runs import StoredRun
from recsys_core.training.baselines import is_baseline, popularity_ranks


def held_out_subset() -> str:
    """Validation, unless the visitor asks for test: a figure that guided a choice is no longer a fair one."""
    return view.tabs("on", {"valid": "Validation", "test": "Test"})


def ranks_of(runs: dict[str, StoredRun], on: str, protocol: str) -> dict[str, Ranks]:
    """By name, with Popularity always among them."""
    ranks = {name: stored_ranks(run, on, protocol) for name, run in runs.items()}
    if not any(run.model_type is Popularity for run in runs.values()):
        ranks.setdefault("Popularity", _popularity(next(iter(runs.values())).folder, on, protocol))
    return ranks


def stored_ranks(run: StoredRun, on: str, protocol: str = "full") -> Ranks:
    return _ranks(run.folder, run.version, on, protocol)


@lru_cache(maxsize=64)
def _ranks(folder: Path, version: int, on: str, protocol: str) -> Ranks:
    return StoredRun(folder).ranks(on, protocol)


@lru_cache(maxsize=8)
def _popularity(folder: Path, on: str, protocol: str) -> Ranks:
    return popularity_ranks(StoredRun(folder).data, on, protocol)


def change_between(before: StoredRun, after: StoredRun, on: str) -> Difference:
    return _change(after.folder, *(stored_ranks(run, on) for run in (before, after)))


@lru_cache(maxsize=8)
def _change(folder: Path, before: Ranks, after: Ranks) -> Difference:
    return paired_difference(before, after, StoredRun(folder).data)


def stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["series"]).reset_index("series").reset_index(drop=True)


def epochs_of(runs: dict[str, StoredRun]) -> pd.DataFrame | None:
    """`series`, `epoch`, `loss`, `recall`, `ndcg` on valid. A baseline has no epochs, and lies flat across them."""
    tables = {name: run.epochs for name, run in runs.items() if not is_baseline(run.model_type) and len(run.epochs)}
    if not tables:
        return None
    span = [1, max(len(table) for table in tables.values())]
    for name, ranks in ranks_of(runs, "valid", "full").items():
        tables.setdefault(name, pd.DataFrame({"epoch": span, **ranks.means([10])}))
    table = stacked(tables).rename(columns={"recall@10": "recall", "ndcg@10": "ndcg"})
    return table[["series", "epoch", "loss", "recall", "ndcg"]]
