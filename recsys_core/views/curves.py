"""Curves of runs side by side, and of one training."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import Ranks
from recsys_core.evaluation.summary import by_activity, by_popularity
from recsys_core.store.runs import StoredRun
from recsys_core.views.lines import groups_chart, lines_chart
from recsys_core.views.runs import NAMES, if_sampled
from recsys_core.views.spec import Figure

_READINGS = {
    "recall": "The share of a user's held-out items that are in their top k.",
    "ndcg": "Like recall, but a hit counts for more the higher it stands.",
    "hit_rate": "The share of users with at least one hit in their top k.",
    "precision": "The share of a user's top k that are hits.",
    "mrr": "One over the rank of a user's first hit.",
    "map": "Precision at each hit, averaged.",
    "coverage": "The share of the catalogue that is in anyone's top k.",
}


def stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["series"]).reset_index("series").reset_index(drop=True)


def by_length(ranks: Mapping[str, Ranks], metric: str) -> Figure:
    table = stacked({name: one.curve(metric) for name, one in ranks.items()})
    judged = next(iter(ranks.values()))
    title = f"{'Validation' if judged.on == 'valid' else 'Test'} {NAMES[metric]}@k{if_sampled(judged)}"
    chart = lines_chart(table, "k", "mean", ("k, the length of the list", title), list(ranks))
    bands = "" if metric == "coverage" else " Bands are 95% intervals."
    return Figure(f"{metric}-by-k", chart, _READINGS[metric] + bands, table)


def by_epoch(epochs: pd.DataFrame, metric: str, series: Sequence[str]) -> Figure:
    chart = lines_chart(epochs, "epoch", metric, ("Epoch", f"Validation {NAMES[metric]}@10"), series)
    reading = "Always on validation, ranking all items. Epoch 0 is the untrained model, and baselines lie flat."
    return Figure(f"{metric}-by-epoch", chart, reading, epochs)


def losses(epochs: pd.DataFrame, runs: Mapping[str, StoredRun], series: Sequence[str]) -> Figure:
    table = epochs.dropna(subset="loss")
    model = runs[table["series"].iloc[0]].model_type
    table = table[[runs[name].model_type is model for name in table["series"]]]
    chart = lines_chart(table, "epoch", "loss", ("Epoch", "Training loss"), series)
    return Figure("loss", chart, f"Each model has a loss of its own, so only the {model.title} runs are drawn.", table)


def by_quarter(ranks: Mapping[str, Ranks], data: Dataset, metric: str, k: int) -> Iterator[Figure]:
    """Of the users by their activity, and then of the held-out items by their popularity."""
    sampled = if_sampled(next(iter(ranks.values())))
    users = stacked({name: by_activity(one, data, metric, k) for name, one in ranks.items()})
    chart = groups_chart(users, ("Items in the user's history", f"{NAMES[metric]}@{k}{sampled}"), list(ranks))
    yield Figure("by-activity", chart, "Users in quarters, from the least active to the most.", users)
    items = stacked({name: by_popularity(one, data, k) for name, one in ranks.items()})
    chart = groups_chart(items, ("Training events of the held-out item", f"Found in the top {k}{sampled}"), list(ranks))
    reading = "Held-out items in quarters. A rise to the right shows a taste for popular items."
    yield Figure("by-popularity", chart, reading, items)


def before_and_after(ranks: Mapping[str, Ranks], epochs: pd.DataFrame | None) -> Iterator[Figure]:
    curves = stacked({name: one.curve("ndcg") for name, one in ranks.items()})
    chart = lines_chart(curves, "k", "mean", ("k, the length of the list", "NDCG@k"), list(ranks))
    reading = "Each run's own 95% band. They can overlap though the difference is real."
    yield Figure("compare-by-k", chart, reading, curves)
    if epochs is not None:
        figure = by_epoch(epochs[epochs["series"].isin(list(ranks))], "ndcg", list(ranks))
        reading = "How each run trained. It keeps the weights of its highest point."
        yield figure._replace(name="compare-by-epoch", reading=reading)


def training_curves(key: str, run: StoredRun, epoch: int | None = None) -> tuple[Figure, Figure]:
    """One run's validation metrics, with a rule at `epoch`, and its loss."""
    epochs = run.epochs
    names = {"ndcg@10": "NDCG@10", "recall@10": "Recall@10"}
    metrics = epochs.rename(columns=names).melt("epoch", list(names.values()), "series")
    metrics = metrics.assign(marked=metrics["epoch"] == epoch)
    table = epochs[["epoch", "loss"]].dropna().assign(series="Loss")
    valid = lines_chart(metrics, "epoch", "value", ("Epoch", "On validation"), list(names.values()))
    loss = lines_chart(table, "epoch", "loss", ("Epoch", "Training loss"), ["Loss"], height=220)
    best = f"Epoch 0 is the untrained model. The best NDCG@10 so far is at epoch {run.record.best_epoch}."
    overfit = "If the loss falls on while validation does not rise, the model is memorising."
    return Figure(f"metrics-{key}", valid, best, epochs), Figure(f"loss-{key}", loss, overfit, epochs)
