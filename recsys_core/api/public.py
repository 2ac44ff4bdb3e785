"""`Run` as users hold it. Its charts are the pages' own, so it stands above the code that browses a run."""

from functools import cached_property
from typing import TYPE_CHECKING

from recsys_core.api.run import BaseRun

if TYPE_CHECKING:
    from recsys_core.api.figures import Plots


class Run(BaseRun):
    """A model with its data, from `train`, `wrap`, `adopt` or `load_run`. A `user` of None is a new user."""

    @cached_property
    def plot(self) -> "Plots":
        from recsys_core.api.figures import Plots  # which loads the code for charts

        return Plots(self._stored, self.as_judged)
