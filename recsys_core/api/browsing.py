"""A run as the pages hold it: one that remembers its answers, and answers the pages' further questions.

Nothing here is public. All visitors share the answers, so none may be changed but by measuring it further.
"""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from recsys_core.api.run import BaseRun
from recsys_core.api.wording import Editor
from recsys_core.data.rules import Rules, examples
from recsys_core.data.text import WORDS
from recsys_core.errors import HeedError
from recsys_core.explain import items, lists, naming
from recsys_core.explain.audit import agreement
from recsys_core.explain.effects import Measuring
from recsys_core.explain.maps import CandidateMaps, LabelledMap, candidate_maps, labelled_maps, noted_labels
from recsys_core.explain.naming import user_number
from recsys_core.explain.reasons import reasons_for
from recsys_core.explain.receipts import Explanation, receipt_of
from recsys_core.explain.whatif import WhatIf, to_edit
from recsys_core.insight.costs import Costs
from recsys_core.models.base.contract import Model
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Kind, Owner
from recsys_core.rank.ranking import rank_of, read
from recsys_core.rank.steering import steered
from recsys_core.store import library
from recsys_core.store.runs import StoredRun
from recsys_core.views.catalogue_map import CatalogueMap

Method = TypeVar("Method", bound=Callable[..., Any])
PATIENCE = 1.0  # seconds that a page measures effects for, before it shows those that it has
_KEPT = 32
_SAVING = Lock()


def remembered(method: Method) -> Method:
    """Each run keeps its own last answers, which go when it does."""
    return cast(Method, cached_property(lambda run: lru_cache(maxsize=_KEPT)(method.__get__(run))))


NEW_USER = "(new user)"  # where None already means everyone
_agreement = lru_cache(maxsize=2)(agreement)


def starting_point(user: str | None, what_if: WhatIf) -> WhatIf:
    """What a what-if is measured against. A new user is nothing but what was added, so that is where they start."""
    return WhatIf(add_items=what_if.add_items, add_friends=what_if.add_friends) if user is None else WhatIf()


@dataclass(frozen=True)
class NewItem:
    """A typed text, read as an item that nobody has taken."""

    text: str
    without: tuple[str, ...] = ()


