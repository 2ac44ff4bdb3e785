"""A training's curves, beside its attention at any epoch for which a snapshot was kept."""

import streamlit as st

from pages.components.shell import view
from pages.components.shell.text import bar_table, line, quiet
from pages.components.widgets.clickable import shaded_words
from pages.components.widgets.figures import show
from recsys_core.api.curves import training_curves
from recsys_core.explain.snapshots import Attention, Snapshots
from recsys_core.store.runs import StoredRun

_MOST_PIECES = 6


def learning(key: str, run: StoredRun) -> None:
    epochs, snapshots = run.epochs, run.snapshots
    if epochs.empty or epochs["loss"].isna().all():
        return
    view.about(run=run.record.name)
    if snapshots is None or len(snapshots.epochs) < 2:
        for figure, column in zip(training_curves(key, run), st.columns(2), strict=True):
            with column:
                show(*figure)
        quiet("This run holds no snapshots of its attention. A new training of a model with attention keeps some.")
        return
    last = run.record.best_epoch if run.record.valid and run.record.best_epoch in snapshots.epochs else None
    last = snapshots.epochs[-1] if last is None else last
    epoch = view.one_of(f"epoch-{key}", snapshots.epochs, last)
    st.select_slider("Epoch", **view.among(f"epoch-{key}", {one: str(one) for one in snapshots.epochs}, epoch))
    curves, attention = st.columns(2, gap="medium")
    with attention:
        quiet(f"The attention behind the score of “{snapshots.title}” for user {snapshots.user}, at epoch {epoch}.")
        for name, kind in snapshots.kinds.items():
            _attention(f"{name}-{key}", kind, snapshots, epoch, last)
        quiet("Sharpness is 0 if all pieces get the same attention, and 1 if one gets it all. Sharp need not be right.")
    with curves:
        for figure in training_curves(key, run, epoch):
            show(*figure)


def _attention(key: str, kind: Attention, snapshots: Snapshots, epoch: int, last: int) -> None:
    """The scale and the order of the pieces are the same at every epoch."""
    line(f"sharpness {kind.sharpness(epoch):.2f}, over {len(kind.ids):,}.", f"{kind.nouns.capitalize()}:")
    if kind.on_text and len(words := kind.along(snapshots.tokens)):
        shaded_words(f"learning-{key}", snapshots.text, words[epoch], words.to_numpy().max())
    else:
        pieces = kind.leading(last, _MOST_PIECES)
        bar_table(pieces[epoch].rename("Attention").rename_axis("").reset_index(), pieces.to_numpy().max())
