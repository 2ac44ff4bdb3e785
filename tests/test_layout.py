import ast
import inspect
import subprocess
import sys
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import count
from pathlib import Path

import pytest

import recsys_core
from recsys_core.models.base.evidence import PAST_ITEMS
from recsys_core.models.registry import BUILT_IN
from recsys_core.paths import APP_ROOT, SAMPLE_RUNS

LAYERS = [
    "data",
    "ingest",
    "models",
    "rank",
    "evaluation",
    "explain",
    "insight",
    "store",
    "training",
    "jobs",
    "views",
    "api",
    "cli",
    "testing",
]
CORE = APP_ROOT / "recsys_core"


@cache
def nodes_of(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def imports_of(path):
    for node in nodes_of(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def dotted(path):
    return ".".join(path.relative_to(APP_ROOT).with_suffix("").parts).removesuffix(".__init__")


@cache
def own_imports():
    """Each (importer, imported) pair of Heed's modules, wherever in the file the import stands."""
    modules = {dotted(path): path for top in (CORE, APP_ROOT / "pages") for path in top.rglob("*.py")}
    pairs = set()
    for module, path in modules.items():
        for name in imports_of(path):
            home = name if name in modules else name.rpartition(".")[0]
            if home in modules and home != module:
                pairs.add((module, home))
    assert len(pairs) > 1000
    return pairs


def circle_in(pairs):
    """Among the files and subfolders of any one folder. A subfolder imports whatever a file below it does."""
    siblings = TopologicalSorter()
    for importer, imported in pairs:
        one, other = (f"{name}.__init__".split(".") for name in (importer, imported))
        depth = next(place for place in count(1) if one[:place] != other[:place])
        siblings.add(".".join(one[:depth]), ".".join(other[:depth]))
    try:
        siblings.prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_no_files_or_folders_import_each_other_in_a_circle():
    assert circle_in(own_imports()) == []


def test_a_circle_is_found_even_where_no_two_files_make_it():
    assert set(circle_in({("a.read.x", "a.parse.y"), ("a.parse.z", "a.read.w")})) == {"a.read", "a.parse"}
    assert circle_in({("a.read.x", "a.parse.y"), ("a.parse.y", "a.parse.z")}) == []


def test_each_layer_imports_only_those_before_it():
    assert {path.parent.name for path in CORE.glob("*/__init__.py")} == set(LAYERS)
    for importer, imported in own_imports():
        layer, used = (f"{name}.".split(".")[1] for name in (importer, imported))
        if importer.startswith("recsys_core") and layer in LAYERS and used in LAYERS:
            assert LAYERS.index(used) <= LAYERS.index(layer), f"{importer} imports {imported}"


def test_the_pages_import_no_command_and_no_other_page():
    barred = ("recsys_core.cli", "recsys_core.testing")
    for importer, imported in own_imports():
        if importer.startswith("pages"):
            assert imported.startswith(("recsys_core", "pages.components")), f"{importer} imports {imported}"
            assert not imported.startswith(barred), f"{importer} imports {imported}"


def used_past_the_api(path):
    """The core's modules, outside `api` and `views`, that a page takes more than a type for an annotation from."""
    hints = [getattr(node, field, None) for node in nodes_of(path) for field in ("annotation", "returns")]
    hinted = {node for hint in filter(None, hints) for node in ast.walk(hint)}
    used = {node.id for node in nodes_of(path) if isinstance(node, ast.Name) and node not in hinted}
    for name in imports_of(path):
        home, _, last = name.rpartition(".")
        if last in used and home.startswith("recsys_core.") and home.split(".")[1] not in ("api", "views"):
            yield name if (dotted(path), name) in own_imports() else home


def test_the_pages_reach_no_further_past_the_api_and_the_views():
    """What remains is mostly the Data, Train and Runs pages, which work on files and jobs. Lower the number freely."""
    reached = {name for path in (APP_ROOT / "pages").rglob("*.py") for name in used_past_the_api(path)}
    assert not [name for name in reached if name.startswith("recsys_core.rank")]
    assert len(reached) <= 47, sorted(reached)


def test_the_core_imports_no_page_library_and_no_pickle():
    used = {name.split(".")[0] for path in CORE.rglob("*.py") for name in imports_of(path)}
    assert "torch" in used
    assert not used & {"streamlit", "pages", "pickle", "pytest"}


def test_only_the_views_import_a_chart_library():
    for path in (path for path in CORE.rglob("*.py") if path.relative_to(CORE).parts[0] != "views"):
        assert not {name.split(".")[0] for name in imports_of(path)} & {"altair", "plotly"}, path


def test_no_page_scores_for_itself():
    for path in (APP_ROOT / "pages").rglob("*.py"):
        attributes = {node.attr for node in nodes_of(path) if isinstance(node, ast.Attribute)}
        names = {name.rpartition(".")[2] for name in imports_of(path)}
        assert not (attributes | names) & {"scorer", "_scorer", "Scorer", "Edit", "NO_EDIT", "to_edit", "torch"}, path


@pytest.mark.parametrize("model", [model for model in BUILT_IN if not model.baseline])
def test_no_models_name_kind_or_map_is_spelt_outside_its_folder(model):
    own = [kind for kind in model.kinds if kind.name != PAST_ITEMS.name]
    words = {model.name, model.title, *(kind.name for kind in own), *(m.name for k in model.kinds for m in k.maps)}
    folder = Path(inspect.getfile(model)).parent
    for path in (*CORE.rglob("*.py"), *(APP_ROOT / "pages").rglob("*.py")):
        if folder in path.parents or path.parent.name == "counted" or path.name == "registry.py":
            continue
        assert not [name for name in imports_of(path) if f".{model.name}." in name], path
        # A column or a parameter may have such a name. What counts is a test for one, or asking a model for it.
        for node in nodes_of(path):
            asks = isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("named", "maps.get", "Piece"))
            looks_up = isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith(("maps", "MODELS", "kinds"))
            if asks or looks_up or isinstance(node, ast.Compare):
                spelt = {one.value for one in ast.iter_child_nodes(node) if isinstance(one, ast.Constant)}
                assert not spelt & words, f"{path}: {ast.unparse(node)}"


_STARTING = """
import sys

def lacks(*slow):
    assert not set(slow) & sys.modules.keys(), set(slow) & sys.modules.keys()

import recsys_core.cli  # for help
recsys_core.cli.collect_garbage_rarely()
import app  # the server, before it listens
lacks("torch", "pandas")
import recsys_core.jobs.worker, recsys_core.store.record  # a job that waits, or is withdrawn
lacks("torch")
from recsys_core import *
lacks("altair")
from tests.app.driving import charts, visit
assert charts(visit("overview"))
lacks("torch._dynamo", "scipy.stats", "altair", "openpyxl", "optuna")
assert charts(visit("report", run="sample-ease"))
lacks("altair")
"""


def test_nothing_waits_for_a_slow_library_that_it_does_not_need(tmp_path, monkeypatch):
    monkeypatch.setenv("HEED_HOME", str(tmp_path))  # a first start, with no run that another test has left
    subprocess.run([sys.executable, "-c", _STARTING], cwd=APP_ROOT, check=True)


def test_the_public_names_resolve():
    assert [getattr(recsys_core, name).__name__ for name in recsys_core.__all__] == recsys_core.__all__


def test_the_samples_stay_under_8_mb():
    assert sum(path.stat().st_size for path in SAMPLE_RUNS.parent.rglob("*") if path.is_file()) < 8_000_000
