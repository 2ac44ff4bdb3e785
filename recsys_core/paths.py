"""Where Heed's own files, and the user's runs, are kept."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from recsys_core.errors import HeedError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the app inside the package; a checkout has it alongside.
APP_ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
SAMPLE_TABLES = APP_ROOT / "sample_data" / "book_club"
SAMPLE_RUNS = APP_ROOT / "sample_data" / "runs"


def usable(typed: str | os.PathLike[str]) -> Path:
    """A user's path, with its ~ spelt out. It need not exist, but the system must be willing to look there."""
    text = os.fspath(typed)
    shown = repr(text if len(text) <= 200 else f"{text[:200]}…")
    path = Path(os.path.expanduser(text))  # noqa: PTH111, as pathlib's refuses a file such as ~orders.csv
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.stat(f"{path}{os.sep}.")  # noqa: PTH116, as pathlib drops the dot, which asks to enter a folder
    except (OSError, ValueError) as error:
        raise HeedError(f"Heed cannot use the path {shown}: {getattr(error, 'strerror', None) or error}.") from error
    if len(path.parts) > 1 and path.parts[0].startswith("~") and not Path(path.parts[0]).exists():
        raise HeedError(f"Heed cannot use the path {shown}: this machine has no such user.")
    return path


def home() -> Path:
    """`HEED_HOME`, or the platform's folder for user data."""
    return Path(os.environ.get("HEED_HOME") or platformdirs.user_data_dir("heed")).expanduser().resolve()
