"""Decide whether to trust a run's attention."""

import streamlit as st

from pages.components import navigation, runs, view
from pages.components.jobs import offer_job
from pages.components.second_run import agreement_table, pick_other
from pages.components.text import notice, notices, page_title
from pages.components.view import writable
from pages.components.widgets import file_button, show, show_pair
from recsys_core import Run
from recsys_core.api.jobs import next_seed, submit_twin
from recsys_core.explain.verdicts import Finding
from recsys_core.jobs import queue
from recsys_core.views.audit import (
    METHOD,
    WHAT_IT_DOES,
    attention_against_effect,
    deletion_curves,
    measures_of,
    on_finding,
    on_training,
    subjects_of,
)
from recsys_core.views.tables import as_json


def another_seed(run: Run) -> None:
    st.subheader("Does another seed attend alike?", anchor=False)
    if twins := runs.twins(run.stored):
        agreement_table(run, pick_other(run, twins, "The same settings, with another seed"))
        return
    lack = "No finished run has these settings and this data with another seed."
    notice(lack if writable() else f"{lack} This server is read-only, so it cannot train one.")
    seed = next_seed(run.stored)
    offered = writable() and seed is not None
    if offered and st.button(f"Train it again with seed {seed}", icon=":material/play_arrow:"):
        navigation.go("train", job=submit_twin(run.stored, runs.current_key()))


def offer_audit(run: Run, why: str) -> None:
    offer_job(run.stored, "audit", why, WHAT_IT_DOES, "Run the audit", lambda: queue.start(run.path, "audit"))


def figures(finding: Finding) -> None:
    row = st.container(horizontal=True, gap="medium")
    for label, value, meaning in measures_of(finding):
        row.metric(label, value, help=meaning, width="content")
    if finding.curves:
        show_pair(deletion_curves(finding))
        if finding.points:
            show(*attention_against_effect(finding))


page_title("Audit", "Does this attention point at what moves the score, and does it make the lists any better?")
run = runs.current_run()
audit = run.stored.audit
if not run.about.probes:
    notice(f"{run.about.no_evidence} There is nothing to audit, so choose another run in the sidebar.")
elif audit is None:
    offer_audit(run, "Not audited yet.")
else:
    if not audit.has_controls and run.about.attends:
        offer_audit(run, "This audit does not say what the attention is worth.")
    notices(on_training(audit.untrained))
    probes = subjects_of(audit, run.about.kinds)
    notices(on_finding(audit.kinds[name], subject) for name, subject in probes.items())
    figures(audit.kinds[view.tabs("probe", probes) if len(probes) > 1 else next(iter(probes))])
    with st.expander("How the verdict is reached"):
        st.markdown(METHOD)
    file_button("The audit as JSON", lambda: as_json(audit), "audit.json")

if run.about.attends:
    another_seed(run)
