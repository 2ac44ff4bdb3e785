"""`Run` as users hold it: ids in, DataFrames and small dataclasses out. docs/commands.md is the reference."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.load import load_data
from recsys_core.errors import HeedError
from recsys_core.evaluation.summary import KS, Evaluation, summarize
from recsys_core.explain import counterfactuals, items, lists, receipts
from recsys_core.explain.audit import deletion
from recsys_core.explain.audit.verdicts import Audit
from recsys_core.explain.names import user_number
from recsys_core.explain.whatif import WhatIf, to_edit
from recsys_core.exports.commands import receipt_page
from recsys_core.models.base.edits import Edit
from recsys_core.progress import progress_bar
from recsys_core.store import library
from recsys_core.store.record import is_run
from recsys_core.store.runs import StoredRun, write_audit
from recsys_core.training.devices import pick_device
from recsys_core.training.fitting import create_run, fit_run, refuse_taken
from recsys_core.training.resuming import check_same_job

__all__ = ["Run", "WhatIf", "load_data", "load_run", "train"]
PathLike = str | os.PathLike[str]


class Run:
    """A trained model with its data, from `train` or `load_run`. A `user` of None is a new user."""

    def __init__(self, stored: StoredRun) -> None:
        self._stored = stored

    def __repr__(self) -> str:
        return f"<Run {self.model} at {str(self.path)!r}, {self._stored.status}>"

    @property
    def path(self) -> Path:
        return self._stored.folder

    @property
    def model(self) -> str:
        return self._stored.model_type.name

    @property
    def settings(self) -> dict[str, Any]:
        return self._stored.config.model_dump()

    @property
    def epochs(self) -> pd.DataFrame:
        """One row an epoch: the loss and the validation metrics at 10."""
        return self._stored.epochs

    def evaluate(self, on: str = "test", *, protocol: str = "full", ks: Sequence[int] = KS) -> Evaluation:
        return summarize(self.model, self._stored.ranks(on, protocol), self._stored.data, ks)

    def recommend(
        self, user: str | None = None, k: int = 10, *, history: Sequence[str] = (), what_if: WhatIf | None = None
    ) -> pd.DataFrame:
        """The top k for a user, or for a new one with this `history`, oldest first."""
        if history:
            added = WhatIf(add_items=history).add_items  # type: ignore[arg-type]
            what_if = replace(what_if or WhatIf(), add_items=added + (what_if.add_items if what_if else ()))
        number, edit = self._request(user, what_if)
        return lists.recommend(self._stored.scorer, number, k, edit)

    def recommend_all(self, k: int = 10) -> pd.DataFrame:
        return lists.recommend_all(self._stored.scorer, k)

    def explain(self, user: str | None, item: str, *, what_if: WhatIf | None = None) -> receipts.Explanation:
        """The receipt for any item, recommended or not."""
        number, edit = self._request(user, what_if)
        return receipts.explain(self._stored.scorer, number, self._item(item), edit)

    def explain_html(self, user: str | None, item: str, *, what_if: WhatIf | None = None) -> str:
        """The receipt as one page that opens offline."""
        return receipt_page(self._stored, self.explain(user, item, what_if=what_if), what_if)

    def contrast(self, user: str | None, item: str, other: str, *, what_if: WhatIf | None = None) -> receipts.Contrast:
        """Why this item and not that one."""
        number, edit = self._request(user, what_if)
        return receipts.contrast(self._stored.scorer, number, self._item(item), self._item(other), edit)

    def counterfactual(
        self, user: str | None, item: str, k: int = 10, *, kind: str | None = None, what_if: WhatIf | None = None
    ) -> counterfactuals.Counterfactual:
        """A few pieces of evidence, of one kind or any, without which the item leaves the top k."""
        number, _ = self._request(user, what_if)
        return counterfactuals.counterfactual(self._stored.scorer, number, self._item(item), k, what_if, kind)

    def words(self, item: str | None = None, *, text: str | None = None, user: str | None = None) -> pd.DataFrame:
        """An item's words in text order. `text` replaces its own or, with no item, is read as a new item."""
        scorer = self._stored.scorer
        if item is not None:
            number, edit = (self._item(item), to_edit(None if text is None else WhatIf(texts=((item, text),)), scorer))
        elif text is not None:
            number, edit = items.as_new_item(scorer, text)
        else:
            raise HeedError("There is nothing to read.", "Name an {item}, or give a {text} to be read as a new one.")
        tokens = items.item_words(scorer, number, edit, None if user is None else scorer.data.user_number(user)).tokens
        return tokens[["position", "word", "attention", "effect", "start", "end"]]

    def audit(self, pairs: int = deletion.PAIRS, *, seed: int = 0, progress: bool = False) -> Audit:
        """Check the attention against its effects. The result is stored with the run, for the app to show."""
        stored = self._stored.audit
        wanted = min(pairs, len(deletion.eligible_users(self._stored.scorer)))
        if stored is not None and (stored.pairs, stored.seed) == (wanted, seed):
            return stored
        with progress_bar("Auditing", progress) as show:
            found = deletion.audit(self._stored.scorer, pairs, seed, lambda done: show(done, 1, ""))
        if not library.is_sample(self._stored) and (stored is None or found.pairs >= stored.pairs):
            with suppress(HeedError):  # a read-only run can still be audited
                write_audit(self.path, found)
        return found

    def _item(self, item: str) -> int:
        return self._stored.data.item_number(item)

    def _request(self, user: str | None, what_if: WhatIf | None) -> tuple[int, Edit]:
        if user is None and not (what_if and (what_if.add_items or what_if.add_friends)):
            raise HeedError("There is nobody to ask for.", "Name a {user}, or give a new user's {history}.")
        number = user_number(self._stored.data, user)
        return number, to_edit(what_if, self._stored.scorer, number)


def load_run(path: PathLike, *, device: str = "cpu") -> Run:
    """Open a run's folder. "sample-gate", "sample-arse" and "sample-carca" name the built-in runs."""
    return Run(StoredRun(library.folder_named(path), pick_device(device)))


def train(
    model: str,
    data: Dataset | pd.DataFrame | PathLike,
    out: PathLike | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    preset: str | None = None,
    seed: int | None = None,
    device: str = "auto",
    resume: bool = False,
    progress: bool = True,
) -> Run:
    """Train a model into the new folder `out`, or else into the app's own list of runs.

    `data` is a dataset, anything that `load_data` takes, or another run's folder, for its data as it was split.
    The seed is 0 unless given. With `resume`, a run already at `out` goes on from its last epoch.
    """
    folder = library.own_runs() / library.new_key(model) if out is None else Path(out).expanduser()
    resuming = resume and is_run(folder)
    pick_device(device)
    if not resuming:
        refuse_taken(folder)
    dataset = data if isinstance(data, Dataset) else library.dataset_at(data)
    if resuming:
        check_same_job(StoredRun(folder), model, dataset, settings, preset, seed)
    else:
        create_run(folder, model, dataset, settings, preset=preset, seed=seed or 0, device=device)
    with progress_bar(f"Training {model}", progress, StoredRun(folder).record.warnings) as show:
        fit_run(folder, device, lambda row, most: show(row["epoch"], most, _summary(row)))
    return load_run(folder, device=device)


def _summary(row: Mapping[str, Any]) -> str:
    loss = "" if row["loss"] is None else f", loss {row['loss']:.4g}"
    valid = f", valid NDCG@10 {row['ndcg@10']:.4f}" if "ndcg@10" in row else ", on every event"
    return f"epoch {row['epoch']}{loss}{valid}"
