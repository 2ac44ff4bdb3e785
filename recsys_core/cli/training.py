"""The commands that take data to a judged run."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import recsys_core as heed
from recsys_core.cli.data import data_options, file_lines
from recsys_core.cli.options import Data, Device, ModelName, Preset, RunName, Settings, grouped, pairs
from recsys_core.cli.output import Json, check_new_table, print_json, print_table, say, warn, write_table


@grouped("options", data_options)
def train(
    model: ModelName,
    data: Data,
    out: Annotated[Path, Option(metavar="RUN", help="A new folder for the run.")],
    options: dict[str, Any],
    settings: Settings = None,
    preset: Preset = None,
    text_encoder: Annotated[
        str | None,
        Option(metavar="NAME|FOLDER|none", help="Start from a pretrained model's word vectors. See docs/words.md."),
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="Of the texts, such as es, if Heed's guess is wrong.")
    ] = None,
    seed: Annotated[int | None, Option(help="0, if left out.")] = None,
    device: Device = "auto",
    resume: Annotated[bool, Option("--resume", help="Go on with the run at --out from its last epoch.")] = False,
) -> None:
    """Train a model, stopping early on validation."""
    from recsys_core.models.registry import model_named
    from recsys_core.store.library import dataset_at
    from recsys_core.store.record import is_run
    from recsys_core.store.runs import refuse_taken
    from recsys_core.training.devices import pick_device

    # Mistakes that need no data are named before the data is read.
    changes = pairs("--set", settings)
    config = model_named(model).config_type
    changes |= {name: value for name, value in {"text_encoder": text_encoder, "language": language}.items() if value}
    pick_device(device)
    if not (resume and is_run(out)):
        config.checked({**config.preset(preset), **changes})
        refuse_taken(out)
    dataset = dataset_at(data, **options)
    for line in file_lines(dataset.report):
        warn(line, "")
    for warning in dataset.report.warnings:
        warn(warning)
    warn(dataset.report.split_reason, "")
    try:
        run = heed.train(model, dataset, out, settings=changes, preset=preset, seed=seed, device=device, resume=resume)
    except KeyboardInterrupt:
        warn("Interrupted. The same command with --resume goes on from the last epoch.", "")
        raise Exit(130) from None
    _say_saved(run)


def _say_saved(run: "heed.Run") -> None:
    from recsys_core.evaluation.paired import what_training_added
    from recsys_core.store.runs import StoredRun

    stored = StoredRun(run.path)
    record = stored.record
    if record.message:
        warn(record.message, "")
    if stored.has_weights and run.language:
        warn(f"The texts were read in the language {run.language!r}. To choose another, train with --language.", "")
    if record.valid:
        figures = f"Recall@10 {record.valid['recall@10']:.4f}, NDCG@10 {record.valid['ndcg@10']:.4f}"
        say(f"Saved {run.path} after {record.seconds:.0f} s on {record.device}. On valid: {figures}.")
        if gain := stored.training_gain:
            warn(what_training_added(gain), "" if gain.clear else "Warning")


@grouped("options", data_options)
def update(
    run: RunName,
    out: Annotated[Path, Option(metavar="RUN", help="A new folder for the new run.")],
    options: dict[str, Any],
    data: Annotated[str | None, Option("--data", metavar="DATA", help="Newer data, with the past in it.")] = None,
    append: Annotated[str | None, Option(metavar="DATA", help="Newer events, to add to the run's data.")] = None,
    forget: Annotated[bool, Option("--forget", help="Accept --data that lacks most of the run's events.")] = False,
    hold_out: Annotated[bool, Option("--hold-out", help="Never learn from the valid and test events.")] = False,
    device: Device = "auto",
) -> None:
    """Train a run again on newer data, with the same settings and reading options but for those given."""
    from recsys_core.api import training
    from recsys_core.views.commands import resume_command

    if bool(data) == bool(append):
        raise heed.HeedError("Name the newer data once.", "Give either {data} or {append}.")
    old = heed.load_run(run)
    how = {"append": bool(append), "forget": forget, "hold_out": hold_out}
    try:
        new = training.update(old, data or append or "", out, options, device, **how)
    except KeyboardInterrupt:
        warn(f"Interrupted. To go on: {resume_command(old.model, out)}", "")
        raise Exit(130) from None
    _say_saved(new)
    for label, dataset in (("Before", old.data), ("Now", new.data)):
        say(f"{label}: {dataset.n_users:,} users, {dataset.n_items:,} items, {len(dataset.events):,} events.")
    if not hold_out:
        say("Once it was judged, it was trained again on all of those events.")


def evaluate(
    runs: Annotated[list[str], Argument(metavar="RUN...")],
    on: Annotated[str, Option(metavar="test|valid")] = "test",
    protocol: Annotated[
        str, Option(metavar="full|sampled", help="Rank all items, or the true ones among 100 others.")
    ] = "full",
    k: Annotated[list[int] | None, Option("-k", help="A cut-off from 1 to 50, besides 10.")] = None,
    per_user: Annotated[Path | None, Option(metavar="FILE", help="Write each user's metrics here.")] = None,
    future: Annotated[Path | None, Option(metavar="FILE", help="Judge on these later events instead.")] = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Judge runs on held-out events, or on what happened after them."""
    import pandas as pd

    from recsys_core.evaluation.paired import paired_change, what_training_added
    from recsys_core.evaluation.summary import KS
    from recsys_core.store.record import read_record

    check_new_table(per_user)
    opened = {name: heed.load_run(name, device=device) for name in runs}
    comparable = len({read_record(run.path).fingerprint for run in opened.values()}) == 1
    if not comparable:
        warn("These runs have different data or splits, so their figures cannot be compared.")
    ks = sorted({*KS, *(k or ())})
    results = {name: run.evaluate(on, protocol=protocol, ks=ks, future=future) for name, run in opened.items()}
    on = "future" if future else on
    for name, result in results.items():
        if result.untrained and not result.untrained.clear:
            warn(f"{name}: {what_training_added(result.untrained)}")
    if per_user:
        tables = {name: result.per_user for name, result in results.items()}
        write_table(pd.concat(tables, names=["run"]).reset_index("run"), per_user)
    if json:
        print_json(
            [
                {"run": name, **{key: value for key, value in vars(results[name]).items() if key != "per_user"}}
                for name in runs
            ]
        )
        return
    rows = []
    for name, result in results.items():
        shown = [f"{metric}@{cut}" for cut in sorted({10, *(k or ())}) for metric in ("recall", "ndcg")]
        figures = {
            key: "{:.4f} ({:.4f} to {:.4f})".format(result.metrics[key], *result.intervals[key]) for key in shown
        }
        rows.append({"run": name, "model": result.label, "users": result.users, **figures})
        if result.left_out:
            warn(f"{name}: {result.left_out:,} users with a {on} event and no history are left out.")
    among = "ranking the whole catalogue" if protocol == "full" else "SAMPLED: against 100 random items"
    say(f"On {future.name if future else on}, {among}, with 95% intervals")
    print_table(pd.DataFrame(rows))
    for name, result in results.items():
        for kind, apart in (result.apart or {}).items():
            both = f"recall@10 {apart['recall@10']:.4f}, ndcg@10 {apart['ndcg@10']:.4f}"
            say(f"{name}, on {kind} purchases alone: {both}, for {apart['users']:,} users.")
        if result.untrained and result.untrained.clear:
            say(f"{name}: {what_training_added(result.untrained)}")
    (first, before), *others = ((name, result.per_user) for name, result in results.items())
    for name, after in others if comparable else ():
        if not before["user_id"].equals(after["user_id"]):  # one that trained on every event has seen more of them
            continue
        change = paired_change(before["user_id"], before["ndcg@10"].to_numpy(), after["ndcg@10"].to_numpy())
        say(f"{name} against {first}, user by user: {change.verdict}, ndcg@10 {change}")
