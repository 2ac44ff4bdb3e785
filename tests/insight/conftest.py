import pytest

import recsys_core as heed
from tests.insight.planted import EACH, GENRES, HOSTILE, clubs


@pytest.fixture(scope="package")
def run(tmp_path_factory):
    """It cannot predict the users with no friends. Shared, so a test that changes its folder takes a copy."""
    titles = [f"{HOSTILE} {item}" for item in range(GENRES * EACH)]
    data, folder = clubs(noisy=lambda _, friends, __: friends == 0, title=titles), tmp_path_factory.mktemp("planted")
    heed.train("ease", data, folder / "run", settings={"penalty": 30}, progress=False)
    run = heed.load_run(folder / "run", as_judged=True)
    run.report()
    return run
