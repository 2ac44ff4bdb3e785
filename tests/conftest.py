import gc
import os

import pytest

from recsys_core.startup import collect_garbage_rarely

pytest_plugins = ["tests.fixtures.plugins", "tests.fixtures.jobs", "tests.fixtures.postgres"]
collect_garbage_rarely()
# One thread in every process, jobs included. More would only spin on the cores that the other worker needs.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# `make check` leaves out these, the browser tests, and every variant of a model but its first.
SLOW = (
    "app/test_adopted.py",
    "app/test_claims.py",
    "app/test_data_page.py",
    "app/test_keeping.py",
    "app/test_plugin_pages.py",
    "app/test_read_only.py",
    "app/test_report_page.py",
    "app/test_runs_page.py",
    "app/test_showing.py",
    "app/test_subject.py",
    "app/test_sweeps_page.py",
    "app/test_train_page.py",
    "app/test_walk.py",
    "app/test_wrapped.py",
    "explain/test_counterfactuals.py",
    "explain/test_lists.py",
    "insight/test_next_month.py",
    "insight/test_words.py",
    "models/test_learning.py",
    "plugins/",
    "test_book_club.py",
    "test_cli.py",
    "test_docs.py::test_the_commands",
    "test_docs.py::test_the_python",
    "test_docs.py::test_the_toy",
    "test_jobs.py",
    "test_platforms.py",
    "test_real_data.py",
    "training/sweeps/",
    "training/test_fitting.py",
    "views/test_figures.py",
    "views/test_map.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The slow tests go first, so that the workers end together on short ones."""
    for item in items:
        browser = item.get_closest_marker("browser")
        variant = item.callspec.params.get("variant", "") if hasattr(item, "callspec") else ""
        if browser or "," in variant or item.nodeid.removeprefix("tests/").startswith(SLOW):
            item.add_marker(pytest.mark.slow)
        if browser or item.cls:  # they share a server, or a trained model, so they go to one worker
            item.add_marker(pytest.mark.xdist_group("browser" if browser else item.cls.__name__))
    items.sort(key=lambda item: not item.get_closest_marker("slow"))
    gc.freeze()  # so that no collection scans what has been imported


@pytest.fixture(scope="session", autouse=True)
def _temporary_home(tmp_path_factory):
    """No test reads or writes the user's own runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEED_HOME", str(tmp_path_factory.mktemp("home")))
        yield
