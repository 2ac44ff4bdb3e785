"""A training's curves, beside its attention at any epoch for which a snapshot was kept."""

import streamlit as st

from pages.components.shell import view
from pages.components.shell.text import bar_table, line, quiet
from pages.components.widgets.clickable import shaded_words
from pages.components.widgets.figures import show
from recsys_core.api.curves import training_curves
from recsys_core.explain.snapshots import Attention, Snapshots, is_milestone
from recsys_core.store.activity import ACTIVE
from recsys_core.store.runs import StoredRun

_MOST_PIECES = 4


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
    epoch, last = _pick_epoch(key, run, snapshots.epochs)
    attention, curves = st.columns(2, gap="medium")
    with attention:
        quiet(f"The attention behind the score of “{snapshots.title}” for user {snapshots.user}, at epoch {epoch}.")
        for name, kind in sorted(snapshots.kinds.items(), key=lambda pair: not pair[1].on_text):
            _attention(f"{name}-{key}", kind, snapshots, epoch, last)
        quiet("Sharpness is 0 if all pieces get the same attention, and 1 if one gets it all. Sharp need not be right.")
    with curves:
        for figure in training_curves(key, run, epoch):
            show(*figure)


def _pick_epoch(key: str, run: StoredRun, epochs: list[int]) -> tuple[int, int]:
    """The one to show, and the one that the slider opens on."""
    name = f"epoch-{key}"
    last = epochs[-1]
    if run.status in ACTIVE:  # only stops that will last, as the browser answers by label a second later
        stops = {str(one): one for one in epochs[:-1] if is_milestone(one)} | {"now": last}
        return stops[st.select_slider("Epoch", list(stops), "now", key=name)], last
    last = run.record.best_epoch if run.record.best_epoch in epochs else last
    epoch = view.one_of(name, epochs, last)
    st.select_slider("Epoch", epochs, **view.bound(name, epoch, shape=epochs))
    return epoch, last


def _attention(key: str, kind: Attention, snapshots: Snapshots, epoch: int, last: int) -> None:
    """The scale and the order of the pieces are the same at every epoch."""
    line(f"{len(kind.ids):,} in all, with a sharpness of {kind.sharpness(epoch):.2f}.", f"{kind.nouns.capitalize()}:")
    if kind.on_text and len(words := kind.along(snapshots.tokens)):
        shaded_words(f"learning-{key}", snapshots.text, words[epoch], words[last].max())
    else:
        pieces = kind.leading(last, _MOST_PIECES)
        bar_table(pieces[epoch].rename("Attention").rename_axis("").reset_index(), pieces.to_numpy().max())
