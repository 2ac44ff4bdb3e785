import ast
import subprocess
import sys

import recsys_core
from recsys_core.paths import APP_ROOT, SAMPLE_RUNS

LAYERS = [
    "data",
    "models",
    "evaluation",
    "explain",
    "insight",
    "store",
    "training",
    "jobs",
    "plots",
    "exports",
    "api",
    "cli",
    "testing",
]
CORE = APP_ROOT / "recsys_core"


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_each_layer_imports_only_those_before_it():
    checked = 0
    for path in CORE.rglob("*.py"):
        layer = path.relative_to(CORE).parts[0].removesuffix(".py")
        for package, used, *_ in (f"{name}.".split(".") for name in imports_of(path)):
            if package == "recsys_core" and layer in LAYERS and used in LAYERS:
                assert LAYERS.index(used) <= LAYERS.index(layer), f"{path} imports {used}"
                checked += 1
    assert checked > 100


def test_the_core_imports_no_page_library_and_no_pickle():
    used = {name.split(".")[0] for path in CORE.rglob("*.py") for name in imports_of(path)}
    assert "torch" in used
    assert not used & {"streamlit", "pages", "pickle", "pytest"}


def test_help_does_not_wait_for_pytorch():
    script = "import sys, recsys_core.cli; sys.exit('torch' in sys.modules or 'pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=APP_ROOT, check=False).returncode == 0


def test_the_public_names_resolve():
    assert [getattr(recsys_core, name).__name__ for name in recsys_core.__all__] == recsys_core.__all__


def test_the_samples_stay_under_8_mb():
    assert sum(path.stat().st_size for path in SAMPLE_RUNS.parent.rglob("*") if path.is_file()) < 8_000_000
