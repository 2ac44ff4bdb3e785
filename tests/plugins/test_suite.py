"""Each test of the public suite fails for the mistake that it is there to catch, and says what to do."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from recsys_core import HeedError
from recsys_core.plugin import Edit
from recsys_core.testing import ModelTests

MISTAKES = {}


def mistake(test, says):
    """The function is given the package's module, and a way to wrap one method of its model or its scorer."""
    return lambda make: MISTAKES.setdefault(make.__name__, (make, test, says))


@mistake("class_declares", "choose_vocabularies")
def labels_that_name_nothing(package, wrap):
    package.SasRec.kinds = (package.HISTORY, package.GENRES.but(labels="moods"))


@mistake("gets_a_gradient", "spare")
def an_unused_parameter(package, wrap):
    wrap("SasRec.__init__", lambda _, self, *__: self.register_parameter("spare", torch.nn.Parameter(torch.ones(1))))


@mistake("finite_gradients", "NaN")
def a_root_of_nothing(package, wrap):
    wrap("SasRec.weigh", lambda both, *_: (both[0], both[1].square().sqrt()))


@mistake("finite_scores", "over nothing")
def a_mean_over_no_genres(package, wrap):
    wrap("SasRec.weigh", lambda both, _, liked: (both[0], both[1] / liked.sum(1)[:, None, None, None]))


@mistake("parts_add_up", "order asked")
def items_in_another_order(package, wrap):
    wrap("SasRecScorer.parts", lambda parts, self, user, edits, items: parts[..., np.argsort(items)])


@mistake("same_alone", "others in the batch")
def scores_centred_on_the_batch(package, wrap):
    wrap("SasRecScorer.scores", lambda scores, *_: scores - scores.mean(0))


@mistake("batch_of_edits", "others in the batch")
def parts_centred_on_the_batch(package, wrap):
    wrap("SasRecScorer.parts", lambda parts, *_: parts - parts.mean(0))


@mistake("empty_edit", "outlasts")
def removals_that_are_remembered(package, wrap):
    inputs, removed = package.SasRecScorer.inputs, set()
    package.SasRecScorer.inputs = lambda self, user, edit: (
        removed.update(edit.removed) or inputs(self, user, edit.without(removed))
    )


@mistake("removed_piece", "ignores the removal")
def edits_that_never_reach_the_scores(package, wrap):
    parts = package.SasRecScorer.parts
    package.SasRecScorer.parts = lambda self, user, edits, items: parts(self, user, [Edit()] * len(edits), items)


@mistake("evidence_is_what", "declared as facet x pieces")
def a_map_with_an_axis_missing(package, wrap):
    wrap("SasRecScorer.evidence", lambda found, *_: [found[0], replace(found[1], maps={"facets": found[1].attention})])


@mistake("evidence_is_what", "sum to 1")
def attention_that_is_not_normalised(package, wrap):
    wrap("SasRecScorer.evidence", lambda found, *_: [found[0], replace(found[1], attention=found[1].attention / 2)])


@mistake("shares_add_up", "share_parts")
def shares_of_the_wrong_part(package, wrap):
    package.SasRec.share_parts = ("sequence",)


@mistake("writing_on", "new tensor")
def scores_from_a_cache(package, wrap):
    wrap("SasRecScorer.scores", lambda scores, self, _: vars(self).setdefault("cached", scores))


@mistake("longer_than_the_catalogue", "not finite|Score every item")
def items_closed_by_the_model(package, wrap):
    wrap("SasRecScorer.parts", lambda parts, *_: parts.index_fill(2, torch.tensor([29]), -torch.inf))


@mistake("has_every_item", "not finite")
def a_loss_over_no_negatives(package, wrap):
    wrap(
        "SasRec.epoch",
        lambda losses, self, *_: (loss / (self.data.n_items - self.data.train.lengths.max()) for loss in losses),
    )


@mistake("test_rows", "data.train")
def a_prior_from_every_event(package, wrap):
    wrap("SasRec.prepare", lambda _, self: self.places.data.add_(self.data.events["item"].mean() / 100))


@mistake("valid_rows", "data.known")
def a_prior_from_the_valid_events(package, wrap):
    wrap("SasRec.prepare", lambda _, self: self.places.data.add_(self.data.known.items.mean() / 100))


@mistake("all_that_was_fitted", "Keep what is fitted")
def something_fitted_in_a_plain_attribute(package, wrap):
    wrap("SasRec.prepare", lambda _, self: setattr(self, "genre_of", self.genre_of[::-1]))


@mistake("stopped_resumed", "one epoch to the next")
def a_generator_of_its_own(package, wrap):
    wrap("SasRec.prepare", lambda _, self: setattr(self, "chance", random.Random(0)))
    wrap("SasRec.epoch", lambda losses, self, *_: (loss * self.chance.random() for loss in losses))


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_caught(sasrec, monkeypatch, name):
    for own in ("SasRec", "SasRecScorer"):  # the mistakes are made in subclasses, which the module then forgets
        monkeypatch.setattr(sasrec, own, type(own, (getattr(sasrec, own),), {"name": "mistaken"}))

    def wrap(path, change):
        owner, method = path.split(".")
        sound = getattr(getattr(sasrec, owner), method)
        setattr(getattr(sasrec, owner), method, lambda *arguments: change(sound(*arguments), *arguments))

    make, test, says = MISTAKES[name]
    make(sasrec, wrap)
    suite = type("Suite", (ModelTests,), {"model": sasrec.SasRec, "settings": {"width": 4}})()
    [method] = [one for one in vars(ModelTests) if test in one]
    with pytest.raises((AssertionError, HeedError), match=says):
        getattr(suite, method)()


def test_every_test_of_the_suite_has_a_mistake_to_catch():
    tests = [name for name in vars(ModelTests) if name.startswith("test_")]
    assert [name for name in tests if not any(test in name for _, test, _ in MISTAKES.values())] == []
