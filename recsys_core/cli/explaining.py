"""The commands that question a trained run."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import recsys_core as heed
from recsys_core.cli.options import AsJudged, Device, RunName, grouped, rule_options, what_if_options
from recsys_core.cli.output import Json, check_new_table, print_json, print_table, say, warn, write_table
from recsys_core.cli.reporting import print_words_overall, reach_in_words
from recsys_core.errors import HeedError

User = Annotated[str | None, Option(metavar="ID", help="Leave it out for a new user, with --history.")]
_MOST_ROWS = 15


@grouped("rules", rule_options)
@grouped("what_if", what_if_options)
def recommend(
    run: RunName,
    what_if: Any,
    rules: dict[str, Any],
    user: User = None,
    everyone: Annotated[bool, Option("--all", help="Recommend for every user.")] = False,
    k: Annotated[int, Option("-k", help="Items in a list.")] = 10,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the lists to a .csv, .json or .parquet file.")
    ] = None,
    as_judged: AsJudged = False,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """List the top items for a user, for a typed history, or for everyone."""
    if everyone and (user is not None or what_if):
        raise HeedError("--all takes no user and no what-if. Leave out one or the other.")
    check_new_table(out)
    opened = heed.load_run(run, device=device, as_judged=as_judged)
    listed = opened.recommend_all if everyone else partial(opened.recommend, user, what_if=what_if)
    table = listed(k, **rules)
    if out:
        write_table(table, out)
    if json:
        print_json(table)
    elif not out:
        print_table(table.drop(columns=["filler"] if everyone else ["filler", "user_id"]))
    if note := table.attrs.get("note"):
        warn(note, "Note")
    if filled := table["filler"].sum():
        warn(f"The model knows nothing for {filled:,} of these places, which score 0. Popular items fill them.")


@grouped("what_if", what_if_options)
def explain(
    run: RunName,
    item: Annotated[str, Option(metavar="ID", help="Any item, recommended or not.")],
    what_if: Any,
    user: User = None,
    versus: Annotated[str | None, Option(metavar="ID", help="Add why this item and not that one.")] = None,
    counterfactual: Annotated[bool, Option("--counterfactual", help="Add what would drop it from the top k.")] = False,
    k: Annotated[int, Option("-k", help="For --counterfactual.")] = 10,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the receipt as a page that opens offline.")
    ] = None,
    as_judged: AsJudged = False,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Show a score's parts, and each piece of evidence with its attention, share and effect."""
    from recsys_core.explain.naming import notes
    from recsys_core.explain.receipts import FLAGS
    from recsys_core.store.files import refuse_existing, write_text
    from recsys_core.views.tables import plain

    if html:
        refuse_existing(html)
    opened = heed.load_run(run, device=device, as_judged=as_judged)
    receipt = opened.explain(user, item, what_if=what_if)
    contrast = None if versus is None else opened.contrast(user, item, versus, what_if=what_if)
    found = opened.counterfactual(user, item, k, what_if=what_if) if counterfactual else None
    if html:
        write_text(html, opened.explain_html(user, item, what_if=what_if), new=True)
        warn(f"Wrote {html}.", "")
    if json:
        print_json({**plain(receipt), "contrast": contrast, "counterfactual": found})
        return
    taken = ", but already taken" if receipt.taken else ""
    say(f"{receipt.title}: score {receipt.score:.4f}, rank {receipt.rank}{taken}")
    say(f"{receipt.reason} {receipt.rules}".rstrip() + "\n")
    print_table(receipt.parts.rename(columns={"name": "part"}))
    for kind, pieces in receipt.evidence.groupby("kind", sort=False):
        table = pieces[["label", "attention", "share", "effect"]]
        table = table.assign(taken=[note or None for note in notes(pieces)], flag=pieces["flag"].map(FLAGS))
        _print_strongest(table.rename(columns={"label": opened.kinds[str(kind)]}), "effect")
    if contrast:
        say(f"\n{contrast.rules}" if contrast.rules else "")
        say(f"It scores {contrast.gap:+.4f} against item {contrast.other_id}. Each piece's effect on both:")
        _print_strongest(contrast.evidence.drop(columns="id"), "gap")
    if found:
        say(f"\n{found.sentence}")


def _print_strongest(table: Any, by: str) -> None:
    say("")
    print_table(table.sort_values(by, key=abs, ascending=False).head(_MOST_ROWS).dropna(axis=1, how="all"))
    if len(table) > _MOST_ROWS:
        say(f" and {len(table) - _MOST_ROWS:,} smaller ones, which --json lists")


def words(
    run: RunName,
    item: Annotated[str | None, Option(metavar="ID")] = None,
    text: Annotated[str | None, Option(help="Read this in place of the item's text, or as a new item.")] = None,
    user: Annotated[
        str | None, Option(metavar="ID", help="Take effects for this user, not the item's own users.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Give each word's means over the whole catalogue.")] = False,
    by: Annotated[str | None, Option(metavar="COLUMN", help="With --all: within each value of an item column.")] = None,
    as_judged: AsJudged = False,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Show the attention on each word of an item, or of all items, beside its effect."""
    if (item, text, user) != (None, None, None) if every else by is not None:
        raise HeedError("--all takes no item, text or user, and --by goes with --all.")
    opened = heed.load_run(run, device=device, as_judged=as_judged)
    if every:
        print_words_overall(opened, by, json)
        return
    table = opened.words(item, text=text, user=user)
    if text is not None:
        warn(reach_in_words(opened.reach(item, [text])), "")
    if json:
        print_json(table)
    else:
        print_table(table[["position", "word", "attention", "effect"]])


def similar(
    run: RunName,
    item: Annotated[str, Option(metavar="ID")],
    k: Annotated[int, Option("-k", help="Items to list.")] = 10,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """List the items whose scores this one raises most, with the words that they share."""
    table = heed.load_run(run, device=device).similar(item, k)
    if json:
        print_json(table)
    else:
        print_table(table.assign(words=table["words"].map(", ".join)))


def audit(
    run: RunName,
    pairs: Annotated[int, Option(help="(User, top item) pairs to check.")] = 200,
    seed: int = 0,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Check whether the attention points at what moves the score, and whether it adds accuracy."""
    import pandas as pd

    from recsys_core.evaluation.paired import what_training_added
    from recsys_core.explain.verdicts import in_words

    found = heed.load_run(run, device=device).audit(pairs, seed=seed, progress=True)
    if json:
        print_json(found)
        return
    say(f"{found.pairs} pairs. Under each order stands the area under its deletion curve: lower is better.\n")
    rows = [
        {"evidence": name, **one.deletion, "kendall_tau": one.kendall_tau, "from_uniform": one.distance_from_uniform}
        for name, one in found.kinds.items()
    ]
    print_table(pd.DataFrame(rows).dropna(axis=1, how="all"))
    for name, one in found.kinds.items():
        say(f"\n{name}: {one.verdict}. {in_words(one)}")
    if found.untrained:
        say(f"\n{what_training_added(found.untrained)}")
