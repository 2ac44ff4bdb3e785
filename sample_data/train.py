"""Train, audit and report on the sample runs: `python -m sample_data.train`.

Arguments choose among them, as `trio` and `shop` do. `trials` measures the curves under the sliders.
"""

import shutil
import sys
from typing import Any

import recsys_core as heed
from recsys_core.explain.audit import audit
from recsys_core.jobs.tasks import measured
from recsys_core.models.registry import MODELS
from recsys_core.paths import SAMPLE_RUNS
from recsys_core.store.record import update_record
from recsys_core.store.reports import Request, write_report
from recsys_core.store.runs import CPU, StoredRun, write_audit
from recsys_core.store.sweeps import Plan, Trial
from recsys_core.training.loop import WATCHED
from recsys_core.training.sweeps.planning import values_around
from recsys_core.training.sweeps.results import SAMPLE_TRIALS, STUDIES, Study
from recsys_core.training.sweeps.trials import run_trial

# Small enough to ship, and with two heads and blocks for the Cross-attention page to show. ARSE does better on
# validation with 12 slices, but an effect then travels the whole club, and the pages wait for it.
SETTINGS: dict[str, dict[str, Any]] = {
    "trio": {"width": 48, "neighbors": 40},
    "gate": {"width": 64, "outer_width": 96, "d_a": 8, "max_neighbors": 8, "learning_rate": 0.003, "weight_decay": 0.1},
    "arse": {"width": 48, "slices": 6, "carry": 0.3, "taste_dropout": 0.8, "dropout": 0.1},
    "carca": {"heads": 2, "blocks": 2, "patience": 4},
    "itemknn": {"neighbors": 100},
    # Counts alone nearly solve so small a shop, so its words must be made to matter, and be learned in a few epochs.
    "shop": {"width": 16, "neighbors": 20, "cold_dropout": 0.5, "learning_rate": 0.03},
}
TRIAL_EPOCHS = 8  # so that the trials take minutes. The Train page says so under each curve


def train_runs(names: list[str]) -> None:
    for name in names:
        shutil.rmtree(folder := SAMPLE_RUNS / name, ignore_errors=True)
        if name == "shop":
            data = heed.load_data(SAMPLE_RUNS.with_name("shop"), name="Chinese shop (simulated)")
            heed.train("trio", data, folder, settings=SETTINGS[name], device="cpu")
            update_record(folder, name="Trio on a Chinese shop (sample)")
        else:
            heed.train(name, "sample", folder, settings=SETTINGS.get(name), device="cpu")
            update_record(folder, name=f"{MODELS[name].title} (sample)")
        if (run := StoredRun(folder)).model.probes:
            write_audit(folder, audit(run.judged, untrained=run.training_gain))
        write_report(folder, measured(run, Request()))
        for lock in folder.glob(".*"):
            lock.unlink()


def try_settings() -> None:
    """Each run again with a value on either side of its own, for each setting that leads the Train page."""
    studies = []
    for name in (name for name, model_type in MODELS.items() if model_type.config_type.model_fields):
        run = StoredRun(SAMPLE_RUNS / name)
        config, base, record, data = type(run.config), run.config.model_dump(), run.record, run.data.without_test()
        base |= {"epochs": TRIAL_EPOCHS} if run.epochs_done > TRIAL_EPOCHS else {}
        changes: list[dict[str, Any]] = [{}]
        for setting in config.leading():
            values = [config.value_of(setting, one) for one in values_around(config.settings()[setting], base[setting])]
            changes += [{setting: value} for value in values if value != base[setting]]
        waiting = (Trial(number=number, changes=one, seed=record.seed) for number, one in enumerate(changes))
        trials = [run_trial(Plan(model=name, base=base), trial, [], data, CPU) for trial in waiting]
        kept = [
            one.model_copy(update={"curve": [], "seconds": 0.0, "valid": {WATCHED: one.valid[WATCHED]}})
            for one in trials
            if one.status == "finished"
        ]
        studies.append(Study(model=name, fingerprint=record.fingerprint, base=base, trials=kept))
    SAMPLE_TRIALS.write_bytes(STUDIES.dump_json(studies, exclude_defaults=True) + b"\n")


if __name__ == "__main__":
    steps = sys.argv[1:] or [*MODELS, "shop", "trials"]
    train_runs([step for step in steps if step != "trials"])
    if "trials" in steps:
        try_settings()
