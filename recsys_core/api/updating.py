"""Next month: what changed between two runs."""

from recsys_core.api.run import Run
from recsys_core.errors import HeedError
from recsys_core.insight.diff import Diff, diff_lists


def diff(old: Run, new: Run, k: int = 10) -> Diff:
    """How every user's top k changed. Users and items are matched by id, so the runs need no shared data or split."""
    if not (isinstance(old, Run) and isinstance(new, Run)):
        raise HeedError("diff takes two runs. Open each with load_run.")
    return diff_lists(old._stored.scorer, new._stored.scorer, k)