class BrowsedRun(BaseRun):
    _needs_someone = False
    recommend, explain = remembered(BaseRun.recommend), remembered(BaseRun.explain)
    similar = remembered(BaseRun.similar)
    contrast, counterfactual = remembered(BaseRun.contrast), remembered(BaseRun.counterfactual)

    @property
    def stored(self) -> StoredRun:
        """Its folder: the record, the status and the stored audit."""
        return self._stored

    @property
    def about(self) -> Model[Any]:
        """What its model declares: its parts, its kinds of evidence and their wording."""
        return self._stored.model

    def attended(self, owner: Owner, labels: str) -> Kind | None:
        """The kind of evidence of this shape, if it has attention that a page of its own can show."""
        kind = items.reads(self._lister, labels) if owner == "item" else self.about.kind_shaped(owner, labels)
        return kind if kind and kind.attention else None

    @property
    def text_kind(self) -> Kind | None:
        """The kind of evidence that can be shown on an item's text."""
        return items.reads(self._lister, WORDS)

    def takes(self, what_if: WhatIf, user: str | None = None) -> bool:
        with suppress(HeedError):
            self.check(what_if, user)
            return True
        return False

    @remembered
    def fitted(self, what_if: WhatIf, user: str | None) -> tuple[WhatIf, str]:
        """As much of a what-if as this run takes, and why it does not take the rest."""
        if self.takes(what_if, user):
            return what_if, ""
        kept = dict[str, Any]()
        reasons = []
        for field, entries in asdict(what_if).items():
            many = isinstance(entries, tuple)
            for entry in entries if many else [entries]:
                alone: dict[str, Any] = {field: [entry] if many else entry}
                try:
                    self.check(WhatIf(**alone), user)
                    kept[field] = [*kept.get(field, ()), entry] if many else entry
                except HeedError as error:
                    reasons.append(error.cause)
        return WhatIf(**kept), " ".join(list(dict.fromkeys(reasons))[:3])

    def check(self, what_if: WhatIf, user: str | None = None) -> None:
        self._request(user, what_if)

    @cached_property
    def user_choices(self) -> pd.Series:
        return naming.user_choices(self.data)

    @cached_property
    def item_choices(self) -> pd.Series:
        return naming.item_choices(self.data)

    @cached_property
    def first_user(self) -> str:
        return naming.first_user(self.data)

    def title(self, item: str) -> str:
        return str(self.data.titles[self._item(item)])

    def user_name(self, user: str | None) -> str:
        return "A new user" if user is None else str(self.data.user_names[self.data.user_number(user)])

    def top_item(self, user: str | None, what_if: WhatIf | None = None) -> str:
        """Or the most popular item, for a user with an empty list."""
        return next(iter(self.recommend(user, 1, what_if=what_if)["item_id"]), self.item_choices.index[0])

    @remembered
    def item_attending_most(self, kind: Kind, user: str | None, what_if: WhatIf) -> str:
        """Of the user's top ten, the first that gives this kind the most, where it shares its attention with others."""
        number, edit = self._request(user, what_if)
        top = lists.top_items(self._scorer, number, 10, edit).tolist() if kind.exact else []
        if not top:
            return self.top_item(user, what_if)
        found = self._scorer.evidence_of_each(number, top, edit)
        totals = [np.asarray(evidence[self.about.kinds.index(kind)].attention).sum() for evidence in found]
        return self.data.item_ids[top[np.argmax(totals)]]

    @remembered
    def events(self, user: str | None) -> pd.DataFrame:
        return naming.events_of(self._lister, user_number(self.data, user))

    def friends(self, user: str | None) -> list[str]:
        social = self.data.social
        return list(self.data.users[social[social[:, 0] == user_number(self.data, user), 1]])

    def measuring(self, user: str | None, chosen: Iterable[str], what_if: WhatIf) -> Measuring:
        """The effects on these items, as far as a page can wait for them. A list's serve its receipts too."""
        number, edit = self._request(user, what_if)
        numbers = list(map(self._item, chosen))
        for one in self._measurings.copy():
            if (one.user, one.edit) == (number, edit) and set(numbers) <= set(one.items):
                return one
        self._measurings.appendleft(one := Measuring(self._scorer, number, numbers, edit).advance(PATIENCE))
        return one

    @cached_property
    def _measurings(self) -> deque[Measuring]:
        return deque(maxlen=_KEPT)

    def receipt(self, user: str | None, item: str, what_if: WhatIf) -> Explanation:
        """As `explain`, with the effects that are measured so far."""
        return self._receipt(measuring := self.measuring(user, [item], what_if), item, measuring.waiting)

    @remembered
    def _receipt(self, measuring: Measuring, item: str, _waiting: int) -> Explanation:
        return receipt_of(self._scorer, measuring.of(self._item(item)), measuring.edit)

    @remembered
    def movers(self, user: str | None, k: int, what_if: WhatIf) -> pd.DataFrame:
        """The top k before or after the what-if, each with both ranks."""
        number, edit = self._request(user, what_if)
        before = self._request(user, starting_point(user, what_if))[1]
        return lists.movers(self._lister, number, k, edit, before)

    def reasons(self, measuring: Measuring, chosen: Iterable[str]) -> list[str]:
        return self._reasons(measuring, tuple(chosen), measuring.waiting)

    @remembered
    def _reasons(self, measuring: Measuring, chosen: tuple[str, ...], _waiting: int) -> list[str]:
        return reasons_for(self._scorer, [measuring.of(self._item(item)) for item in chosen], measuring.edit)

    @remembered
    def maps(self, kind: Kind, user: str | None, item: str, what_if: WhatIf) -> list[LabelledMap]:
        number, edit = self._request(user, what_if)
        found = self._scorer.evidence(number, self._item(item), edit)[self.about.kinds.index(kind)]
        return labelled_maps(self.about, found, noted_labels(self._scorer, kind, found.ids, number))

    @remembered
    def candidates(self, kind: Kind, user: str | None, k: int, what_if: WhatIf) -> CandidateMaps | None:
        number, edit = self._request(user, what_if)
        return candidate_maps(self._scorer, kind, number, k, edit)

    @remembered
    def item_words(self, item: str | NewItem, what_if: WhatIf, user: str | None) -> items.ItemWords:
        """With effects on a user's score or, for None, on the mean score of the item's own users."""
        return items.item_words(self._scorer, *self._reading(item, what_if), self._listener(user))

    def words_agreed(self, twin: "BrowsedRun", item: str | NewItem, what_if: WhatIf) -> list[str]:
        """Those among an item's leading words in both runs."""
        ours, theirs = (items.leading_words(run._scorer, *run._reading(item, what_if)) for run in (self, twin))
        return [word for word in ours if word in theirs]

    @remembered
    def likely_users(self, item: str | NewItem, k: int, what_if: WhatIf) -> pd.DataFrame:
        number, edit = self._reading(item, what_if)
        return items.likely_users(self._scorer, number, k, edit)

    @remembered
    def items_with(self, word: str) -> pd.DataFrame:
        return items.items_leaning_on(self._scorer, word)

    @remembered
    def neighbors(self, item: str, what_if: WhatIf, user: str | None) -> pd.DataFrame:
        return items.item_neighbors(self._scorer, *self._reading(item, what_if), self._listener(user))

    @remembered
    def item_score(self, item: str, what_if: WhatIf, user: str | None) -> tuple[float, str]:
        return items.item_score(self._scorer, *self._reading(item, what_if), self._listener(user))

    @remembered
    def second_ring(self, ring: tuple[str, ...], each: int, what_if: WhatIf) -> pd.DataFrame:
        return items.second_ring(self._scorer, list(map(self._item, ring)), each, to_edit(what_if, self.about))

    @cached_property
    def costs(self) -> Costs:
        """On validation, unless nothing is held out there for this run."""
        model = self.about
        on_valid = model.data is self.data and not model.lists_only
        return Costs(model.scorer(self.data.train) if on_valid else self._stored.judged.unsteered, on_valid)

    @cached_property
    def rule_examples(self) -> dict[str, list[str]]:
        return examples(self.data)

    @remembered
    def steered_list(self, user: str | None, rules: Rules) -> pd.DataFrame:
        """The top ten under these rules alone, with each item's `rank_before` any."""
        number = user_number(self.data, user)
        plain = self._lister.unsteered
        reading = read(plain, number)
        table = lists.recommend(steered(plain, rules), number, 10)
        return table.assign(rank_before=rank_of(reading, list(map(self._item, table["item_id"])))[0])

    def saved_with(self, rules: Rules, name: str) -> str:
        """The key of a run in the app's list that has these rules alone. A double click makes one."""
        with _SAVING:
            origin = library.key_of(self._stored)
            for key, run in library.list_runs().runs.items():
                if (run.record.started_from, run.record.rules, run.record.name) == (origin, rules, name):
                    return key
            return self._saved_with(rules, None, name).path.name

    @cached_property
    def editor(self) -> Editor:
        return Editor(self._scorer.unsteered)

    @property
    def has_codes(self) -> bool:
        return self._lister.item_codes() is not None

    @remembered
    def catalogue_map(self, keep: bool = True) -> CatalogueMap:
        return CatalogueMap(self._stored, self._lister, keep)

    def agreement(self, other: BaseRun) -> pd.DataFrame:
        return _agreement(self._scorer, other._scorer)

    def _reading(self, item: str | NewItem, what_if: WhatIf | None) -> tuple[int, Edit]:
        if isinstance(item, NewItem):
            number, typed = items.as_new_item(self._scorer, item.text, item.without)
            edit = to_edit(what_if, self.about)
            return number, replace(edit, removed=edit.removed | typed.removed, texts=(*edit.texts, *typed.texts))
        return self._item(item), to_edit(what_if, self.about)

    def _listener(self, user: str | None) -> int | None:
        """For an item's own pages, where None is all of its users."""
        return None if user is None else user_number(self.data, None if user == NEW_USER else user)
