"""What a run can be asked: ids in, DataFrames and small dataclasses out. docs/commands.md is the reference."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from recsys_core import paths
from recsys_core.api import display, publishing, reporting, wording
from recsys_core.api.publishing import TABLE, write_published
from recsys_core.data.dataset import Dataset
from recsys_core.data.notes import listed
from recsys_core.data.options import DataOptions
from recsys_core.data.rules import Rules
from recsys_core.data.text import LANGUAGE, WORDS
from recsys_core.errors import HeedError
from recsys_core.evaluation.protocol import rank_future
from recsys_core.evaluation.summary import KS, Evaluation, summarize
from recsys_core.explain import audit, counterfactuals, effects, items, lists, maps, receipts
from recsys_core.explain.customers import Voice
from recsys_core.explain.items import similar_items
from recsys_core.explain.naming import user_number
from recsys_core.explain.verdicts import Audit
from recsys_core.explain.whatif import WhatIf, check_removals, to_edit
from recsys_core.ingest.added import with_items
from recsys_core.ingest.newer import later_events
from recsys_core.ingest.sources import Input, Inputs
from recsys_core.insight import new_items
from recsys_core.insight.report import Report
from recsys_core.models.base.contract import Scorer
from recsys_core.models.base.edits import Edit
from recsys_core.progress import print_line, print_warnings, progress_bar
from recsys_core.rank.steering import steered, steering_for
from recsys_core.store import library
from recsys_core.store.derived import write_grown, write_steered
from recsys_core.store.files import refuse_existing
from recsys_core.store.runs import StoredRun, write_audit
from recsys_core.views.html import receipt_page


class BaseRun:
    """What the public `Run` and the pages' `BrowsedRun` share. A `user` of None is a new user."""

    _needs_someone = True  # a new user with nothing at all is most likely a forgotten argument

    def __init__(self, stored: StoredRun, as_judged: bool = False) -> None:
        self._stored, self.as_judged = stored, as_judged

    def __repr__(self) -> str:
        return f"<Run {self.label} at {str(self.path)!r}, {self._stored.status}>"

    def _repr_html_(self) -> str:
        return display.run_cell(self._stored)

    @property
    def path(self) -> Path:
        return self._stored.folder

    @property
    def name(self) -> str:
        return self._stored.record.name

    @property
    def model(self) -> str:
        return self._stored.record.model

    @property
    def label(self) -> str:
        """The model, with what sets this run of it apart, as in "gate (paper)"."""
        return self._stored.label

    @property
    def data(self) -> Dataset:
        return self._stored.data

    @property
    def settings(self) -> dict[str, Any]:
        return self._stored.config.model_dump()

    @property
    def kinds(self) -> dict[str, str]:
        """Its kinds of evidence: each one's name, and what one piece of it is called."""
        return {kind.name: kind.noun for kind in self._stored.model.kinds}

    @property
    def language(self) -> str | None:
        """The code of the language in which it reads the items' texts, if it reads them in one."""
        vocabularies = self._stored.model.vocabularies
        return vocabularies[LANGUAGE][0] if vocabularies.get(WORDS) and LANGUAGE in vocabularies else None

    @property
    def warnings(self) -> list[str]:
        """What the data lacked for this model, or what of adopted lists did not fit it."""
        return self._stored.record.warnings

    @property
    def epochs(self) -> pd.DataFrame:
        """One row an epoch: the loss and the validation metrics at 10. Epoch 0 is the untrained model."""
        return self._stored.epochs

    def evaluate(
        self, on: str = "test", *, protocol: str = "full", ks: Sequence[int] = KS, future: Inputs | None = None
    ) -> Evaluation:
        """On held-out events or, given a file or DataFrame of later ones as `future`, on those."""
        if future is not None:
            if (on, protocol) != ("test", "full"):
                raise HeedError(
                    "Later events are ranked among all items.", "With {future}, leave out {on} and {protocol}."
                )
            later, said = later_events(self.data, future)
            ranks, more = rank_future(self._stored.today, later)
            print_warnings([*said, *more])
        else:
            ranks = self._stored.ranks(on, protocol)
        found = summarize(self.model, ranks, self.data, list(ks), self._stored.variant, self._stored.training_gain)
        return display.Evaluation(**vars(found))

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
        if added := WhatIf(add_items=history).add_items:  # type: ignore[arg-type]
            what_if = replace(what_if or WhatIf(), add_items=added + (what_if.add_items if what_if else ()))
        number, edit = self._request(user, what_if and self._without_unknown(what_if))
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

    def steer(self, out: str | os.PathLike[str] | None = None, *, name: str | None = None, **rules: Any) -> Self:
        """A new run, in `out` or else in the app's own list, whose lists follow these rules as well as this run's.

        They are `exclude`, `only`, `boost`, `popularity`, `variety`, `at_most` and `at_least`, as in docs/steering.md.
        """
        if (wanted := self._rules(rules)) == self._stored.record.rules:
            raise HeedError("There is no new rule to steer by.", "Give one, such as {popularity:0.5} or {exclude}.")
        return self._saved_with(wanted, out, name)

    def publish(
        self,
        to: str | os.PathLike[str],
        k: int = 10,
        *,
        table: str = TABLE,
        language: str = "en",
        verb: str | None = None,
        name_friends: bool = False,
        ray: str | None = None,
        progress: bool = False,
    ) -> int:
        """Write every user's list for today, with reasons, to a file or a database URL. Returns the number of rows."""
        write = partial(write_published, to=os.fspath(to), table=table)
        return publishing.publish(self._stored, write, k, Voice(language, verb, name_friends), ray, progress)

    def add_items(
        self, items: Input, out: str | os.PathLike[str] | None = None, *, name: str | None = None, **options: Any
    ) -> Self:
        """A new run that also ranks these items, from their words and attributes. Nothing is trained.

        `items` is a file or DataFrame like the data's own table of items. A known id changes that item. `options` are
        `columns`, `header` and `encoding`, as for `load_data`. The new run's `added` says whom each item reaches.
        """
        stored = self._stored
        folder, facts = self._successor(out, name, "with new items")
        new_items.check_takes_new_items(stored.model)
        refuse_existing(folder)
        data, numbers, notes = with_items(self.data, items, DataOptions.of(**options))
        print_warnings(warnings := [str(note) for note in notes])
        learned_from = data if stored.model.data is self.data else data.undivided()
        model = new_items.grown(stored.model, learned_from, numbers, print_line)
        lister = steered(model.scorer(learned_from.today), stored.record.rules)
        added = new_items.reach_of(lister, numbers, self.data.n_items)
        write_grown(stored, folder, data, model, added, warnings=[*self.warnings, *warnings], **facts)
        return type(self)(StoredRun(folder, stored.device), self.as_judged)

    @property
    def added(self) -> pd.DataFrame | None:
        """For a run from `add_items`: each new or changed item, with the users who have it in their top 10."""
        return self._stored.added

    def similar(self, item: str, k: int = 10) -> pd.DataFrame:
        """The items that this one speaks for most, to someone who took it alone, with the words that they share."""
        return similar_items(self._scorer, self._item(item), k)

    def _saved_with(self, rules: Rules, out: str | os.PathLike[str] | None, name: str | None) -> Self:
        folder, facts = self._successor(out, name, "steered")
        write_steered(self._stored, folder, rules, **facts)
        return type(self)(StoredRun(folder, self._stored.device), self.as_judged)

    def _successor(
        self, out: str | os.PathLike[str] | None, name: str | None, change: str
    ) -> tuple[Path, dict[str, Any]]:
        """The folder of a run that is made from this one, and what its record says of that."""
        name = name or (f"{self.name}, {change}" if out is None else Path(out).resolve().name)
        folder = library.own_runs() / library.new_key(name) if out is None else paths.usable(out)
        return folder, {"name": name, "started_from": library.key_of(self._stored)}

    def _rules(self, more: Mapping[str, Any]) -> Rules:
        """The run's own with these, checked. An id that is not in the catalogue is kept, for a later `update`."""
        own = self._stored.record.rules
        rules = own.plus(more)
        steering_for(self.data, rules)
        added = pd.Index(rules.exclude[len(own.exclude) :], dtype="str")
        if len(unknown := added.difference(self.data.items.index)):
            if len(unknown) == len(added):
                self._item(unknown[0])
            print_warnings([f"{len(unknown):,} of the items to exclude are not in the data, such as {unknown[0]!r}."])
        return rules

    def _under(self, more: Mapping[str, Any]) -> Scorer[Any]:
        rules = self._rules(more) if more else self._stored.record.rules
        return self._lister if rules == self._stored.record.rules else steered(self._lister, rules)

    def explain(self, user: str | None, item: str, *, what_if: WhatIf | None = None) -> receipts.Explanation:
        """The receipt for any item, recommended or not."""
        number, edit = self._request(user, what_if)
        receipt = receipts.explain(self._scorer, number, self._item(item), edit)
        return display.Explanation.of(receipt, partial(self._receipt_html, user, item, what_if, "cell"))

    def explain_html(self, user: str | None, item: str, *, what_if: WhatIf | None = None) -> str:
        """The receipt as one page that opens offline."""
        return self._receipt_html(user, item, what_if, "page")

    def _receipt_html(self, user: str | None, item: str, what_if: WhatIf | None, frame: str) -> str:
        receipt = self.explain(user, item, what_if=what_if)
        record = self._stored.record
        model = self._stored.model
        number, edit = self._request(user, what_if)
        shaded = items.reads(self._scorer, WORDS) in model.attends
        words = items.item_words(self._scorer, self._item(item), edit, number) if shaded else None
        about = f"{record.name}: {self._stored.title} on {record.dataset}, seed {record.seed}."
        return receipt_page(receipt, model, about, self._stored.audit, words, what_if, frame)

    def effects(self, pairs: pd.DataFrame | Iterable[tuple[str, str]]) -> pd.DataFrame:
        """All the evidence behind many (user, item) pairs, one row a piece. It ranks nothing, so it is quick."""
        try:
            given = pairs[["user_id", "item_id"]].to_numpy() if isinstance(pairs, pd.DataFrame) else pairs
            numbers = [(self.data.user_number(user), self._item(item)) for user, item in given]
        except (KeyError, TypeError, ValueError):
            raise HeedError("effects takes (user, item) pairs, or a table with user_id and item_id.") from None
        if not self._scorer.model.kinds:
            raise HeedError(self._scorer.model.no_evidence)
        return effects.effects_table(self._scorer, effects.measure_pairs(self._scorer, numbers))

    def attention(
        self, name: str, *, user: str | None = None, item: str | None = None, what_if: WhatIf | None = None
    ) -> pd.DataFrame:
        """A map that the model declares or, under a kind's name, its attention. The columns are the pieces.

        With no item it is for the user's top one. A map that belongs to the item needs no user.
        """
        return self._map(name, user, item, what_if).frame

    def _map(self, name: str, user: str | None, item: str | None, what_if: WhatIf | None) -> maps.LabelledMap:
        scorer = self._scorer
        number = user_number(self.data, user)
        edit = to_edit(what_if, scorer.model, number)
        kind = maps.kind_with(scorer.model, name)
        given = {"item": item is not None, "user": user is not None or bool(edit.add_items or edit.add_friends)}
        if not given[kind.owner]:
            raise HeedError(f"The attention {name!r} belongs to one {kind.owner}. Name it with {kind.owner}=.")
        chosen = int(next(iter(lists.top_items(scorer, number, 1, edit)), 0)) if item is None else self._item(item)
        return maps.map_named(scorer.model, items.evidence_of(scorer, kind, chosen, edit, number), name)

    def contrast(self, user: str | None, item: str, other: str, *, what_if: WhatIf | None = None) -> receipts.Contrast:
        """Why this item and not that one."""
        number, edit = self._request(user, what_if)
        return receipts.contrast(self._scorer, number, self._item(item), self._item(other), edit)

    def counterfactual(
        self, user: str | None, item: str, k: int = 10, *, kind: str | None = None, what_if: WhatIf | None = None
    ) -> counterfactuals.Counterfactual:
        """A few pieces of evidence, of one kind or any, without which the item leaves the top k."""
        number, _ = self._request(user, what_if)
        return counterfactuals.counterfactual(self._scorer, number, self._item(item), k, what_if, kind)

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
        return tokens[["position", "word", "attention", "effect", "start", "end", *["personal"] * (user is not None)]]

    def audit(self, pairs: int = audit.PAIRS, *, seed: int = 0, progress: bool = False) -> Audit:
        """Check the attention against its effects. The result is stored with the run, for the app to show."""
        stored = self._stored.audit
        wanted = min(pairs, len(audit.eligible_users(self._stored.judged)))
        if stored is not None and stored.has_controls and (stored.pairs, stored.seed) == (wanted, seed):
            return stored
        with progress_bar("Auditing", progress) as show:
            found = audit.audit(
                self._stored.judged, pairs, seed, lambda done: show(done, 1, ""), self._stored.training_gain
            )
        if not library.is_sample(self._stored) and (
            stored is None or not stored.has_controls or found.pairs >= stored.pairs
        ):
            with suppress(HeedError):  # a read-only run can still be audited
                write_audit(self.path, found)
        return found

    def report(
        self,
        k: int = 10,
        *,
        versus: "BaseRun | None" = None,
        by: str | Sequence[str] = (),
        require: str | Sequence[str] = (),
        progress: bool = False,
        ray: str | None = None,
    ) -> Report:
        """The whole model at once, beside Popularity or a run on the same data. It is stored with the run."""
        found = reporting.report_of(self._stored, reporting.request_for(k, by, versus), require, progress, ray)
        return display.Report.model_construct(**dict(found))

    def report_html(self, report: Report | None = None) -> str:
        """A report on this run as one page that opens offline."""
        return reporting.report_html(self._stored, report or self.report())

    def words_overall(self, by: str | None = None, *, progress: bool = False) -> pd.DataFrame:
        """Each word's mean attention and effect over the catalogue, or within each value of an item column."""
        return wording.words_overall(self._scorer, by, progress=progress)

    def reach(self, item: str | None, drafts: str | Sequence[str] = (), k: int = 10) -> pd.DataFrame:
        """How many users' top k the item is in, with its own text and then with each draft. None is a new item."""
        return wording.reach(self._scorer.unsteered, item, drafts, k)

    @property
    def _lister(self) -> Scorer[Any]:
        return self._stored.judged if self.as_judged else self._stored.today

    @property
    def _scorer(self) -> Scorer[Any]:
        """For explaining, which takes a score for any item."""
        if self._stored.model_type.lists_only:
            raise HeedError(self._stored.model_type.no_evidence)
        return self._lister

    def _item(self, item: str) -> int:
        return self.data.item_number(item)

    def _request(self, user: str | None, what_if: WhatIf | None) -> tuple[int, Edit]:
        if user is None and self._needs_someone and not (what_if and (what_if.add_items or what_if.add_friends)):
            raise HeedError("There is nobody to ask for.", "Name a {user}, or give a new user's {history}.")
        number = user_number(self.data, user)
        edit = to_edit(what_if, self._stored.model, number)
        if user is not None or edit.add_items or edit.add_friends:
            check_removals(edit, self._lister, number)
        return number, edit
