"""`heed sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from recsys_core.cli.data import data_options
from recsys_core.cli.options import (
    Data,
    Device,
    ModelName,
    Preset,
    Settings,
    commas,
    grouped,
    pairs,
)
from recsys_core.cli.output import Json, print_json, print_table, say, warn
from recsys_core.errors import as_typed

if TYPE_CHECKING:
    from recsys_core.store.sweeps import StoredSweep, Trial

_MOST_ROWS = 10


@grouped("options", data_options)
def sweep(
    model: ModelName,
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder. The winner becomes the run DIR/best.")],
    options: dict[str, Any],
    vary: Annotated[
        list[str] | None, Option(metavar="KEY=V1,V2", help="Try these values: all of them, unless there is a budget.")
    ] = None,
    ablate: Annotated[bool, Option("--ablate", help="Take out each of the model's parts in turn.")] = False,
    trials: Annotated[int | None, Option(help="Search, with this many trials.")] = None,
    minutes: Annotated[float | None, Option(help="Search, and start no trial after this long.")] = None,
    search: Annotated[
        str | None, Option(metavar="KEY,KEY", help="The settings to search, in place of the model's usual ones.")
    ] = None,
    settings: Settings = None,
    preset: Preset = None,
    seed: int = 0,
    seeds: Annotated[int, Option(help="Train each point of a grid or an ablation this many times.")] = 1,
    device: Device = "auto",
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run the trials on a Ray cluster, or 'local'.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the sweep at --out.")] = False,
    json: Json = False,
) -> None:
    """Try many settings on validation: a grid, an ablation study or a search."""
    from recsys_core.models.registry import model_named
    from recsys_core.store.library import dataset_at
    from recsys_core.store.sweeps import StoredSweep, is_sweep
    from recsys_core.training.cluster import require_ray
    from recsys_core.training.devices import pick_device
    from recsys_core.training.sweeps import running
    from recsys_core.training.sweeps.planning import make_plan

    resuming = resume and is_sweep(out)
    device = device.strip().lower()
    if ray:
        require_ray()
    if not (ray and device == "cuda"):  # the GPUs may be on other machines
        pick_device(device)
    if not resuming:
        running.refuse_taken(out)
    dataset = dataset_at(data, **options)
    started: dict[str, Any] = {}
    stored = StoredSweep(out) if resuming else None
    if stored and stored.plan.model == model_named(model).name:  # its defaults may have moved
        running.refuse_counted(stored)
        started = stored.plan.base | stored.model_type.config_type.preset(preset)
    plan = make_plan(
        model,
        dataset,
        started | pairs("--set", settings),
        preset=preset,
        vary={name: commas(values) for name, values in pairs("--vary", vary).items()},
        ablate=ablate,
        search=commas(search),
        trials=trials,
        minutes=minutes,
        seed=seed,
        seeds=seeds,
    )
    if stored:
        running.check_same_sweep(stored, plan, dataset)
    else:
        running.create_sweep(out, plan, dataset)
    try:
        running.run_sweep(out, device, ray, _report)
    except KeyboardInterrupt:
        warn("Interrupted. The same command with --resume runs the trials that are left.", "")
        raise Exit(130) from None
    _print_results(StoredSweep(out), json)


def _report(trial: "Trial") -> None:
    from recsys_core.models.base.config import spelled

    score = f", valid NDCG@10 {trial.valid['ndcg@10']:.4f}" if trial.valid else ""
    what = trial.label or ", ".join(spelled(trial.changes)) or "the base settings"
    warn(f"trial {trial.number} {trial.status} after {trial.seconds:.0f} s{score}: {what}. {trial.message}", "")


def _print_results(stored: "StoredSweep", json: bool) -> None:
    from recsys_core.models.base.config import spelled
    from recsys_core.training.sweeps import results, search
    from recsys_core.training.sweeps.running import run_folder

    plan = stored.plan
    trials = stored.trials
    best = results.winner(plan, trials)
    weights = search.importances(plan, trials) if plan.is_search else {}
    run = best and str(run_folder(stored, best))
    if json:
        print_json({"trials": trials, "winner": best and best.number, "run": run, "importance": weights})
        return
    if plan.is_search:
        table = results.trials_table(plan, trials).drop(columns=["seed", "message"])
        print_table(table.nlargest(_MOST_ROWS, "ndcg@10"))
    else:
        print_table(results.variants_table(plan, trials).drop(columns=[*plan.vary, "trial"], errors="ignore"))
    if weights:
        say("\nImportance: " + ", ".join(f"{name} {weight:.0%}" for name, weight in weights.items()))
    if best:
        changes = " ".join(f"--set {change}" for change in spelled(best.changes)) or "the base settings"
        say(f"\nThese are NDCG@10 on validation. Trial {best.number} wins, with {changes}.")
        say(f"It is the run {run}. Judge it on test, once, with: heed evaluate {as_typed(str(run))}")
