"""What a run can be asked about a user or an item: ids in, DataFrames and small dataclasses out."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache, partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import listed
from recsys_core.data.rules import Rules
from recsys_core.data.text import WORDS
from recsys_core.errors import HeedError
from recsys_core.explain import counterfactuals, items, lists, maps, naming, receipts
from recsys_core.explain.audit import agreement
from recsys_core.explain.effects import Measuring, effects_table, measure_pairs
from recsys_core.explain.reasons import reasons_for
from recsys_core.explain.whatif import WhatIf, check_removals, to_edit
from recsys_core.models.base.contract import Model, Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.models.base.evidence import Kind, Owner
from recsys_core.progress import print_warnings
from recsys_core.rank.ranking import rank_of, read
from recsys_core.rank.steering import steered, steering_for
from recsys_core.store.runs import StoredRun
from recsys_core.views import notebook
from recsys_core.views.catalogue_map import CatalogueMap
from recsys_core.views.html import receipt_page

Method = TypeVar("Method", bound=Callable[..., Any])
NEW_USER = "(new user)"  # where None already means everyone
PATIENCE = 1.0  # seconds that a page measures effects for, before it shows those that it has
_KEPT = 256  # answers
_KEPT_MEASURINGS = 32
_agreement = lru_cache(maxsize=2)(agreement)


def remembered(method: Method) -> Method:
    """Ask through the object's `_answer`. If that is a cache, all who ask share the answer, so none may change it."""

    @wraps(method)
    def asked(run: Any, *arguments: Any, **options: Any) -> Any:
        return run._answer(method, run, *arguments, **options)

    return cast(Method, asked)


def starting_point(user: str | None, what_if: WhatIf, new: str | None = None) -> WhatIf:
    """What a what-if is measured against. The `new` user is nothing but what was added, so that is where they start."""
    return WhatIf(add_items=what_if.add_items, add_friends=what_if.add_friends) if user == new else WhatIf()


def is_blank(user: str | None, what_if: WhatIf) -> bool:
    """A new user to whom nothing has been added. Their scores would say nothing."""
    return user is None and not (what_if.add_items or what_if.add_friends)


@dataclass(frozen=True)
class NewItem:
    """A typed text, read as an item that nobody has taken."""

    text: str
    without: tuple[str, ...] = ()


