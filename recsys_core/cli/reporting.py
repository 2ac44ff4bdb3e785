"""The commands that judge a whole model, and what changed between two."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import recsys_core as heed
from recsys_core.cli.options import Device, Ray, RunName
from recsys_core.cli.output import Json, print_json, print_table, say, warn

K = Annotated[int, Option("-k", help="Items in a list.")]
_MOST_ROWS = 10


def report(
    run: RunName,
    versus: Annotated[
        str | None, Option(metavar="RUN", help="The baseline: a run on the same data. Popularity, if left out.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Break it down by a column of the items or the users.")
    ] = None,
    require: Annotated[
        list[str] | None, Option(metavar="CHECK", help='Exit with 1 unless this holds, as in "coverage@10>0.2".')
    ] = None,
    k: K = 10,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write it as a page that opens offline.")] = None,
    ray: Ray = None,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Report on a whole run: accuracy, exposure, weak segments, drivers and trust."""
    from recsys_core.insight.details import details
    from recsys_core.insight.findings import TITLES, methods
    from recsys_core.store.files import refuse_existing, write_text

    if html:
        refuse_existing(html)
    opened = heed.load_run(run, device=device)
    baseline = None if versus is None else heed.load_run(versus)
    found = opened.report(k, versus=baseline, by=by or (), require=require or (), progress=True, ray=ray)
    if html:
        write_text(html, opened.report_html(found), new=True)
        warn(f"Wrote {html}.", "")
    if json:
        print_json(found)
    for section, finding in () if json else found.findings.items():
        say(f"{TITLES[section].upper()}\n{finding}\n")
        more = details(found, section)
        for table in more.tables:
            print_table(table)
            say("")
        for heading, links in more.links.items():
            rows = (f"  {one.title}: {one.detail} (user {one.user_id}, item {one.item_id})" for one in links)
            say("\n".join([f"{heading}:", *rows, ""]))
        if method := methods(found).get(section):
            say(f"{method}\n")
    if not found.passed:
        warn(found.findings["checks"], "Failed")
        raise Exit(1)


def print_words_overall(opened: "heed.Run", by: str | None, json: bool) -> None:
    from recsys_core.insight.catalogue import FEWEST_ITEMS, measurable

    table = opened.words_overall(by, progress=True)
    items, texts = measurable(opened.data)
    if len(items) < texts:
        warn(f"The catalogue is large, so this is from a random sample of {len(items):,} of its {texts:,} texts.")
    if json:
        print_json(table)
        return
    say(
        f"Each word's mean effect on an item's score, with its 95% interval, for words in {FEWEST_ITEMS} or more items."
    )
    groups = table.groupby(table["group"] if by else table.index * 0)
    most = _MOST_ROWS // 2 if by else 2 * _MOST_ROWS
    shown = table.loc[groups.head(most).index.union(groups.tail(most).index)]
    print_table(shown)
    if len(shown) < len(table):
        say(f" and {len(table) - len(shown):,} between the highest and the lowest, which --json lists")


def reach_in_words(drafts: Any) -> str:
    """Of the last draft. An item that exists has its own text before it."""
    last = drafts.iloc[-1]
    was = f", was {drafts['reach'].iloc[0]:,}" if len(drafts) > 1 else ""
    reach = f"Reach: in the top 10 of {last['reach']:,} of {last['users']:,} users{was}."
    return " ".join(filter(None, [reach, last["warning"], drafts.attrs["note"]]))


def diff(
    old: Annotated[str, Argument(metavar="OLD", help="A run.")],
    new: Annotated[str, Argument(metavar="NEW", help="Any other, on the same data or not.")],
    k: K = 10,
    device: Device = "cpu",
    json: Json = False,
) -> None:
    """Show how users' lists changed from one run to another."""
    found = heed.diff(heed.load_run(old, device=device), heed.load_run(new, device=device), k)
    if json:
        print_json(found)
        return
    say(str(found))
    tables = {"Users whose lists changed": found.changed_users, "Items that gained": found.gained}
    for heading, table in (tables | {"Items that lost": found.lost}).items():
        order = ", the largest change first" if len(table) > 1 else ""
        say(f"\n{heading}: {len(table):,}{order}")
        if len(table):
            print_table(table.head(_MOST_ROWS))
