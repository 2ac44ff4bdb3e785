"""A run as the pages hold it: a `Run` that remembers its answers, and answers the pages' further questions.

Nothing here is public. All visitors share the answers, so none may be changed.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeVar, cast

import pandas as pd

from recsys_core.api.run import Run
from recsys_core.api.wording import Editor
from recsys_core.errors import HeedError
from recsys_core.explain import choices, items, lists, past
from recsys_core.explain.audit.agreement import agreement
from recsys_core.explain.candidates import CandidateMaps, candidate_maps
from recsys_core.explain.maps import LabelledMap, labelled_maps
from recsys_core.explain.naming import user_number
from recsys_core.explain.reasons import reasons_for
from recsys_core.explain.whatif import WhatIf, to_edit
from recsys_core.models.base.contract import Model
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import WORDS, Kind, Owner
from recsys_core.store.runs import StoredRun

Method = TypeVar("Method", bound=Callable[..., Any])


def remembered(method: Method) -> Method:
    """Each run keeps its own last answers, which go when it does."""
    return cast(Method, cached_property(lambda run: lru_cache(maxsize=32)(method.__get__(run))))


_agreement = lru_cache(maxsize=2)(agreement)


@dataclass(frozen=True)
class NewItem:
    """A typed text, read as an item that nobody has taken."""

    text: str
    without: tuple[str, ...] = ()


class BrowsedRun(Run):
    _needs_someone = False
    recommend, explain = remembered(Run.recommend), remembered(Run.explain)
    contrast, counterfactual = remembered(Run.contrast), remembered(Run.counterfactual)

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
        kind = items.reads(self._stored.scorer, labels) if owner == "item" else self.about.kind_shaped(owner, labels)
        return kind if kind and kind.attention else None

    @property
    def text_kind(self) -> Kind | None:
        """The kind of evidence that can be shown on an item's text."""
        return items.reads(self._stored.scorer, WORDS)

    def takes(self, what_if: WhatIf, user: str | None = None) -> bool:
        with suppress(HeedError):
            self.check(what_if, user)
            return True
        return False

    def check(self, what_if: WhatIf, user: str | None = None) -> None:
        self._request(user, what_if)

    @cached_property
    def user_choices(self) -> pd.Series:
        return choices.user_choices(self.data)

    @cached_property
    def item_choices(self) -> pd.Series:
        return choices.item_choices(self.data)

    @cached_property
    def first_user(self) -> str:
        return choices.first_user(self.data)

    def title(self, item: str) -> str:
        return str(self.data.titles[self._item(item)])

    def user_name(self, user: str | None) -> str:
        return "A new user" if user is None else str(self.data.user_names[self.data.user_number(user)])

    def top_item(self, user: str | None, what_if: WhatIf | None = None) -> str:
        """Or the most popular item, for a user with an empty list."""
        return next(iter(self.recommend(user, 1, what_if=what_if)["item_id"]), self.item_choices.index[0])

    @remembered
    def events(self, user: str | None) -> pd.DataFrame:
        return past.events_of(self.about.data, user_number(self.data, user))

    def friends(self, user: str | None) -> list[str]:
        social = self.data.social
        return list(self.data.users[social[social[:, 0] == user_number(self.data, user), 1]])

    @remembered
    def listing(self, user: str | None, k: int, what_if: WhatIf) -> pd.DataFrame:
        """The top k before or after the what-if, each with both ranks, and with a `reason` if it is there after."""
        scorer, (number, edit) = self._stored.scorer, self._request(user, what_if)
        table = lists.movers(scorer, number, k, edit)
        top = table["item_id"][table["rank"].le(k).fillna(False)]
        reasons = [] if self.about.lists_only else reasons_for(scorer, number, list(map(self._item, top)), edit)
        return table.assign(reason=pd.Series(reasons, dtype=str).reindex(table.index).fillna(""))

    @remembered
    def maps(self, kind: Kind, user: str | None, item: str, what_if: WhatIf) -> list[LabelledMap]:
        number, edit = self._request(user, what_if)
        found = self._scorer.evidence(number, self._item(item), edit)[self.about.kinds.index(kind)]
        return labelled_maps(self.about, found, number)

    @remembered
    def candidates(self, kind: Kind, user: str | None, k: int, what_if: WhatIf) -> CandidateMaps | None:
        number, edit = self._request(user, what_if)
        return candidate_maps(self._scorer, kind, number, k, edit)

    @remembered
    def item_words(self, item: str | NewItem, what_if: WhatIf | None = None) -> items.ItemWords:
        """With effects on the mean score of the item's own users."""
        return items.item_words(self._scorer, *self._reading(item, what_if))

    @remembered
    def words_for(self, user: str | None, item: str, what_if: WhatIf | None = None) -> items.ItemWords:
        number, edit = self._request(user, what_if)
        return items.item_words(self._scorer, self._item(item), edit, number)

    @remembered
    def likely_users(self, item: str | NewItem, k: int, what_if: WhatIf) -> pd.DataFrame:
        number, edit = self._reading(item, what_if)
        return items.likely_users(self._scorer, number, k, edit)

    @remembered
    def items_with(self, word: str) -> pd.DataFrame:
        return items.items_leaning_on(self._scorer, word)

    @remembered
    def neighbors(self, item: str, what_if: WhatIf | None = None) -> pd.DataFrame:
        return items.item_neighbors(self._scorer, *self._reading(item, what_if))

    @remembered
    def second_ring(self, ring: tuple[str, ...], each: int, what_if: WhatIf) -> pd.DataFrame:
        return items.second_ring(self._scorer, list(map(self._item, ring)), each, to_edit(what_if, self.about))

    @cached_property
    def editor(self) -> Editor:
        return Editor(self._scorer)

    def agreement(self, other: Run) -> pd.DataFrame:
        return _agreement(self._scorer, other._scorer)

    def _reading(self, item: str | NewItem, what_if: WhatIf | None) -> tuple[int, Edit]:
        if isinstance(item, NewItem):
            return items.as_new_item(self._scorer, item.text, item.without)
        return self._item(item), to_edit(what_if, self.about)
