import pytest
import torch

pytest_plugins = ["tests.fixtures.plugins", "tests.fixtures.jobs"]
torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def _temporary_home(tmp_path_factory):
    """No test reads or writes the user's own runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEED_HOME", str(tmp_path_factory.mktemp("home")))
        yield
