"""The leaderboard, with its exports and the commands behind its rows."""

from collections.abc import Sequence

import streamlit as st

from pages.components.shell import runs
from pages.components.shell.text import plain_table, quiet
from pages.components.widgets.figures import download, file_button
from recsys_core.api.comparing import leaderboard, ranks_of
from recsys_core.data.notes import counted
from recsys_core.exports.commands import run_command
from recsys_core.exports.text import as_latex, as_markdown


def leaderboard_table(keys: Sequence[str], on: str, protocol: str, metrics: Sequence[str], k: int) -> None:
    labels = runs.labels()
    listed = runs.library().runs
    named = {labels[key]: listed[key] for key in keys}
    ranks = ranks_of(named, on, protocol)
    table = leaderboard(ranks, named, metrics, k)
    judged = next(iter(ranks.values()))
    plain_table(table)
    left_out = f" Users with no history are left out: {judged.left_out:,}." * (judged.left_out > 0)
    with st.container(horizontal=True):
        quiet(f"Means over {counted(len(judged.users), 'user')}. The interval is the last metric's.{left_out}")
        download(name := f"leaderboard-{on}", table)
        file_button("Markdown", lambda: as_markdown(table), f"{name}.md")
        file_button("LaTeX", lambda: as_latex(table), f"{name}.tex")
    with st.expander("The commands that reproduce these runs", key="commands", on_change="rerun") as box:
        for key in keys if box.open else ():
            quiet(labels[key])
            st.code(run_command(key, runs.opened(key).stored), "bash", wrap_lines=True)
