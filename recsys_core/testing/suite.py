"""The contract, as tests. Each message says what Heed relies on, and what most often breaks it."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.protocol import rank_held_out
from recsys_core.explain.lists import recommend, recommend_all
from recsys_core.models import registry
from recsys_core.models.base.config import Config
from recsys_core.models.base.contract import Model, Scorer, new_model
from recsys_core.models.base.edits import NO_EDIT, Edit
from recsys_core.models.base.evidence import ITEMS, PIECES, USERS, Evidence, Piece
from recsys_core.models.ops.devices import seeded, to_numpy
from recsys_core.models.registry import ModelType
from recsys_core.store.activity import stop_file
from recsys_core.store.runs import CPU, StoredRun
from recsys_core.testing import datasets
from recsys_core.testing.datasets import (
    FRIENDLESS,
    HEAVY,
    N_ITEMS,
    N_USERS,
    NEW_USER,
    ONE_EVENT,
    TEST_ONLY,
    UNLINKED,
    UNTOUCHED,
    VALID_ONLY,
    WORDLESS,
    WORDY,
    village,
)
from recsys_core.training.fitting import create_run, fit_run
from recsys_core.training.loop import Progress, Weights, descend, train_epochs

_USERS = np.arange(N_USERS)
_ITEMS = np.arange(N_ITEMS)
_REPEATS = "Draw random numbers only from PyTorch or from the `rng` that `epoch` is given."


@dataclass(frozen=True)
class Trained:
    model: Model[Any]  # with the weights of its best epoch, frozen as in an opened run
    progress: Progress
    last: Weights  # those of its last epoch


@dataclass(frozen=True, eq=False)
class ModelCase:
    """What it caches is shared between tests, which must not change it."""

    model_type: ModelType
    settings: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def config(self) -> Config:
        """The same for every dataset. Two epochs are the fewest that can be resumed."""
        config = self.model_type.config_type
        return config.resolve(
            village(), {**({"epochs": 2} if "epochs" in config.model_fields else {}), **self.settings}
        )

    def untrained(self, data: Dataset, seed: int = 0) -> Model[Any]:
        return new_model(self.model_type, self.config, data, seed, CPU)

    def trained_on(self, data: Dataset, exactly: range | None = None) -> Trained:
        model = self.untrained(data)
        progress = Progress()
        last = {}
        for _ in train_epochs(model, model.optimizer(), progress, 0, exactly=exactly):
            last = {name: value.clone() for name, value in model.state_dict().items()}
        assert progress.ending != "diverged", (
            "Training gave a loss or scores that are not finite. Try a lower learning_rate."
        )
        return Trained(model.requires_grad_(False), progress, last)

    @cached_property
    def trained(self) -> Trained:
        return self.trained_on(village())

    def scrambled(self, data: Dataset) -> Model[Any]:
        """Weights far from their start, where biases are zero and attention is even, which would hide a slip."""
        model = self.untrained(data)
        generator = torch.Generator().manual_seed(1)
        if model.optimizer() is None:
            return self.trained_on(data, range(1, model.epochs + 1)).model
        for weights in model.parameters():
            weights.data += 0.4 * torch.randn(weights.shape, generator=generator)
        return model.eval()

    @cached_property
    def scorer(self) -> Scorer[Any]:
        return self.scrambled(village()).requires_grad_(False).scorer(village().known)

    def new_scorer(self) -> Scorer[Any]:
        return self.scorer.model.scorer(village().known)


class ModelTests:
    """Subclass it in a test file, under a name that starts with `Test`, and set `model`."""

    model: ClassVar[registry.ModelType]
    settings: ClassVar[Mapping[str, Any]] = {}  # small sizes keep it quick
    starts: ClassVar[int] = 1  # random starts that a parameter may take to get a gradient, since a ReLU can start dead

    @classmethod
    @cache
    def case(cls) -> ModelCase:
        return ModelCase(cls.model, cls.settings)

    def test_the_model_has_only_what_its_class_declares(self) -> None:
        model = self.case().scorer.model
        declared = {kind.name: kind for kind in self.model.kinds}
        assert all(kind.name in declared and kind.attention <= declared[kind.name].attention for kind in model.kinds), (
            "Declare every kind of evidence in the class's `kinds`. The constructor may only narrow them."
        )
        assert set(model.share_parts) <= set(model.parts), "Each of `share_parts` must be one of `parts`."
        for kind in model.kinds:
            assert kind.labels in (ITEMS, USERS, *model.vocabularies), (
                f"The `labels` of {kind.name!r} must be ITEMS, USERS or a key of what `choose_vocabularies` returns."
            )

    def test_every_parameter_gets_a_gradient_that_moves_it(self) -> None:
        idle = set.intersection(*(self._idle_parameters(seed) for seed in range(self.starts)))
        assert not idle, (
            f"An epoch does not move {sorted(idle)}. Each is unused, is missing from the optimizer, or cancels out, "
            "as a bias does before a softmax or a BatchNorm."
        )

    def test_users_and_items_with_nothing_give_finite_gradients(self) -> None:
        for data in (village(), village(bare=True)):
            model = self.case().untrained(data).train()
            with seeded(0, 1) as rng:
                for loss in model.epoch(1, rng):
                    loss.backward()
            learned = ((name, value.grad) for name, value in model.named_parameters() if value.requires_grad)
            spoilt = [name for name, gradient in learned if gradient is None or not gradient.isfinite().all()]
            assert not spoilt, f"{spoilt} get no finite gradient. A softmax over nothing but masked places gives NaN."

    def test_users_and_items_with_nothing_give_finite_scores(self) -> None:
        scorer = self.case().scorer
        why = "A softmax or a mean over nothing gives NaN."
        assert scorer.scores(_USERS).isfinite().all(), f"`scores` is not finite for a user with no history. {why}"
        for user in (FRIENDLESS, VALID_ONLY, TEST_ONLY, NEW_USER):
            assert np.isfinite(scorer.scores_under(user, [NO_EDIT])).all(), (
                f"`parts` is not finite for user {user}. {why}"
            )
        for item in (WORDY, WORDLESS, UNLINKED, UNTOUCHED):
            bare = scorer.scores_under(HEAVY, [NO_EDIT.without(_pieces(scorer, HEAVY, item))])
            assert np.isfinite(bare).all(), f"`parts` is not finite once all the evidence is removed. {why}"

    def test_the_parts_add_up_to_the_scores(self) -> None:
        scorer = self.case().scorer
        items = np.array([7, WORDY, UNTOUCHED, 3])
        scores = scorer.scores(_USERS)
        assert scores.shape == (N_USERS, N_ITEMS), f"`scores` must be user x item, not {tuple(scores.shape)}."
        for user in (HEAVY, 3, ONE_EVENT, TEST_ONLY):
            parts = scorer.parts(user, [NO_EDIT] * 2, items)
            shape = (2, len(scorer.model.parts), len(items))
            assert parts.shape == shape, f"`parts` must be edit x part x item, {shape} here, not {tuple(parts.shape)}."
            why = "`parts` must add up to `scores`, for the items in the order asked. Is dropout still on?"
            _assert_close(parts[0].sum(0), scores[user, items], why)

    def test_a_user_scores_the_same_alone_and_beside_a_much_longer_history(self) -> None:
        scorer = self.case().scorer
        users = np.array([ONE_EVENT, HEAVY, TEST_ONLY, VALID_ONLY, 3, ONE_EVENT])
        alone = torch.cat([scorer.scores(users[[row]]) for row in range(len(users))])
        _assert_close(
            scorer.scores(users), alone, "A user's scores depend on the others in the batch. Mask the padding."
        )

    def test_a_batch_of_edits_equals_each_alone(self) -> None:
        scorer = self.case().scorer
        edits = _some_edits(scorer)
        alone = torch.cat([scorer.parts(HEAVY, [edit], _ITEMS) for edit in edits])
        why = "An edit's scores depend on the others in the batch. Mask the padding."
        _assert_close(scorer.parts(HEAVY, edits, _ITEMS), alone, why)

    def test_an_empty_edit_changes_nothing_even_after_other_edits(self) -> None:
        scorer = self.case().new_scorer()
        before = scorer.scores(_USERS).clone()
        after = scorer.scores_under(HEAVY, [*_some_edits(scorer), Edit()])[-1]
        why = "An edit outlasts its request. Visitors share a scorer, so edit a copy of the input."
        _assert_close(after, before[HEAVY], why)
        assert torch.equal(scorer.scores(_USERS), before), why

    def test_a_removed_piece_leaves_the_evidence_and_moves_the_scores(self) -> None:
        scorer = self.case().scorer
        for evidence in scorer.evidence(HEAVY, WORDY, NO_EDIT):
            name = evidence.kind.name
            pieces = evidence.pieces(WORDY)
            edit = NO_EDIT.without(pieces)
            how = "Pass the pieces through `edit.kept` or `edit.history`."
            assert not set(pieces) & set(_pieces(scorer, HEAVY, WORDY, edit)), (
                f"`evidence` lists a removed {name!r}. {how}"
            )
            whole, without = scorer.scores_under(HEAVY, [NO_EDIT, edit])
            assert not pieces or np.abs(whole - without).max() > 1e-5, (
                f"`parts` ignores the removal of every {name!r}. {how}"
            )

    def test_the_evidence_is_what_the_model_declares(self) -> None:
        scorer = self.case().scorer
        for user in range(N_USERS + 1):
            found = scorer.evidence(user, user, NO_EDIT)
            names = [kind.name for kind in scorer.model.kinds]
            assert [one.kind.name for one in found] == names, (
                f"`evidence` must give one entry for each of {names}, in order."
            )
            for evidence in found:
                _check_evidence(scorer.model, evidence)
            joint = sum(
                np.asarray(one.attention).sum() for one in found if scorer.model.kind_named(one.kind.name).exact
            )
            assert not joint or np.isclose(joint, 1), "The attention on all the exact kinds must sum to 1 together."

    def test_the_shares_add_up_to_their_parts(self) -> None:
        scorer = self.case().scorer
        shared = [name in scorer.model.share_parts for name in scorer.model.parts]
        for user, item in ((HEAVY, WORDY), (3, 7), (ONE_EVENT, UNTOUCHED), (NEW_USER, 3)):
            shares = sum(
                float(one.share.sum()) for one in scorer.evidence(user, item, NO_EDIT) if one.share is not None
            )
            parts = scorer.parts(user, [NO_EDIT], np.array([item]))[0, shared].sum()
            _assert_close(shares, parts, "The shares of all the evidence must add up to the parts in `share_parts`.")

    def test_writing_on_the_scores_does_not_change_the_model(self) -> None:
        scorer = self.case().new_scorer()
        before = scorer.scores(_USERS).clone()
        scorer.scores(_USERS).fill_(0)
        scorer.scores_under(HEAVY, [NO_EDIT]).fill(0)
        assert torch.equal(scorer.scores(_USERS), before), (
            "Heed writes on what `scores` returns, so return a new tensor."
        )

    def test_a_list_longer_than_the_catalogue_has_each_unseen_item_once(self) -> None:
        scorer = self.case().scorer
        listed = recommend(scorer, HEAVY, 1000)
        unseen = np.setdiff1d(_ITEMS, scorer.history.of(HEAVY))
        why = "Score every item, seen or not. Heed leaves out those that the user has seen."
        assert sorted(listed["item_id"]) == list(scorer.data.items.index[unseen]), why
        assert list(listed["rank"]) == list(range(1, len(unseen) + 1)) and listed["score"].is_monotonic_decreasing, why

    def test_a_user_who_has_every_item_or_all_but_one_gets_an_empty_or_a_short_list(self) -> None:
        data = datasets.crowded()
        trained = self.case().trained_on(data)
        why = "A user may have no item left to draw as a negative."
        model = trained.model
        assert len(trained.progress.epochs) == model.epochs or trained.progress.ending == "converged", why
        scorer = model.scorer(data.known)
        assert recommend(scorer, 0, 10).empty and list(recommend(scorer, 1, 10)["item_id"]) == ["i002"], why
        assert recommend_all(scorer, 10)["user_id"].value_counts().to_dict() == {"u001": 1, "u002": 3, "u003": 3}, why
        assert rank_held_out(model, "test").events["rank"][0] == 1, why

    def test_the_test_rows_change_no_weight_and_no_score(self) -> None:
        first = self.case().trained.model
        second = self.case().trained_on(datasets.with_other_test_rows(village())).model
        assert first.data.fingerprint != second.data.fingerprint
        why = f"Other test rows give another model. Learn from `data.train`, and never from `data.events`. {_REPEATS}"
        assert first.vocabularies == second.vocabularies, why
        _assert_same(first.state_dict(), second.state_dict(), why)
        assert torch.equal(_scores(first), _scores(second)), why

    def test_the_valid_rows_change_no_weight_of_a_given_epoch(self) -> None:
        first = self.case().trained
        epochs = range(1, len(first.progress.epochs) + 1)
        second = self.case().trained_on(datasets.without_valid_rows(village()), epochs)
        why = f"The valid rows reach the weights. Learn from `data.train`, and never from `data.known`. {_REPEATS}"
        _assert_same(first.last, second.last, why)

    def test_the_state_and_the_vocabularies_hold_all_that_was_fitted(self) -> None:
        model = self.case().trained.model
        copy = self.model(model.config, village(), model.vocabularies)
        copy.load_state_dict(model.state_dict())
        assert torch.equal(_scores(model), _scores(copy.eval().requires_grad_(False))), (
            "A new model with the trained one's `state_dict` scores differently. Keep what is fitted in a parameter, "
            "a buffer or a vocabulary."
        )

    def test_a_run_that_is_stopped_resumed_and_opened_scores_as_an_unbroken_one(self) -> None:
        case = self.case()
        models = registry.trainable_models()
        with tempfile.TemporaryDirectory() as scratch, patch.dict(models), patch.dict(registry.ORIGINS):
            folder = Path(scratch, "run")
            create_run(folder, registry.register(self.model).name, village(), case.config.model_dump(), device="cpu")
            fit_run(folder, watch=lambda *_: stop_file(folder).touch())
            fit_run(folder)
            opened = StoredRun(folder).model
            run = StoredRun(folder)
            why = (
                "A resumed run differs from an unbroken one. All that passes from one epoch to the next must be in a "
                f"parameter, a buffer or the optimizer. Derive a schedule from the epoch's `number`. {_REPEATS}"
            )
            losses = [None if np.isnan(loss) else loss for loss in run.epochs["loss"].astype(float)]
            trained = [loss for loss, epoch in zip(losses, run.epochs["epoch"], strict=True) if epoch]
            assert trained == [row["loss"] for row in case.trained.progress.epochs], why
        _assert_same(opened.state_dict(), case.trained.model.state_dict(), why)
        assert torch.equal(_scores(opened), _scores(case.trained.model)), why

    def _idle_parameters(self, seed: int) -> set[str]:
        # In float64, where the model allows it, so that rounding cannot pass for a gradient.
        with suppress(RuntimeError):
            return _idle(self.case().untrained(village(), seed).double())
        return _idle(self.case().untrained(village(), seed))


def _idle(model: Model[Any]) -> set[str]:
    learned = {name: value for name, value in model.named_parameters() if value.requires_grad}
    before = {name: value.clone() for name, value in learned.items()}
    optimizer = model.optimizer()
    reached = set()
    with seeded(0, 1) as rng:
        for loss in model.train().epoch(1, rng):
            descend(optimizer, loss)
            reached |= {name for name, one in learned.items() if one.grad is not None and one.grad.abs().max() > 1e-13}
    return {name for name, value in learned.items() if name not in reached or torch.equal(value, before[name])}


def _check_evidence(model: Model[Any], evidence: Evidence) -> None:
    kind = model.kind_named(evidence.kind.name)
    count = len(evidence.ids)
    assert evidence.ids.dtype.kind in "iu", f"The `ids` of {kind.name!r} must be whole numbers, even if there are none."
    assert (evidence.attention is not None) == kind.attention, (
        f"Give {kind.name!r} attention if, and only if, its kind says `attention=True`."
    )
    for name in ("attention", "share", "counts"):
        values = getattr(evidence, name)
        assert values is None or values.shape == (count,), f"The `{name}` of {kind.name!r} needs one number a piece."
    if not count:
        return
    axes = {declared.name: (*declared.axes, PIECES) for declared in kind.maps}
    assert evidence.maps.keys() <= axes.keys(), (
        f"Declare each of {sorted(evidence.maps)} in the `maps` of {kind.name!r}."
    )
    for name, values in evidence.maps.items():
        lengths = {axis: len(ticks) for axis, ticks in evidence.ticks.items()} | {PIECES: count}
        fits = (lengths.get(axis, size) == size for axis, size in zip(axes[name], values.shape, strict=True))
        assert values.ndim == len(axes[name]) and all(fits), (
            f"The map {name!r} is declared as {' x '.join(axes[name])}, but for {count} pieces it is {values.shape}."
        )
    for name, weights in {"attention": evidence.attention, **evidence.maps}.items():
        if weights is not None and not (kind.exact and name == "attention"):
            why = (
                f"The {name!r} of {kind.name!r} must be 0 or more, and sum to 1 over the pieces. Leave out the padding."
            )
            assert (weights >= 0).all(), why
            np.testing.assert_allclose(weights.sum(-1), 1, atol=1e-5, err_msg=why)


def _pieces(scorer: Scorer[Any], user: int, item: int, edit: Edit = NO_EDIT) -> Iterator[Piece]:
    return (piece for evidence in scorer.evidence(user, item, edit) for piece in evidence.pieces(item))


def _some_edits(scorer: Scorer[Any]) -> list[Edit]:
    """They leave inputs of many lengths: as it is, shorter, longer and empty."""
    kinds = [evidence.pieces(WORDY) for evidence in scorer.evidence(HEAVY, WORDY, NO_EDIT)]
    additions = {
        "add_items": Edit(add_items=(UNTOUCHED,)),
        "add_friends": Edit(add_friends=(7,)),
        "texts": Edit(texts=((WORDY, "moon river"),)),
        "date": Edit(date=datasets.START),
    }
    return [
        NO_EDIT,
        *(NO_EDIT.without(pieces[-1:]) for pieces in kinds),
        *(additions[name] for name in scorer.model.additions),
        NO_EDIT.without(piece for pieces in kinds for piece in pieces),
    ]


def _scores(model: Model[Any]) -> Tensor:
    return model.scorer(model.data.known).scores(_USERS)


def _assert_close(found: Any, expected: Any, why: str) -> None:
    found, expected = (to_numpy(torch.as_tensor(values)) for values in (found, expected))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4, equal_nan=False, err_msg=why)


def _assert_same(found: Weights, expected: Weights, why: str) -> None:
    torch.testing.assert_close(found, expected, rtol=0, atol=0, msg=lambda detail: f"{why}\n{detail}")
