"""Sign off a whole model: is it accurate, what does it show, whom does it fail, and what drives it?"""

from functools import partial

import streamlit as st

from pages.components.insight.choices import pick_request
from pages.components.insight.sections import section
from pages.components.runs.job_offer import offer_job
from pages.components.shell import navigation, runs, view
from pages.components.shell.access import writable
from pages.components.shell.text import line, notice, page_title, showing_errors
from pages.components.widgets.figures import file_button
from recsys_core.api import reporting
from recsys_core.exports.text import as_json
from recsys_core.insight import checks
from recsys_core.insight.findings import TITLES
from recsys_core.store.activity import is_active
from recsys_core.store.library import is_sample

WHAT = "It lists every user's recommendations and measures what drives a sample of them. That can take a minute or two."

page_title("Report", "The whole model at once, beside a baseline. Click a name to see one such recommendation.")
run = runs.current_run()
stored = run.stored
busy = is_active(run.path, "report")
report, why_none = reporting.last_report(stored)
if caveats := reporting.caveats(stored):
    notice(caveats, "warn")
request = pick_request(run, report, disabled=busy or not (writable() or is_sample(stored)))
offer = partial(offer_job, stored, "report", what=WHAT, start=lambda: reporting.submit_report(stored, request))
if is_sample(stored):
    with st.spinner("Measuring"):
        report = reporting.sample_report(stored, request)
elif report is None or busy:
    offer(lead=why_none, button="Make the report")
    view.stop()
elif not reporting.answers(report, stored, request):
    offer(lead="The report below was made with other choices.", button="Make it again with these")

required = list[checks.Requirement]()
typed = view.get("require") or ""
summary = st.container(border=True)
take_away = st.container(horizontal=True)
body = st.container()
st.text_input(
    "Requirements that it must meet, with commas between them",
    placeholder="coverage@10>0.2, gini<0.9, weak_segments==0",
    **view.bound("require", typed),
)
for text in filter(str.strip, typed.split(",")):
    with showing_errors():
        required.append(checks.parse(text))
shown = reporting.completed(stored, report, required)
with summary:
    for name, sentence in shown.findings.items():
        line(sentence, f"{TITLES[name]}.")
with take_away:
    file_button("Report as a page", lambda: run.report_html(shown), "report.html")
    file_button("JSON", lambda: as_json(shown), "report.json")
with body:
    for name in (name for name in shown.findings if name != "checks"):
        section(shown, name, stored)
    if shown.trust is not None:
        navigation.link("audit", "See the audit" if len(shown.trust) else "Audit this attention")
if required:
    section(shown, "checks", stored)
