import shlex

import numpy as np
import pandas as pd
import pytest

from recsys_core import HeedError
from recsys_core.cli import main
from recsys_core.store import library
from recsys_core.store.runs import StoredRun
from recsys_core.views.commands import run_command
from recsys_core.views.runs import leaderboard, settings_apart
from recsys_core.views.tables import as_latex, as_markdown
from tests.fixtures.tiny import finished, scores

HOSTILE = pd.DataFrame({"Run": ["[a](b) | *x*\n$5 & 10%_\\input{x}"], "NDCG@10": [0.12345]})


def test_the_leaderboard_is_sorted_and_has_times_and_verdicts():
    runs = {key: run for key, run in library.list_runs().runs.items() if key != "sample-shop"}
    table = leaderboard({key: run.ranks("valid") for key, run in runs.items()}, runs, ["recall", "ndcg"], 10)
    assert list(table["NDCG@10"]) == sorted((run.record.valid["ndcg@10"] for run in runs.values()), reverse=True)
    row, carca = table.set_index("Run").loc["sample-carca"], runs["sample-carca"]
    assert row["Audit"] == f"past items: {carca.audit.kinds['history'].verdict}"
    assert row["Seconds"] == round(carca.record.seconds)


def test_runs_on_other_data_are_never_mixed_in(listed):
    runs = library.list_runs().runs
    with pytest.raises(HeedError, match="different data"):
        leaderboard({key: run.ranks("valid") for key, run in runs.items()}, runs, ["ndcg"], 10)


def test_a_runs_name_stays_text_in_markdown_and_latex():
    assert as_markdown(HOSTILE).splitlines()[2] == r"| \[a\](b) \| \*x\* \$5 \& 10%\_\\input{x} | 0.1235 |"
    row = r"{[a](b) \textbar{} *x* \$5 \& 10\%\_\textbackslash input\{x\}} & 0.1235 \\"
    assert as_latex(HOSTILE).splitlines()[:5:4] == [r"\begin{tabular}{lr}", row]


def test_a_runs_command_reproduces_it(listed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        main([*shlex.split(run_command("mine", StoredRun(listed)))[1:], "--device", "cpu"])
    np.testing.assert_array_equal(scores(tmp_path / "new-run"), scores(listed))


def test_only_the_settings_that_differ_are_listed(original, tmp_path):
    apart = settings_apart(StoredRun(original), StoredRun(finished(tmp_path / "other", rho=9)))
    assert apart.to_numpy().tolist() == [["rho", "5.0", "9.0"]]
