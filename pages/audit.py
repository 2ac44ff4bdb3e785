"""Decide whether to trust a run's attention."""

import altair as alt
import pandas as pd
import streamlit as st

from pages.components.explain.evidence import finding_notice
from pages.components.explain.second_run import agreement_table, pick_other
from pages.components.runs.job_offer import offer_job
from pages.components.shell import view
from pages.components.shell.runs import current_run
from pages.components.widgets.figures import show
from pages.components.widgets.text import notice, page_title
from recsys_core.explain.audit.deletion import PAIRS
from recsys_core.explain.audit.verdicts import FAITHFUL, Finding, curves_table, subject_of
from recsys_core.exports.text import as_json
from recsys_core.jobs import queue
from recsys_core.plots.colours import ATTENTION, NEUTRAL, RAISES, SERIES
from recsys_core.plots.lines import cloud_chart, lines_chart

COLOURS = {"attention": ATTENTION, "share": SERIES[0], "effect": RAISES, "recency": SERIES[2], "random": NEUTRAL}


def figures(finding: Finding) -> None:
    measures = {
        "Lead over random": (
            finding.recovered,
            "{:.0%}",
            "How much of the effect order's lead over a random order attention achieves.",
        ),
        "Agreement with effect": (
            finding.kendall_tau,
            "{:.2f}",
            "Kendall's tau of attention and the size of the effect: 1 is the same order, 0 unrelated.",
        ),
        "Distance from uniform": (
            finding.distance_from_uniform,
            "{:.2f}",
            "0 if all pieces get the same attention, and 1 if one gets it all.",
        ),
        "Recommendations checked": (finding.pairs, "{:,}", "Those of the sample with two or more such pieces."),
    }
    row = st.container(horizontal=True, gap="medium")
    for label, (value, form, explained) in measures.items():
        row.metric(label, "none" if value is None else form.format(value), help=explained, width="content")
    if not finding.curves:
        return
    curves, orders, removed = curves_table(finding), list(finding.curves), "Evidence removed"
    left, right = st.columns(2, gap="medium")
    with left:
        chart = lines_chart(
            curves, "removed", "score", (removed, "Mean change in score"), orders, COLOURS, x_format=".0%"
        )
        show(
            "deletion",
            chart,
            "Each line removes the evidence in another order. A good order makes the score "
            "fall sooner than random does.",
            curves,
        )
    with right:
        scale = alt.Scale(reverse=True, zero=False)
        chart = lines_chart(
            curves, "removed", "rank", (removed, "Median rank"), orders, COLOURS, x_format=".0%", y_scale=scale
        )
        show("deletion-rank", chart, "The same removals, seen as the item's place in the user's list.", curves)
    if finding.points:
        points = pd.DataFrame(finding.points, columns=["attention", "effect"])
        reading = (
            "Each dot is one piece of evidence. Where attention can be trusted, the dots leave zero only on the right."
        )
        show("attention-effect", cloud_chart(points), reading, points)


page_title("Audit", "Can this attention be trusted? Remove what it points at, and see whether the score falls.")
run = current_run()
audit = run.stored.audit
if not run.about.probes:
    notice(f"{run.about.no_evidence} There is nothing to audit, so choose another run in the sidebar.")
elif audit is None:
    what = f"It removes the evidence behind {PAIRS} recommendations, a tenth at a time, and takes about a minute."
    offer_job(run.stored, "audit", "Not audited yet.", what, "Run the audit", lambda: queue.start(run.path, "audit"))
else:
    for one in audit.kinds.values():
        finding_notice(one, subject_of(one, run.about.kinds))
    probes = {name: subject_of(one, run.about.kinds) for name, one in audit.kinds.items()}
    figures(audit.kinds[view.tabs("probe", probes) if len(probes) > 1 else next(iter(probes))])
    with st.expander("How the verdict is reached"):
        st.markdown(
            "For each recommendation, Heed takes the area between the *random* curve and the *attention* curve. If the "
            "95% bootstrap interval of its mean is not above zero, the attention is **no better than random**. "
            f"Otherwise it is **faithful** if that lead is at least {FAITHFUL:.0%} of the lead of the *effect* order, "
            "and **partly faithful** if less. "
            "Effects are measured one piece at a time, so attention can also beat them."
        )
    st.download_button("The audit as JSON", as_json(audit), "audit.json", on_click="ignore", icon=":material/download:")

if run.about.attends:
    st.subheader("Does another seed attend alike?", anchor=False)
    if other := pick_other(run, same_model=True):
        agreement_table(run, other)
