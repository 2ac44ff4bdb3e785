"""Other settings, where a default model falls short: `python -m benchmarks.remedies`."""

from typing import Any

from benchmarks.real import as_code, cpu_seconds, print_header, print_row, trained, wanted

TRIALS: dict[tuple[str, str], list[dict[str, Any]]] = {
    ("trio", "ciao"): [{"cold_dropout": 0.4}, {"predict": "next"}, {"focus": 0.4}],
    ("gate", "citeulike"): [{"weight_decay": 0.3}, {"rho": 50}, {"dropout": 0.6}],
}


def main() -> None:
    print_header("Model", "Data", "Settings", "Valid NDCG@10", "CPU seconds")
    for (model, data), trials in TRIALS.items():
        for settings in ({}, *trials) if wanted(model, data) else ():
            run = trained(model, data, settings)
            named = ["", "", as_code(settings)] if settings else [run.model_type.title, data, "defaults"]
            print_row([*named, f"{run.record.valid['ndcg@10']:.4f}", cpu_seconds(run)])


if __name__ == "__main__":
    main()
