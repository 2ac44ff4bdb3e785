"""Work on every user of a run, a shard at a time: here, or on the workers of a Ray cluster, which share no disk."""

import io
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from recsys_core.errors import HeedError
from recsys_core.store import zips
from recsys_core.store.runs import StoredRun
from recsys_core.training.cluster import RETRIES, check_version, connected
from recsys_core.version import __version__

T = TypeVar("T")
SHARD = 1024
_opened: dict[str, StoredRun] = {}  # on a worker: the run of the job that it is on


def map_users(
    run: StoredRun, work: Callable[[StoredRun, np.ndarray], T], users: np.ndarray, ray: str | None = None
) -> Iterator[T]:
    """Each shard's result, in order. Only a few are held at a time. On Ray, `work` must be importable."""
    shards = (users[first : first + SHARD] for first in range(0, len(users), SHARD))
    if ray is None:
        yield from (work(run, shard) for shard in shards)
        return
    with connected(ray) as cluster:
        task = cluster.remote(num_cpus=1, max_retries=RETRIES)(_remote_shard)
        job = uuid4().hex
        packed = cluster.put(np.frombuffer(zips.pack(run.folder), np.uint8))
        pending = deque[Any]()
        for shard in shards:
            pending.append(task.remote(__version__, job, packed, work, shard))
            if len(pending) > 2 * cluster.cluster_resources().get("CPU", 1):
                yield _result(cluster, pending.popleft())
        yield from (_result(cluster, one) for one in pending)


def _result(cluster: Any, task: Any) -> Any:
    try:
        return cluster.get(task)
    except cluster.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise HeedError(f"A worker failed: {cause}", f"Every node needs Heed {__version__}, and any plugin.") from error


def _remote_shard(version: str, job: str, packed: np.ndarray, work: Callable[..., T], users: np.ndarray) -> T:
    check_version(version)
    if job not in _opened:
        _opened.clear()
        with tempfile.TemporaryDirectory() as scratch:
            run = zips.unpack(io.BytesIO(packed.tobytes()), "the run", Path(scratch))
            _ = run.today, run.judged  # which read all that they need, so no history stays on the worker's disk
        _opened[job] = run
    return work(_opened[job], users)