class Explainer:
    """The half of `Run` that its charts draw on. Only what docs/commands.md names is public; the rest is for the pages.

    A run is `shared` by the app's visitors, who ask the same things again at every click.
    """

    def __init__(self, stored: StoredRun, as_judged: bool = False, shared: bool = False) -> None:
        self.stored = stored
        self.as_judged = as_judged
        self._shared = shared
        self._answer = lru_cache(_KEPT)(operator.call) if shared else operator.call
        self._measurings = deque[Measuring](maxlen=_KEPT_MEASURINGS)
        self._maps: dict[bool, CatalogueMap] = {}

    @property
    def data(self) -> Dataset:
        return self.stored.data

    @property
    def kinds(self) -> dict[str, str]:
        """Its kinds of evidence: each one's name, and what one piece of it is called."""
        return {kind.name: kind.noun for kind in self.about.kinds}

    @property
    def about(self) -> Model[Any]:
        """What its model declares: its parts, its kinds of evidence and their wording."""
        return self.stored.model

    def attended(self, owner: Owner, labels: str) -> Kind | None:
        """The kind of evidence of this shape, if it has attention that a page of its own can show."""
        kind = items.reads(self._lister, labels) if owner == "item" else self.about.kind_shaped(owner, labels)
        return kind if kind and kind.attention else None

    @property
    def text_kind(self) -> Kind | None:
        """The kind of evidence that can be shown on an item's text."""
        return items.reads(self._lister, WORDS)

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

    # A user's list

    @remembered
    def recommend(
        self,
        user: str | None = None,
        k: int = 10,
        *,
        history: Sequence[str] = (),
        what_if: WhatIf | None = None,
        **rules: Any,
    ) -> pd.DataFrame:
        """The top k for a user, or for a new one with this `history`, oldest first. `rules` are as for `steer`."""
        added = WhatIf(add_items=history).add_items  # type: ignore[arg-type]
        what_if = what_if or WhatIf()
        what_if = replace(what_if, add_items=added + what_if.add_items)
        self._need_someone(user, what_if)
        number, edit = self._request(user, self._without_unknown(what_if))
        return self._marked(lists.recommend(self._under(rules), number, k, edit))

    def recommend_all(self, k: int = 10, **rules: Any) -> pd.DataFrame:
        return self._marked(lists.recommend_all(self._under(rules), k))

    def _without_unknown(self, what_if: WhatIf) -> WhatIf:
        """A live history may hold an item that is newer than the run. If all are unknown, they are a mistake."""
        known = tuple(item for item in what_if.add_items if item.strip() in self.data.items.index)
        if not known or known == what_if.add_items:
            return what_if
        unknown = [repr(item) for item in what_if.add_items if item not in known]
        print_warnings([f"Skipped in the history, as the run does not have them: {listed(unknown, 5)}."])
        return replace(what_if, add_items=known)

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        print_warnings(table.attrs["gave_way"])
        return lists.with_hits(table, self._lister.data) if self.as_judged else table

    def _rules(self, more: Mapping[str, Any]) -> Rules:
        """The run's own with these, checked. An id that is not in the catalogue is kept, for a later `update`."""
        own = self.stored.record.rules
        rules = own.plus(more)
        steering_for(self.data, rules)
        added = pd.Index(rules.exclude[len(own.exclude) :], dtype="str")
        unknown = added.difference(self.data.items.index)
        if len(unknown):
            if len(unknown) == len(added):
                self._item(unknown[0])
            print_warnings([f"{len(unknown):,} of the items to exclude are not in the data, such as {unknown[0]!r}."])
        return rules

    def _under(self, more: Mapping[str, Any]) -> Scorer[Any]:
        rules = self._rules(more) if more else self.stored.record.rules
        return self._lister if rules == self.stored.record.rules else steered(self._lister, rules)

    def top_item(self, user: str | None, what_if: WhatIf | None = None) -> str:
        """Or the most popular item, for a user with an empty list."""
        return next(iter(self.recommend(user, 1, what_if=what_if)["item_id"]), self.item_choices.index[0])

    @remembered
    def movers(self, user: str | None, k: int, what_if: WhatIf) -> pd.DataFrame:
        """The top k before or after the what-if, each with both ranks."""
        number, edit = self._request(user, what_if)
        before = self._request(user, starting_point(user, what_if))[1]
        return lists.movers(self._lister, number, k, edit, before)

    @remembered
    def steered_list(self, user: str | None, rules: Rules) -> pd.DataFrame:
        """The top ten under these rules alone, with each item's `rank_before` any."""
        number = naming.user_number(self.data, user)
        plain = self._lister.unsteered
        reading = read(plain, number)
        table = lists.recommend(steered(plain, rules), number, 10)
        return table.assign(rank_before=rank_of(reading, list(map(self._item, table["item_id"])))[0])

    @remembered
    def events(self, user: str | None) -> pd.DataFrame:
        return naming.events_of(self._lister, naming.user_number(self.data, user))

    def friends(self, user: str | None) -> list[str]:
        social = self.data.social
        return list(self.data.users[social[social[:, 0] == naming.user_number(self.data, user), 1]])

    @remembered
    def fitted(self, what_if: WhatIf, user: str | None) -> tuple[WhatIf, str]:
        """As much of a what-if as this run takes, and why it does not take the rest."""
        with suppress(HeedError):
            self._request(user, what_if)
            return what_if, ""
        kept = dict[str, Any]()
        reasons = []
        for field, entries in asdict(what_if).items():
            many = isinstance(entries, tuple)
            for entry in entries if many else [entries]:
                alone: dict[str, Any] = {field: [entry] if many else entry}
                try:
                    self._request(user, WhatIf(**alone))
                    kept[field] = [*kept.get(field, ()), entry] if many else entry
                except HeedError as error:
                    reasons.append(error.cause)
        return WhatIf(**kept), " ".join(list(dict.fromkeys(reasons))[:3])

    # A user's score for an item

    @remembered
    def explain(self, user: str | None, item: str, *, what_if: WhatIf | None = None) -> receipts.Explanation:
        """The receipt for any item, recommended or not."""
        self._need_someone(user, what_if)
        draw = partial(self._receipt_html, user, item, what_if, "cell")
        return notebook.Explanation.of(self._explained(user, item, what_if), draw)

    def explain_html(self, user: str | None, item: str, *, what_if: WhatIf | None = None) -> str:
        """The receipt as one page that opens offline."""
        return self._receipt_html(user, item, what_if, "page")

    def _explained(self, user: str | None, item: str, what_if: WhatIf | None) -> receipts.Explanation:
        number, edit = self._request(user, what_if)
        return receipts.explain(self._scorer, number, self._item(item), edit)

    def _receipt_html(self, user: str | None, item: str, what_if: WhatIf | None, frame: str) -> str:
        receipt = self.explain(user, item, what_if=what_if)
        shaded = self.text_kind in self.about.attends
        words = self.item_words(item, what_if, NEW_USER if user is None else user) if shaded else None
        record = self.stored.record
        about = f"{record.name}: {self.stored.title} on {record.dataset}, seed {record.seed}."
        return receipt_page(receipt, self.about, about, self.stored.audit, words, what_if, frame)

    def measuring(self, user: str | None, chosen: Iterable[str], what_if: WhatIf) -> Measuring:
        """The effects on these items, as far as a page can wait for them. A list's serve its receipts too."""
        number, edit = self._request(user, what_if)
        numbers = list(map(self._item, chosen))
        for one in self._measurings.copy():
            if (one.user, one.edit) == (number, edit) and set(numbers) <= set(one.items):
                return one
        started = Measuring(self._scorer, number, numbers, edit).advance(PATIENCE)
        self._measurings.appendleft(started)
        return started

    def receipt(self, user: str | None, item: str, what_if: WhatIf) -> receipts.Explanation:
        """As `explain`, with the effects that are measured so far."""
        measuring = self.measuring(user, [item], what_if)
        return self._receipt(measuring, item, measuring.waiting)

    @remembered
    def _receipt(self, measuring: Measuring, item: str, _waiting: int) -> receipts.Explanation:
        return receipts.receipt_of(self._scorer, measuring.of(self._item(item)), measuring.edit)

    def reasons(self, measuring: Measuring, chosen: Iterable[str]) -> list[str]:
        return self._reasons(measuring, tuple(chosen), measuring.waiting)

    @remembered
    def _reasons(self, measuring: Measuring, chosen: tuple[str, ...], _waiting: int) -> list[str]:
        return reasons_for(self._scorer, [measuring.of(self._item(item)) for item in chosen], measuring.edit)

    @remembered
    def contrast(self, user: str | None, item: str, other: str, *, what_if: WhatIf | None = None) -> receipts.Contrast:
        """Why this item and not that one."""
        self._need_someone(user, what_if)
        number, edit = self._request(user, what_if)
        return receipts.contrast(self._scorer, number, self._item(item), self._item(other), edit)

    @remembered
    def counterfactual(
        self, user: str | None, item: str, k: int = 10, *, kind: str | None = None, what_if: WhatIf | None = None
    ) -> counterfactuals.Counterfactual:
        """A few pieces of evidence, of one kind or any, without which the item leaves the top k."""
        self._need_someone(user, what_if)
        number, _ = self._request(user, what_if)
        return counterfactuals.counterfactual(self._scorer, number, self._item(item), k, what_if, kind)

    def effects(self, pairs: pd.DataFrame | Iterable[tuple[str, str]]) -> pd.DataFrame:
        """All the evidence behind many (user, item) pairs, one row a piece. It ranks nothing, so it is quick."""
        try:
            given = pairs[["user_id", "item_id"]].to_numpy() if isinstance(pairs, pd.DataFrame) else pairs
            numbers = [(self.data.user_number(user), self._item(item)) for user, item in given]
        except (KeyError, TypeError, ValueError):
            raise HeedError("effects takes (user, item) pairs, or a table with user_id and item_id.") from None
        if not self._scorer.model.kinds:
            raise HeedError(self._scorer.model.no_evidence)
        return effects_table(self._scorer, measure_pairs(self._scorer, numbers))

    # Attention

    def attention(
        self, name: str, *, user: str | None = None, item: str | None = None, what_if: WhatIf | None = None
    ) -> pd.DataFrame:
        """A map that the model declares or, under a kind's name, its attention. The columns are the pieces.

        With no item it is for the user's top one. A map that belongs to the item needs no user.
        """
        return self._map(name, user, item, what_if).frame

    def _map(self, name: str, user: str | None, item: str | None, what_if: WhatIf | None) -> maps.LabelledMap:
        scorer = self._scorer
        number = naming.user_number(self.data, user)
        edit = to_edit(what_if, scorer.model, number)
        kind = maps.kind_with(scorer.model, name)
        given = {"item": item is not None, "user": user is not None or bool(edit.add_items or edit.add_friends)}
        if not given[kind.owner]:
            raise HeedError(f"The attention {name!r} belongs to one {kind.owner}. Name it with {kind.owner}=.")
        chosen = int(next(iter(lists.top_items(scorer, number, 1, edit)), 0)) if item is None else self._item(item)
        return maps.map_named(scorer.model, items.evidence_of(scorer, kind, chosen, edit, number), name)

    @remembered
    def declared_maps(self, kind: Kind, user: str | None, item: str, what_if: WhatIf) -> list[maps.LabelledMap]:
        number, edit = self._request(user, what_if)
        found = self._scorer.evidence(number, self._item(item), edit)[self.about.kinds.index(kind)]
        return maps.labelled_maps(self.about, found, maps.noted_labels(self._scorer, kind, found.ids, number))

    @remembered
    def candidates(self, kind: Kind, user: str | None, k: int, what_if: WhatIf) -> maps.CandidateMaps | None:
        number, edit = self._request(user, what_if)
        return maps.candidate_maps(self._scorer, kind, number, k, edit)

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

    def agreement(self, other: "Explainer") -> pd.DataFrame:
        return _agreement(self._scorer, other._scorer)

    # An item. A `user` of None is here the mean over the item's own users

    def words(self, item: str | None = None, *, text: str | None = None, user: str | None = None) -> pd.DataFrame:
        """An item's words in text order. `text` replaces its own or, with no item, is read as a new item."""
        scorer = self._scorer
        if item is not None:
            number = self._item(item)
            edit = to_edit(None if text is None else WhatIf(texts=((item, text),)), scorer.model)
        elif text is not None:
            number, edit = items.as_new_item(scorer, text)
        else:
            raise HeedError("There is nothing to read.", "Name an {item}, or give a {text} to be read as a new one.")
        tokens = items.item_words(scorer, number, edit, None if user is None else scorer.data.user_number(user)).tokens
        columns = ["position", "word", "attention", "effect", "start", "end"]
        return tokens[columns if user is None else [*columns, "personal"]]

    @remembered
    def item_words(self, item: str | NewItem, what_if: WhatIf | None, user: str | None) -> items.ItemWords:
        """With effects on a user's score or, for None, on the mean score of the item's own users."""
        return items.item_words(self._scorer, *self._reading(item, what_if), self._user_or_all(user))

    def words_agreed(self, twin: "Explainer", item: str | NewItem, what_if: WhatIf) -> list[str]:
        """Those among an item's leading words in both runs."""
        ours, theirs = (items.leading_words(run._scorer, *run._reading(item, what_if)) for run in (self, twin))
        return [word for word in ours if word in theirs]

    @remembered
    def neighbors(self, item: str, what_if: WhatIf, user: str | None) -> pd.DataFrame:
        return items.item_neighbors(self._scorer, *self._reading(item, what_if), self._user_or_all(user))

    @remembered
    def second_ring(self, ring: tuple[str, ...], each: int, what_if: WhatIf) -> pd.DataFrame:
        return items.second_ring(self._scorer, list(map(self._item, ring)), each, to_edit(what_if, self.about))

    @remembered
    def item_score(self, item: str, what_if: WhatIf, user: str | None) -> tuple[float, str]:
        return items.item_score(self._scorer, *self._reading(item, what_if), self._user_or_all(user))

    @remembered
    def likely_users(self, item: str | NewItem, k: int, what_if: WhatIf) -> pd.DataFrame:
        number, edit = self._reading(item, what_if)
        return items.likely_users(self._scorer, number, k, edit)

    @remembered
    def items_with(self, word: str) -> pd.DataFrame:
        return items.items_leaning_on(self._scorer, word)

    @remembered
    def similar(self, item: str, k: int = 10) -> pd.DataFrame:
        """The items that this one speaks for most, to someone who took it alone, with the words that they share."""
        return items.similar_items(self._scorer, self._item(item), k)

    def catalogue_map(self, keep: bool = True) -> CatalogueMap:
        """It is slow to make, so it lasts as long as the run."""
        if keep not in self._maps:
            self._maps[keep] = CatalogueMap(self.stored, self._lister, keep)
        return self._maps[keep]

    @property
    def has_codes(self) -> bool:
        return self._lister.item_codes() is not None

    # Ids to numbers

    @property
    def _lister(self) -> Scorer[Any]:
        return self.stored.judged if self.as_judged else self.stored.today

    @property
    def _scorer(self) -> Scorer[Any]:
        """For explaining, which takes a score for any item."""
        if self.stored.model_type.lists_only:
            raise HeedError(self.stored.model_type.no_evidence)
        return self._lister

    def _item(self, item: str) -> int:
        return self.data.item_number(item)

    def _request(self, user: str | None, what_if: WhatIf | None) -> tuple[int, Edit]:
        number = naming.user_number(self.data, user)
        edit = to_edit(what_if, self.about, number)
        if user is not None or edit.add_items or edit.add_friends:
            check_removals(edit, self._lister, number)
        return number, edit

    def _need_someone(self, user: str | None, what_if: WhatIf | None) -> None:
        """In a program, a new user with nothing at all is most likely a forgotten argument."""
        if not self._shared and is_blank(user, what_if or WhatIf()):
            raise HeedError("There is nobody to ask for.", "Name a {user}, or give a new user's {history}.")

    def _reading(self, item: str | NewItem, what_if: WhatIf | None) -> tuple[int, Edit]:
        if isinstance(item, NewItem):
            number, typed = items.as_new_item(self._scorer, item.text, item.without)
            edit = to_edit(what_if, self.about)
            return number, replace(edit, removed=edit.removed | typed.removed, texts=(*edit.texts, *typed.texts))
        return self._item(item), to_edit(what_if, self.about)

    def _user_or_all(self, user: str | None) -> int | None:
        return None if user is None else naming.user_number(self.data, None if user == NEW_USER else user)
