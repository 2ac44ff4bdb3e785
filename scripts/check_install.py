"""Install Heed in a clean environment outside the checkout, from a wheel and from git, and use it there.
Then use it with the oldest version of each library that pyproject.toml allows.

`make check-install` runs this, and `wheel`, `git` or `oldest` as an argument narrows it.
The git install takes the last commit. It needs Chromium.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
import venv
import zipfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from pages.components.navigation import PAGES
from recsys_core.paths import APP_ROOT
from recsys_core.version import __version__
from tests.app.serving import PATIENCE, QUIET, browser_path, serving

RUN_FOR = {"friends": "sample-arse", "cross-attention": "sample-carca"}
BACKGROUNDS = {"light": "rgb(255, 255, 255)", "dark": "rgb(17, 21, 27)"}

# Between them, these call on every library that the pages do not.
TOUR = """
import pandas as pd
from recsys_core.cli import app
from recsys_core.paths import SAMPLE_TABLES

pd.read_csv(SAMPLE_TABLES / "interactions.csv").head(3000).to_excel("orders.xlsx", index=False)
for line in (
    "import sample --out tables",
    "train carca --data orders.xlsx --out carca --set epochs=1",
    "train arse --data tables --out arse --set epochs=1",
    "sweep gate --data sample --out sweep --trials 2 --set epochs=1",
    "recommend carca --all --out lists.parquet",
    "audit carca --pairs 5",
    "report sample-ease --html report.html",
):
    assert not app(line.split(), standalone_mode=False), line
"""


def run(*command: object, cwd: Path) -> str:
    return subprocess.check_output(list(map(str, command)), cwd=cwd, text=True)


def use(programs: Path, home: Path) -> None:
    home.mkdir()
    listing = "from importlib.metadata import files; print(*{file.parts[0] for file in files('heed')})"
    installed = {name for name in run(programs / "python", "-c", listing, cwd=home).split() if name != ".."}
    assert {name for name in installed if not name.endswith(".dist-info")} == {"recsys_core"}, installed
    heed = programs / "heed"
    assert run(heed, "--version", cwd=home) == f"heed {__version__}\n"
    run(heed, "train", "trio", "--data", "sample", "--out", "run", "--set", "epochs=2", cwd=home)
    receipt = json.loads(run(heed, "explain", "run", "--user", "reader-003", "--item", "book-042", "--json", cwd=home))
    assert {"history", "friend", "word"} <= {piece["kind"] for piece in receipt["evidence"]}
    assert abs(sum(part["value"] for part in receipt["parts"]) - receipt["score"]) < 1e-3

    with serving(home, heed=[heed]) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path(), args=QUIET).new_page()
        expect.set_options(timeout=PATIENCE * 1000)
        for name in PAGES:
            page.goto(f"{server.url}/{name.removeprefix('overview')}?run={RUN_FOR.get(name, 'sample-gate')}")
            expect(page.get_by_role("heading", level=1)).to_be_visible()
            expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
            expect(page.get_by_test_id("stSidebar")).to_contain_text("Book club")
            expect(page.get_by_test_id("stException")).to_have_count(0)
        for theme, colour in BACKGROUNDS.items():
            page.emulate_media(color_scheme="dark" if theme == "dark" else "light")
            page.reload()
            expect(page.get_by_test_id("stApp")).to_have_css("background-color", colour)


def lower_bounds() -> list[str]:
    """Each dependency, pinned to its lowest version."""
    ranges = tomllib.loads((APP_ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert all(">=" in allowed for allowed in ranges), "every dependency needs a lower bound"
    return [allowed.partition(",")[0].replace(">=", "==") for allowed in ranges]


def main() -> None:
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run(sys.executable, "-m", "build", "--outdir", scratch, cwd=APP_ROOT)  # by way of the sdist
        [wheel] = scratch.glob("*.whl")
        assert not [name for name in zipfile.ZipFile(wheel).namelist() if "__pycache__" in name]
        venv.create(scratch / "env", with_pip=True)
        programs = scratch / "env" / ("Scripts" if os.name == "nt" else "bin")
        pip, pinned = (programs / "python", "-m", "pip", "-q"), ["-c", APP_ROOT / "requirements.txt"]
        ways = {
            "wheel": [*pinned, wheel],
            "git": [*pinned, f"git+{APP_ROOT.as_uri()}"],
            "oldest": [*lower_bounds(), wheel],
        }
        for way in sys.argv[1:] or ways:
            run(*pip, "install", "--no-compile", *ways[way], cwd=scratch)
            use(programs, scratch / way)
            if way == "oldest":
                run(programs / "python", "-c", TOUR, cwd=scratch / way)
            run(*pip, "uninstall", "-y", "heed", cwd=scratch)
            print(f"{way}: {len(PAGES)} pages served, both themes found, and Trio trained and explained.", flush=True)


if __name__ == "__main__":
    main()
