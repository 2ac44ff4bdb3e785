"""Handing a run's lists over."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

import pandas as pd

from recsys_core.explain.customers import Voice
from recsys_core.explain.steering import giving_way
from recsys_core.jobs.tasks import batches
from recsys_core.progress import print_warnings, progress_bar
from recsys_core.rank.ranking import checked_k
from recsys_core.store.runs import StoredRun


def publish(
    run: StoredRun,
    write: Callable[[Iterator[pd.DataFrame]], None],
    k: int,
    voice: Voice,
    ray: str | None = None,
    progress: bool = False,
) -> int:
    """Hand the table's batches to `write`. Returns the number of rows."""
    stamp = {"run": run.record.name, "made_at": datetime.now(UTC).replace(microsecond=0)}
    broken = Counter[str]()
    sizes = list[int]()
    most = checked_k(k) * (run.data.n_users + 1)

    def stamped() -> Iterator[pd.DataFrame]:
        with progress_bar("Publishing", progress) as show:
            for batch in batches(run, k, voice, broken, ray):
                sizes.append(len(batch))
                show(sum(sizes), most, "")
                yield batch.assign(**stamp)

    write(stamped())
    print_warnings(giving_way(broken))
    return sum(sizes)
