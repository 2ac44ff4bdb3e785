"""Decide whether to trust a run's attention."""

from typing import Any

import streamlit as st

from pages.components import navigation, runs, view
from pages.components.evidence import finding_notice, training_notice
from pages.components.jobs import offer_job, once
from pages.components.second_run import agreement_table, pick_other
from pages.components.text import notice, page_title
from pages.components.view import writable
from pages.components.widgets import file_button, show, show_pair
from recsys_core import Run
from recsys_core.explain.audit import PAIRS
from recsys_core.explain.verdicts import FAITHFUL, Finding, subject_of
from recsys_core.jobs import queue
from recsys_core.models.registry import trainable_models
from recsys_core.training.fitting import MAX_SEED
from recsys_core.views.curves import attention_against_effect, deletion_curves
from recsys_core.views.tables import as_json

READ_ONLY = " This server is read-only, so it cannot train one."


def another_seed(run: Run) -> None:
    st.subheader("Does another seed attend alike?", anchor=False)
    if twins := runs.twins(run.stored):
        agreement_table(run, pick_other(run, twins, "The same settings, with another seed"))
        return
    record = run.stored.record
    notice("No finished run has these settings and this data with another seed." + READ_ONLY * (not writable()))
    if writable() and record.status == "finished" and run.stored.model_type in trainable_models().values():
        seed = (record.seed + 1) % (MAX_SEED + 1)
        name = f"{record.name[:80]}, seed {seed}"
        if st.button(f"Train it again with seed {seed}", icon=":material/play_arrow:"):
            options: dict[str, Any] = {"name": name, "seed": seed, "started_from": runs.current_key()}
            navigation.go("train", job=once(queue.submit, run.model, run.data, run.settings, **options))


def offer_audit(run: Run, why: str) -> None:
    what = (
        f"An audit removes the evidence behind {PAIRS} recommendations, a tenth at a time, and then ranks with uniform "
        "weights in place of each attention. It takes about a minute."
    )
    offer_job(run.stored, "audit", why, what, "Run the audit", lambda: queue.start(run.path, "audit"))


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
        "Gain over uniform": (
            finding.uniform and finding.uniform.gain,
            "{:+.4f}",
            "The run's validation NDCG@10, less that of the same model when it weighs these pieces all alike.",
        ),
        "Recommendations checked": (finding.pairs, "{:,}", "Those of the sample with two or more such pieces."),
    }
    row = st.container(horizontal=True, gap="medium")
    for label, (value, form, explained) in measures.items():
        if value is not None:
            row.metric(label, form.format(value), help=explained, width="content")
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
    training_notice(audit.untrained)
    places = {kind.name: place for place, kind in enumerate(run.about.kinds)}
    found = sorted(audit.kinds.items(), key=lambda pair: places.get(pair[1].kind, len(places)))
    probes = {name: subject_of(one, run.about.kinds) for name, one in found}
    for name, one in found:
        finding_notice(one, probes[name])
    figures(audit.kinds[view.tabs("probe", probes) if len(probes) > 1 else next(iter(probes))])
    with st.expander("How the verdict is reached"):
        st.markdown(
            "For each recommendation, Heed takes the area between the *random* curve and the *attention* curve. If the "
            "95% bootstrap interval of its mean is not above zero, the attention is **no better than random**. "
            f"Otherwise it is **faithful** if that lead is at least {FAITHFUL:.0%} of the lead of the *effect* order, "
            "and **partly faithful** if less. "
            "Effects are measured one piece at a time, so attention can also beat them.\n\n"
            "An attention is **exact** where it is each piece's share of the score by construction. Heed confirms that "
            "the effects rise with it, and draws no curves, since it could not lose to a random order.\n\n"
            "To see what an attention is worth, Heed makes it uniform in the trained model, and compares validation "
            "NDCG@10 user by user. A model that is trained without it may do better than that: try an ablation."
        )
    file_button("The audit as JSON", lambda: as_json(audit), "audit.json")

if run.about.attends:
    another_seed(run)
