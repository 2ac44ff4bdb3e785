"""Put rules on a run's lists, see what they cost, and hand the lists over."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from pages.components.shell import view
from pages.components.shell.fragment import browse
from pages.components.shell.runs import current_run
from pages.components.shell.text import line, notice, page_title, plain_table, quiet
from pages.components.steer import handover
from pages.components.steer.rules import change, pick_rules, typed_rules
from pages.components.widgets.clickable import Row, row_list
from pages.components.widgets.figures import show
from pages.components.widgets.pickers import pick_user
from recsys_core.api.browsing import BrowsedRun
from recsys_core.data.notes import counted
from recsys_core.data.rules import NO_RULES, Rules
from recsys_core.plots.costs import cost_chart

FORMS = {"Accuracy (NDCG@10)": ".4f", "The head's share": ".1%", "Variety": ".2f", "Items shown": ",.0f"}


def figures(run: BrowsedRun, rules: Rules) -> None:
    costs = run.costs
    rows = []
    for one in costs.table(rules).itertuples():
        form = FORMS[one.measure]
        interval = "" if pd.isna(one.low) else f" ({one.low:+{form}} to {one.high:+{form}})"
        rows.append((one.measure, f"{one.before:{form}}", f"{one.after:{form}}", f"{one.change:+{form}}{interval}"))
    plain_table(pd.DataFrame(rows, columns=["", "With no rules", "With these", "Change (95% interval)"]))
    where = "on validation" if costs.on_valid else "with no accuracy, as this run has no validation events left to find"
    quiet(f"The top ten of {counted(len(costs.users), 'user')}, {where}. The head is the top 1% of items.")
    for warning in costs.warnings(rules):
        notice(warning, "warn")


def curve(run: BrowsedRun, rules: Rules) -> None:
    slider = view.tabs("along", {"popularity": "Along popularity", "variety": "Along variety"})
    points = run.costs.curve(rules, slider)
    reading = (
        "Each point is a setting of the slider, with the other rules as they are. The large one is where it stands."
    )
    show("cost", cost_chart(points, slider), reading, points)


def lists(run: BrowsedRun, rules: Rules) -> None:
    user = pick_user(run) or run.first_user
    before, after = (run.steered_list(user, one) for one in (NO_RULES, rules))

    def hide(item: str) -> None:
        change(run, "exclude", [*typed_rules(run).exclude, item])

    def row(one: pd.Series, gone: bool) -> Row:
        rose = one["rank_before"] - one["rank"]
        move = f"▲ {rose:,}" if rose > 0 else f"▼ {-rose:,}" if rose else ""
        shown = Row(one["item_id"], one["title"], lead=str(one["rank"]), state="struck" if gone else "")
        return replace(shown, tail=move, trend="up" if rose > 0 else "down" if rose else "")

    shown = {"With no rules": before, "With these rules": after}
    for column, (label, table) in zip(st.columns(2), shown.items(), strict=True):
        with column:
            line("", label)
            rows = [row(one, one["item_id"] not in set(after["item_id"])) for _, one in table.iterrows()]
            row_list(label.lower().replace(" ", "-"), label, rows, hide)
    quiet("Click an item to hide it from everyone's list.")


def page() -> None:
    page_title("Steer", "Put rules on the lists, and see what they cost. Nothing is trained again.")
    run = current_run()
    left, right = st.columns([3, 8], gap="large")
    with left:
        rules = pick_rules(run)
    with right:
        figures(run, rules)
        if run.costs.on_valid:
            curve(run, rules)
        lists(run, rules)
        if rules == run.stored.record.rules:
            handover.hand_over(run)
        else:
            handover.save(run, rules)


browse(page)
