"""Watch a run's attention being learned."""

from pages.components import runs
from pages.components.jobs import learning
from pages.components.navigation import browse
from pages.components.text import notice, page_title
from recsys_core.models.base.contract import NeuralModel


def page() -> None:
    page_title("Learning", "Move the slider to see what training did to the attention, and what that did for accuracy.")
    run = runs.current_run().stored
    if not issubclass(run.model_type, NeuralModel):
        notice(f"{run.title} is not trained in epochs, so it has nothing to watch. Choose another run.")
    learning(runs.current_key(), run)


browse(page)
