"""The audit of each model on real data, and how long it takes: `python -m benchmarks.audits`."""

import time

from benchmarks.real import AUDITED, print_header, print_row, trained, wanted
from recsys_core.explain.audit import audit
from recsys_core.explain.verdicts import Finding
from recsys_core.store.runs import write_audit

FIGURES = ("Attention", "Effect", "Random", "Lead recovered", "Tau", "From uniform", "Verdict", "Gain over uniform")


def figures(finding: Finding) -> list[str]:
    areas = [finding.deletion[order] for order in ("attention", "effect", "random")]
    numbers = [*areas, finding.recovered, finding.kendall_tau, finding.distance_from_uniform]
    return [
        *("" if number is None else f"{number:.2f}" for number in numbers),
        finding.verdict,
        str(finding.uniform or ""),
    ]


def main() -> None:
    print_header("Model", "Data", "Evidence", *FIGURES)
    seconds = {}
    for model, data in AUDITED:
        if wanted(model, data):
            run = trained(model, data)
            started = time.perf_counter()
            found = audit(run.judged, untrained=run.training_gain)
            seconds[f"{model} on {data}"] = time.perf_counter() - started
            write_audit(run.folder, found)
            for name, finding in found.kinds.items():
                if finding.verdict != "no attention":
                    print_row([run.model_type.title, data, name, *figures(finding)])
    print("\nSeconds for 200 pairs: " + ", ".join(f"{name} {taken:.0f}" for name, taken in seconds.items()))


if __name__ == "__main__":
    main()
