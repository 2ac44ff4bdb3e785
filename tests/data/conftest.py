import pandas as pd
import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes, exactly as given, to a file in the test's folder."""

    def write(content, name="interactions.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def pairs():
    """A dataset's events as (user id, item id), oldest first."""
    return lambda data: list(zip(data.users[data.events["user"]], data.items.index[data.events["item"]], strict=True))


def taken(data):
    """The same, in brief: "ua ub" says that user u took item a, and then b."""
    return " ".join(data.users[data.events["user"]] + data.items.index[data.events["item"]])


def note(data, words):
    """The one warning that holds these words."""
    [found] = [note for note in data.report.notes if words in str(note)]
    return found


def refused(data):
    """As `taken`, for the dislikes and returns."""
    return " ".join(data.users[data.dislikes["user"]] + data.items.index[data.dislikes["item"]])


def frame(text, *columns):
    return pd.DataFrame([row.split(":") for row in text.split()], columns=["user", "item", *columns])
