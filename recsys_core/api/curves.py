"""The curves of several runs, for their page and for `plot.curves`."""

from collections.abc import Mapping

from recsys_core.api.comparing import NAMES, epochs_of, ranks_of, stacked
from recsys_core.errors import HeedError
from recsys_core.store.runs import StoredRun
from recsys_core.views.lines import lines_chart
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


def by_length(runs: Mapping[str, StoredRun], metric: str, on: str, protocol: str) -> Figure:
    ranks = ranks_of(runs, on, protocol)
    table = stacked({name: one.curve(metric) for name, one in ranks.items()})
    title = f"{'Validation' if on == 'valid' else 'Test'} {NAMES[metric]}@k{' (sampled)' * (protocol == 'sampled')}"
    chart = lines_chart(table, "k", "mean", ("k, the length of the list", title), list(ranks))
    reading = _READINGS[metric] + " Bands are 95% intervals." * (metric != "coverage")
    return Figure(f"{metric}-by-k", chart, reading, table)


def by_epoch(runs: Mapping[str, StoredRun], metric: str) -> Figure:
    if (table := epochs_of(runs)) is None:
        raise HeedError("None of these runs was trained in epochs.")
    series = list(ranks_of(runs, "valid", "full"))
    chart = lines_chart(table, "epoch", metric, ("Epoch", f"Validation {NAMES[metric]}@10"), series)
    reading = "Always on validation, ranking all items. Epoch 0 is the untrained model, and baselines lie flat."
    return Figure(f"{metric}-by-epoch", chart, reading, table)


def training_curves(key: str, run: StoredRun, epoch: int | None = None) -> tuple[Figure, Figure]:
    """One run's validation metrics, with a rule at `epoch`, and its loss."""
    epochs = run.epochs
    names = {"ndcg@10": "NDCG@10", "recall@10": "Recall@10"}
    metrics = epochs.rename(columns=names).melt("epoch", list(names.values()), "series")
    metrics = metrics.assign(marked=metrics["epoch"] == epoch)
    losses = epochs[["epoch", "loss"]].dropna().assign(series="Loss")
    valid = lines_chart(metrics, "epoch", "value", ("Epoch", "On validation"), list(names.values()))
    loss = lines_chart(losses, "epoch", "loss", ("Epoch", "Training loss"), ["Loss"], height=220)
    best = f"Epoch 0 is the untrained model. The best NDCG@10 so far is at epoch {run.record.best_epoch}."
    overfit = "If the loss falls on while validation does not rise, the model is memorising."
    return Figure(f"metrics-{key}", valid, best, epochs), Figure(f"loss-{key}", loss, overfit, epochs)
