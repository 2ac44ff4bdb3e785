"""Train, audit and report on a run of each model on the book club: `python -m sample_data.train`."""

import shutil
from typing import Any

import recsys_core as heed
from recsys_core.explain.audit.deletion import audit
from recsys_core.jobs.reporting import measured
from recsys_core.models.base.registry import MODELS
from recsys_core.paths import SAMPLE_RUNS
from recsys_core.store.record import update_record
from recsys_core.store.reports import Request, write_report
from recsys_core.store.runs import StoredRun, write_audit

# Small enough to ship, and with two heads and blocks for the Cross-attention page to show. ARSE does better on
# validation with 12 slices, but an effect then travels the whole club, and the pages wait for it.
SETTINGS: dict[str, dict[str, Any]] = {
    "gate": {"width": 64, "outer_width": 96, "d_a": 8, "max_neighbors": 8, "learning_rate": 0.003, "weight_decay": 0.1},
    "arse": {"width": 48, "slices": 6, "carry": 0.3, "taste_dropout": 0.8, "dropout": 0.1},
    "carca": {"heads": 2, "blocks": 2},
    "itemknn": {"neighbors": 100},
}


def main() -> None:
    shutil.rmtree(SAMPLE_RUNS, ignore_errors=True)
    for name, model_type in MODELS.items():
        folder = heed.train(name, "sample", SAMPLE_RUNS / name, settings=SETTINGS.get(name), device="cpu").path
        update_record(folder, name=f"{model_type.title} (sample)")
        if (run := StoredRun(folder)).model.probes:
            write_audit(folder, audit(run.scorer))
        write_report(folder, measured(run, Request()))
        for lock in folder.glob(".*"):
            lock.unlink()


if __name__ == "__main__":
    main()
