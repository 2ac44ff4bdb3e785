"""`Run`: what a run is, how it is judged, and what is made from it. docs/commands.md is the reference."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any, Self

import pandas as pd

from recsys_core import paths
from recsys_core.api import publishing, reporting
from recsys_core.api.editor import Editor
from recsys_core.api.explaining import Explainer
from recsys_core.api.figures import Plots
from recsys_core.data.options import DataOptions
from recsys_core.data.rules import NO_RULES, Rules, examples
from recsys_core.data.text import LANGUAGE, WORDS
from recsys_core.errors import HeedError
from recsys_core.evaluation.protocol import rank_future
from recsys_core.evaluation.summary import KS, Evaluation, summarize
from recsys_core.explain import audit
from recsys_core.explain.customers import Voice
from recsys_core.explain.items import reader_of
from recsys_core.explain.verdicts import Audit
from recsys_core.ingest.newer import later_events, with_items
from recsys_core.ingest.sources import Input, Inputs
from recsys_core.insight import new_items
from recsys_core.insight.catalogue import MOST_ITEMS
from recsys_core.insight.costs import Costs
from recsys_core.insight.report import Report
from recsys_core.insight.segments import check_columns
from recsys_core.progress import print_line, print_warnings, progress_bar
from recsys_core.rank.steering import steered, steering_for
from recsys_core.store import library
from recsys_core.store.derived import write_grown, write_steered
from recsys_core.store.files import refuse_existing
from recsys_core.store.runs import StoredRun, write_audit
from recsys_core.views import notebook

PathLike = str | os.PathLike[str]
_SAVING = Lock()


def folder_for(out: PathLike | None, name: str) -> Path:
    """Of a new run. With no `out`, it is in the app's own list."""
    return library.own_runs() / library.new_key(name) if out is None else paths.usable(out)


