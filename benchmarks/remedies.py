"""Options that might mend attention which fails its audit: `python -m benchmarks.remedies`."""

from typing import Any

import numpy as np

from benchmarks.real import as_code, print_header, print_row, trained, wanted
from recsys_core.explain.audit.deletion import PAIRS, audit
from recsys_core.explain.audit.verdicts import Finding

# (model, data, the probe that is followed) -> settings to try
TRIALS: dict[tuple[str, str, str], list[dict[str, Any]]] = {
    ("gate", "movielens", "neighbor"): [{}, {"fusion": "ratings"}],
    ("arse", "lastfm", "friend_dynamic"): [
        {},
        {"attention_output": "relu"},
        {"attention_width": 64},
        {"branches": "dynamic"},
    ],
}


def attended_that_raise(finding: Finding) -> float:
    """Of the pieces with more than an even split of the attention, the share whose effect is positive."""
    attention, effect = np.array(finding.points).T
    return float((effect[attention > 1] > 0).mean())


def main() -> None:
    names = "Valid NDCG@10", "Lead recovered", "Tau", "From uniform", "Attended that raise", "Verdict"
    print_header("Model", "Data", "Evidence", "Settings", *names)
    for (model, data, probe), trials in TRIALS.items():
        for settings in trials if wanted(model, data) else ():
            run = trained(model, data, settings)
            kinds = audit(run.scorer, PAIRS).kinds
            finding = kinds.get(probe) or kinds["friend"]  # with no static part, that is the dynamic one
            numbers = finding.recovered, finding.kendall_tau, finding.distance_from_uniform
            print_row(
                [
                    run.model_type.title,
                    data,
                    probe,
                    as_code(settings) or "defaults",
                    f"{run.record.valid['ndcg@10']:.4f}",
                    *("" if number is None else f"{number:.2f}" for number in numbers),
                    f"{attended_that_raise(finding):.0%}",
                    finding.verdict,
                ]
            )


if __name__ == "__main__":
    main()
