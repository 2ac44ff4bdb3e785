"""The commands that act on a run: add items, put rules on its lists, and hand them over."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import recsys_core as heed
from recsys_core.cli.data import item_options
from recsys_core.cli.options import Device, Ray, RunName, grouped, rule_options
from recsys_core.cli.output import Json, print_json, print_table, say, warn

_MOST_ROWS = 20


@grouped("options", item_options)
def add_items(
    run: RunName,
    items: Annotated[Path, Argument(metavar="ITEMS", help="A file like the data's own table of items.")],
    out: Annotated[Path, Option(metavar="RUN", help="A new folder for the run that has them.")],
    options: dict[str, Any],
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Save a run that also ranks new or changed items, from their words and attributes. Nothing is trained."""
    from recsys_core.insight.new_items import in_words

    new = heed.load_run(run, device=device).add_items(items, out, **options)
    assert new.added is not None
    if json:
        print_json(new.added)
        return
    say(f"Saved {new.path}. {in_words(new.added)}")
    print_table(new.added.nlargest(_MOST_ROWS, "reach").drop(columns="users"))
    if len(new.added) > _MOST_ROWS:
        say(f" and {len(new.added) - _MOST_ROWS:,} that reach fewer, which --json lists")


@grouped("rules", rule_options)
def steer(
    run: RunName,
    out: Annotated[Path, Option(metavar="RUN", help="A new folder for the steered run.")],
    rules: dict[str, Any],
    device: Device = "cpu",
) -> None:
    """Save a run whose lists follow rules, and say what they cost. Nothing is trained."""
    from recsys_core.evaluation.paired import paired_difference
    from recsys_core.store.derived import UNJUDGED
    from recsys_core.store.runs import StoredRun

    old = heed.load_run(run, device=device)
    new = old.steer(out, **rules)
    say(f"Saved {new.path}.")
    if UNJUDGED in new.warnings:
        warn(UNJUDGED)
        return
    on = "valid" if StoredRun(new.path).record.valid else "test"
    before, after = (StoredRun(one.path).ranks(on) for one in (old, new))
    change = paired_difference(before, after, new.data)
    shown = (ranks.coverage[9] for ranks in (before, after))
    say(f"On {on}, NDCG@10 changes by {change}: {change.verdict}.")
    say("The share of the catalogue in anyone's top 10 goes from {:.1%} to {:.1%}.".format(*shown))


def publish(
    run: RunName,
    to: Annotated[str, Option(metavar="FILE|URL", help="A .parquet, .csv or .sqlite file, or a database URL.")],
    table: Annotated[str, Option(metavar="NAME", help="In a database.")] = "recommendations",
    k: Annotated[int, Option("-k", help="Items in a list.")] = 10,
    language: Annotated[str, Option(metavar="en|zh", help="Of the reasons.")] = "en",
    verb: Annotated[str | None, Option(metavar="WORD", help="What customers did, such as bought or 买过.")] = None,
    name_friends: Annotated[bool, Option("--name-friends", help="Let a reason say what a friend took.")] = False,
    ray: Ray = None,
    device: Device = "cpu",
) -> None:
    """Write every user's list for today, with a reason that they could read. It replaces the last such table."""
    voice: dict[str, Any] = {"language": language, "verb": verb, "name_friends": name_friends}
    rows = heed.load_run(run, device=device).publish(to, k, table=table, ray=ray, progress=True, **voice)
    say(f"Published {rows:,} rows. Those with no user_id are the list for a stranger.")
