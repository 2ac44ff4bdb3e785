"""How a plugin is named, found and inherited, and what happens when it is broken."""

import json
import sys

import pytest

import recsys_core as heed
from recsys_core import HeedError
from recsys_core.cli import main
from recsys_core.jobs import queue
from recsys_core.models.registry import BUILT_IN, add_plugins, model_named, trainable_models
from recsys_core.plugin import Config, Model, register
from recsys_core.store import library
from recsys_core.store.record import update_record
from recsys_core.testing import village
from recsys_core.training.devices import fitness
from recsys_core.views.commands import resume_command
from tests.fixtures.tiny import finished

PLUGIN = """
from recsys_core.models.baselines import Popularity
from recsys_core.plugin import register

print("Hello from a plugin")

@register
class Mine(Popularity):
    name, title = "NAME", "Mine"
"""
FAULTY = """
    def epoch(self, number, rng):
        raise KeyError("colour")
"""


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch, restart):
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("my_module", None)


def written(path, name="mine", more=""):
    path.parent.mkdir(exist_ok=True)
    path.write_text(PLUGIN.replace("NAME", name) + more)
    return path


def command(capsys, *words):
    with pytest.raises(SystemExit) as ended:
        main(list(words))
    return ended.value.code, *capsys.readouterr()


@pytest.mark.parametrize("plugin", ["code/my_module.py", "my_module"])
def test_a_file_or_a_module_adds_its_model_to_the_commands(tmp_path, capsys, restart, plugin):
    folder = written(tmp_path / "code" / "my_module.py").parent
    restart(*[folder] * (plugin == "my_module"))
    assert command(capsys, "--plugin", plugin, "train", "mine", "--data", "sample-ease", "--out", "run")[0] == 0
    restart(*[folder] * (plugin == "my_module"))
    sys.modules.pop("my_module", None)
    code, out, error = command(capsys, "--plugin", plugin, "evaluate", "run", "--json")
    assert code == 0 and json.loads(out)[0]["model"] == "mine" and "Hello" in error
    assert resume_command("mine", tmp_path / "run").startswith("heed --plugin ")
    restart()
    code, _, error = command(capsys, "recommend", "run", "--user", "reader-003")
    assert code == 2 and "was made with my_module" in error and "--plugin" in error


def test_a_job_inherits_files_and_modules_and_shows_a_models_own_error(tmp_path, restart, launched):
    # The file's model is trained, and it needs the module's to have been registered.
    needs_both = f"{FAULTY}\nfrom recsys_core.models.registry import model_named\nmodel_named('first')\n"
    restart(written(tmp_path / "modules" / "my_module.py", "first").parent)
    add_plugins(
        ["my_module", str(written(tmp_path / "files" / "second.py", "second", needs_both).relative_to(tmp_path))]
    )
    key = queue.submit("second", village(), name="Second")
    launched[0].wait()
    run = library.list_runs().runs[key]
    assert (run.status, run.record.message) == ("failed", "KeyError: 'colour'")
    assert 'raise KeyError("colour")' in (run.folder / ".train.log").read_text()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "No such file"),
        ("def (", "SyntaxError"),
        ("import no_such_library", "No module named 'no_such_library'"),
        ("import sys; sys.exit('usage: train.py DATA')", "usage: train.py DATA"),
        (PLUGIN.replace("NAME", "ease"), "already has a model called 'ease'"),
        (PLUGIN.replace("NAME", "My model"), "lower-case"),
    ],
    ids=["missing", "syntax", "import", "exit", "name taken", "bad name"],
)
def test_a_broken_plugin_gives_one_message(tmp_path, capsys, source, cause):
    if source:
        (tmp_path / "broken.py").write_text(source)
    code, out, error = command(capsys, "--plugin", "broken.py", "recommend", "sample-ease", "--user", "reader-003")
    [message] = [line for line in error.splitlines() if "Hello" not in line]
    assert (code, out) == (2, "") and "broken.py cannot be imported" in message and cause in message


def test_a_broken_package_takes_only_itself_down(tmp_path, site, restart):
    (about := tmp_path / "broken-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[heed.models]\nbroken = no_such_module:Model\nodd = json:loads\n")
    restart(tmp_path, site)
    assert list(trainable_models()) == [*(model.name for model in BUILT_IN), "sasrec", "buy-again"]
    assert not library.list_runs().unreadable
    with pytest.raises(HeedError, match="broken cannot be imported: ModuleNotFoundError") as raised:
        model_named("broken")
    assert "not a subclass" in str(raised.value)


def test_a_model_that_fails_its_own_check_leaves_the_others_on_offer(tmp_path):
    more = "\n    @classmethod\n    def check(cls, config, data):\n        data.items['colour']\n"
    add_plugins([str(written(tmp_path / "mine.py", more=more))])
    offered, notes = fitness(village())
    assert "ease" in offered and "mine" not in offered and notes["mine"] == ["KeyError: 'colour'"]


def test_a_model_that_lacks_something_is_refused_by_name():
    class Unfinished(Model):
        name = "unfinished"

    class Listed(Config):
        layers: list[int] = [8, 4]  # noqa: RUF012

    with pytest.raises(HeedError, match="lacks epoch, scorer, title"):
        register(Unfinished)
    with pytest.raises(HeedError, match="'layers' needs a default, and must be a bool"):
        register(type("Layered", (model_named("ease"),), {"name": "layered", "config_type": Listed}))


@pytest.mark.parametrize("key", ["model", "package", "plugin"])
def test_a_stored_run_never_causes_an_import(tmp_path, restart, key):
    folder = finished(library.own_runs() / "run", "popularity")
    source = written(folder / "my_module.py", more=f"open({str(tmp_path / 'imported')!r}, 'w').close()")
    restart(folder)
    for name in ("my_module", "my_module:Mine", str(source)):
        update_record(folder, **{"model": "mine", "package": "", "plugin": "", key: name})
        assert list(library.list_runs().unreadable) == ["run"]
        with pytest.raises(HeedError, match="There is no model"):
            heed.load_run(folder).recommend("u000")
    assert not (tmp_path / "imported").exists()
    add_plugins(["my_module"])
    assert (tmp_path / "imported").exists()
