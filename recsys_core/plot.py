"""Charts of several runs. Those of one run are under `run.plot`."""

from collections.abc import Iterable, Mapping
from typing import Any

from recsys_core.api.comparing import epochs_of, ranks_of
from recsys_core.api.run import Run
from recsys_core.errors import HeedError
from recsys_core.views.curves import by_epoch, by_length
from recsys_core.views.runs import NAMES, distinct, refuse_mixed, shown_name
from recsys_core.views.saving import editable

__all__ = ["curves"]


def curves(
    runs: Run | Iterable[Run] | Mapping[str, Run],
    metric: str = "ndcg",
    *,
    by: str = "k",
    on: str = "valid",
    protocol: str = "full",
) -> Any:
    """A metric against the length of the list, or `by="epoch"`, with Popularity beside the runs. A dict names them."""
    given = list(runs.values() if isinstance(runs, Mapping) else runs) if isinstance(runs, Iterable) else [runs]
    if not given or not all(isinstance(run, Run) for run in given):
        raise HeedError("curves takes one or more runs. Open each with load_run.")
    stored = [run.stored for run in given]
    names = distinct({str(place): shown_name(run, run.record) for place, run in enumerate(stored, 1)}).values()
    named = dict(zip(map(str, runs) if isinstance(runs, Mapping) else names, stored, strict=True))
    refuse_mixed(stored, "a chart")
    allowed = {"k": list(NAMES), "epoch": ["recall", "ndcg"]}
    if by not in allowed:
        raise HeedError(f"by must be k or epoch, not {by!r}.")
    if metric not in allowed[by]:
        raise HeedError(f"By {by}, the metric must be one of {', '.join(allowed[by])}, not {metric!r}.")
    if by == "epoch" and (on, protocol) != ("valid", "full"):
        raise HeedError("Epochs are judged on validation, against all items. Leave out on and protocol.")
    for run in (run for run in stored if run.model_type.lists_only):
        run.ranks(on, protocol)  # which says why, where lists cannot be judged so
    ranks = ranks_of(named, on, protocol)
    if by == "k":
        return editable(by_length(ranks, metric).chart)
    epochs = epochs_of(named)
    if epochs is None:
        raise HeedError("None of these runs was trained in epochs.")
    return editable(by_epoch(epochs, metric, list(ranks)).chart)