class Run(Explainer):
    """A model with its data, from `train`, `wrap`, `adopt` or `load_run`. A `user` of None is a new user."""

    def __repr__(self) -> str:
        return f"<Run {self.label} at {str(self.path)!r}, {self.stored.status}>"

    def _repr_html_(self) -> str:
        return notebook.run_cell(self.stored)

    @property
    def path(self) -> Path:
        return self.stored.folder

    @property
    def name(self) -> str:
        return self.stored.record.name

    @property
    def model(self) -> str:
        return self.stored.record.model

    @property
    def label(self) -> str:
        """The model, with what sets this run of it apart, as in "gate (paper)"."""
        return self.stored.label

    @property
    def settings(self) -> dict[str, Any]:
        return self.stored.config.model_dump()

    @property
    def language(self) -> str | None:
        """The code of the language in which it reads the items' texts, if it reads them in one."""
        vocabularies = self.stored.model.vocabularies
        return vocabularies[LANGUAGE][0] if vocabularies.get(WORDS) and LANGUAGE in vocabularies else None

    @property
    def warnings(self) -> list[str]:
        """What the data lacked for this model, or what of adopted lists did not fit it."""
        return self.stored.record.warnings

    @property
    def epochs(self) -> pd.DataFrame:
        """One row an epoch: the loss and the validation metrics at 10. Epoch 0 is the untrained model."""
        return self.stored.epochs

    @property
    def plot(self) -> Plots:
        return Plots(self)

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
            ranks, more = rank_future(self.stored.today, later)
            print_warnings([*said, *more])
        else:
            ranks = self.stored.ranks(on, protocol)
        found = summarize(self.model, ranks, self.data, list(ks), self.stored.variant, self.stored.training_gain)
        return notebook.Evaluation(**vars(found))

    def steer(self, out: PathLike | None = None, *, name: str | None = None, **rules: Any) -> Self:
        """A new run, in `out` or else in the app's own list, whose lists follow these rules as well as this run's.

        They are `exclude`, `only`, `boost`, `popularity`, `variety`, `at_most` and `at_least`, as in docs/steering.md.
        """
        wanted = self._rules(rules)
        if wanted == self.stored.record.rules:
            raise HeedError("There is no new rule to steer by.", "Give one, such as {popularity:0.5} or {exclude}.")
        return self._saved_with(wanted, out, name)

    def publish(
        self,
        to: PathLike,
        k: int = 10,
        *,
        table: str = publishing.TABLE,
        language: str = "en",
        verb: str | None = None,
        name_friends: bool = False,
        ray: str | None = None,
        progress: bool = False,
    ) -> int:
        """Write every user's list for today, with reasons, to a file or a database URL. Returns the number of rows."""
        write = partial(publishing.write_published, to=os.fspath(to), table=table)
        return publishing.publish(self.stored, write, k, Voice(language, verb, name_friends), ray, progress)

    def add_items(self, items: Input, out: PathLike | None = None, *, name: str | None = None, **options: Any) -> Self:
        """A new run that also ranks these items, from their words and attributes. Nothing is trained.

        `items` is a file or DataFrame like the data's own table of items. A known id changes that item. `options` are
        `columns`, `header` and `encoding`, as for `load_data`. The new run's `added` says whom each item reaches.
        """
        stored = self.stored
        folder, facts = self._successor(out, name, "with new items")
        new_items.check_takes_new_items(stored.model)
        refuse_existing(folder)
        data, numbers, notes = with_items(self.data, items, DataOptions.of(**options))
        warnings = [str(note) for note in notes]
        print_warnings(warnings)
        learned_from = data if stored.model.data is self.data else data.undivided()
        model = new_items.grown(stored.model, learned_from, numbers, print_line)
        lister = steered(model.scorer(learned_from.today), stored.record.rules)
        added = new_items.reach_of(lister, numbers, self.data.n_items)
        write_grown(stored, folder, data, model, added, warnings=[*self.warnings, *warnings], **facts)
        return type(self)(StoredRun(folder, stored.device), self.as_judged)

    @property
    def added(self) -> pd.DataFrame | None:
        """For a run from `add_items`: each new or changed item, with the users who have it in their top 10."""
        return self.stored.added

    def check_rules(self, **rules: Any) -> None:
        steering_for(self.data, NO_RULES.plus(rules))

    def saved_with(self, rules: Rules, name: str) -> str:
        """The key of a run in the app's list that has these rules alone. A double click makes one."""
        with _SAVING:
            origin = library.key_of(self.stored)
            for key, run in library.list_runs().runs.items():
                if (run.record.started_from, run.record.rules, run.record.name) == (origin, rules, name):
                    return key
            return self._saved_with(rules, None, name).path.name

    def _saved_with(self, rules: Rules, out: PathLike | None, name: str | None) -> Self:
        folder, facts = self._successor(out, name, "steered")
        write_steered(self.stored, folder, rules, **facts)
        return type(self)(StoredRun(folder, self.stored.device), self.as_judged)

    def _successor(self, out: PathLike | None, name: str | None, change: str) -> tuple[Path, dict[str, Any]]:
        """The folder of a run that is made from this one, and what its record says of that."""
        name = name or (f"{self.name}, {change}" if out is None else Path(out).resolve().name)
        return folder_for(out, name), {"name": name, "started_from": library.key_of(self.stored)}

    def audit(self, pairs: int = audit.PAIRS, *, seed: int = 0, progress: bool = False) -> Audit:
        """Check the attention against its effects. The result is stored with the run, for the app to show."""
        stored = self.stored.audit
        wanted = min(pairs, len(audit.eligible_users(self.stored.judged)))
        if stored is not None and stored.has_controls and (stored.pairs, stored.seed) == (wanted, seed):
            return stored
        with progress_bar("Auditing", progress) as show:
            found = audit.audit(
                self.stored.judged, pairs, seed, lambda done: show(done, 1, ""), self.stored.training_gain
            )
        outdoes = stored is None or not stored.has_controls or found.pairs >= stored.pairs
        if outdoes and not library.is_sample(self.stored):
            with suppress(HeedError):  # a read-only run can still be audited
                write_audit(self.path, found)
        return found

    def report(
        self,
        k: int = 10,
        *,
        versus: "Run | None" = None,
        by: str | Sequence[str] = (),
        require: str | Sequence[str] = (),
        progress: bool = False,
        ray: str | None = None,
    ) -> Report:
        """The whole model at once, beside Popularity or a run on the same data. It is stored with the run."""
        found = reporting.report_of(self.stored, reporting.request_for(k, by, versus), require, progress, ray)
        return notebook.Report.model_construct(**dict(found))

    def report_html(self, report: Report | None = None) -> str:
        """A report on this run as one page that opens offline."""
        return reporting.report_html(self.stored, report or self.report())

    def words_overall(self, by: str | None = None, *, progress: bool = False) -> pd.DataFrame:
        """Each word's mean attention and effect over the catalogue, or within each value of an item column."""
        reader_of(self._scorer)
        check_columns([] if by is None else [by], list(self.data.attributes), "the items")
        editor = Editor(self._scorer)
        with progress_bar("Reading the items", progress) as show:
            for done in editor.measure(MOST_ITEMS):
                show(done, 1, "")
        return editor.words(MOST_ITEMS, by)

    def reach(self, item: str | None, drafts: str | Sequence[str] = (), k: int = 10) -> pd.DataFrame:
        """How many users' top k the item is in, with its own text and then with each draft. None is a new item."""
        editor = Editor(self._scorer.unsteered, k)
        table = editor.drafts(item, (drafts,) if isinstance(drafts, str) else tuple(map(str, drafts)))
        table.attrs["note"] = editor.indifference(item)
        return table

    @cached_property
    def editor(self) -> Editor:
        return Editor(self._scorer.unsteered)

    @cached_property
    def costs(self) -> Costs:
        """On validation, unless nothing is held out there for this run."""
        model = self.about
        on_valid = model.data is self.data and not model.lists_only
        return Costs(model.scorer(self.data.train) if on_valid else self.stored.judged.unsteered, on_valid)

    @cached_property
    def rule_examples(self) -> dict[str, list[str]]:
        return examples(self.data)
