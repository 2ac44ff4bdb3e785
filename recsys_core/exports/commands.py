"""What a stored run says about itself to someone who was not there: a receipt's page, its command, its settings."""

import shlex

import pandas as pd

from recsys_core.data.dataset import Dataset
from recsys_core.explain.items import item_words
from recsys_core.explain.names import meaning_of_parts, user_number
from recsys_core.explain.receipts import Explanation
from recsys_core.explain.whatif import WhatIf, to_edit, to_json
from recsys_core.exports.text import as_html
from recsys_core.models.base.config import Config, spelled
from recsys_core.models.base.registry import model_named
from recsys_core.store.runs import StoredRun
from recsys_core.store.sweeps import Plan


def receipt_page(run: StoredRun, explanation: Explanation, what_if: WhatIf | None) -> str:
    scorer, record, audit = run.scorer, run.record, run.audit
    notes = {str(kind): remark for kind, remark in scorer.model.remarks.items()}
    notes["parts"] = meaning_of_parts(scorer.model)
    for kind in scorer.model.attends:
        verdict = audit.kinds[kind].verdict if audit and kind in audit.kinds else "not run yet"
        notes[kind] = f"Audit of this attention: {verdict}. {notes.get(kind, '')}"
    words = None
    if "word" in scorer.model.attends:
        user, item = (user_number(scorer.data, explanation.user_id), scorer.data.item_number(explanation.item_id))
        words = item_words(scorer, item, to_edit(what_if, scorer), user)
    about = f"{record.name}: {run.model_type.title} on {record.dataset}, seed {record.seed}."
    return as_html(explanation, about, notes, words, to_json(what_if) if what_if else "")


def train_command(model: str, config: Config, data: Dataset, source: str, seed: int) -> str:
    """The command that trains with this config. `source` is what `--data` takes."""
    options = _set_options(config, data)
    return shlex.join(["heed", "train", model, "--data", source, "--out", "new-run", "--seed", str(seed), *options])


def run_command(key: str, run: StoredRun) -> str:
    """The command that trains a listed run again, on its own copy of the data."""
    return train_command(run.model_type.name, run.config, run.data, key, run.record.seed)


def sweep_command(plan: Plan, data: Dataset, source: str) -> str:
    options = _set_options(model_named(plan.model).config_type.checked(plan.base), data)
    for name, values in plan.vary.items():
        options += ["--vary", *spelled({name: ",".join(map(str, values))})]
    if plan.is_search:
        budget = {"--search": ",".join(plan.searched), "--trials": plan.trials, "--minutes": plan.minutes}
        options += [str(part) for pair in budget.items() if pair[1] is not None for part in pair]
    else:
        options += [*["--ablate"] * (not plan.vary), "--seeds", str(plan.seeds)]
    start = ["heed", "sweep", plan.model, "--data", source, "--out", "new-sweep", "--seed", str(plan.seed)]
    return shlex.join([*start, *options])


def settings_apart(before: StoredRun, after: StoredRun) -> pd.DataFrame:
    """`Setting`, `Before` and `After`, for all that differs. Two models share no settings, so those are left out."""
    old, new = ({"model": run.model_type.title, "seed": run.record.seed} for run in (before, after))
    if before.model_type is after.model_type:
        old, new = old | before.config.model_dump(), new | after.config.model_dump()
    rows = [(name, str(old[name]), str(new[name])) for name in old if old[name] != new[name]]
    return pd.DataFrame(rows, columns=["Setting", "Before", "After"])


def _set_options(config: Config, data: Dataset) -> list[str]:
    defaults = type(config).resolve(data)
    changed = spelled({name: value for name, value in config if value != getattr(defaults, name)})
    return [part for setting in changed for part in ("--set", setting)]
