"""Install Heed in a clean environment outside the checkout, from a wheel and from git, and use it there.

`make check-install` runs this. The git install takes the last commit. It needs Chromium.
"""

import os
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from pages.components.shell.navigation import PAGES
from recsys_core.paths import APP_ROOT
from tests.app.serving import PATIENCE, QUIET, browser_path, serving

RUN_FOR = {"friends": "sample-arse", "cross-attention": "sample-carca"}
BACKGROUNDS = {"light": "rgb(255, 255, 255)", "dark": "rgb(17, 21, 27)"}


def run(*command: object, cwd: Path) -> str:
    return subprocess.check_output(list(map(str, command)), cwd=cwd, text=True)


def use(programs: Path, home: Path) -> None:
    home.mkdir()
    listing = "from importlib.metadata import files; print(*{file.parts[0] for file in files('heed')})"
    installed = {name for name in run(programs / "python", "-c", listing, cwd=home).split() if name != ".."}
    assert {name for name in installed if not name.endswith(".dist-info")} == {"recsys_core"}, installed
    run(programs / "heed", "train", "gate", "--data", "sample", "--out", "run", "--set", "epochs=2", cwd=home)
    assert (home / "run/weights.safetensors").is_file()

    with serving(home, heed=[programs / "heed"]) as server, sync_playwright() as playwright:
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


def main() -> None:
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run(sys.executable, "-m", "build", "--outdir", scratch, cwd=APP_ROOT)  # by way of the sdist
        [wheel] = scratch.glob("*.whl")
        assert not [name for name in zipfile.ZipFile(wheel).namelist() if "__pycache__" in name]
        venv.create(scratch / "env", with_pip=True)
        programs = scratch / "env" / ("Scripts" if os.name == "nt" else "bin")
        for way, source in (("wheel", wheel), ("git", f"git+{APP_ROOT.as_uri()}")):
            pip = (programs / "python", "-m", "pip", "-q")
            run(*pip, "install", "--no-compile", "-c", APP_ROOT / "requirements.txt", source, cwd=scratch)
            use(programs, scratch / way)
            run(*pip, "uninstall", "-y", "heed", cwd=scratch)
            print(f"From {way}: {len(PAGES)} pages served, both themes found, and a run trained.")


if __name__ == "__main__":
    main()
