"""How long a report takes, from opening the run, and what it finds: `python -m benchmarks.reports`."""

import shutil
import tempfile
from pathlib import Path

import recsys_core as heed
from benchmarks.real import print_header, print_row, timed, trained, wanted

REPORTED = [
    ("trio", "movielens"),
    ("gate", "movielens"),
    ("carca", "movielens"),
    ("arse", "lastfm"),
    ("carca", "beauty"),
]


def main() -> None:
    print_header("Model", "Data", "Seconds")
    found = []
    for model, data in (pair for pair in REPORTED if wanted(*pair)):
        stored = trained(model, data)
        with tempfile.TemporaryDirectory() as scratch:
            fresh = shutil.copytree(stored.folder, Path(scratch, "run"), ignore=shutil.ignore_patterns("report*"))
            seconds, report = timed(lambda folder: heed.load_run(folder).report(progress=False), fresh)
        print_row([stored.model_type.title, data, f"{seconds:.0f}"])
        found.append(f"\n{stored.model_type.title} on {data}\n{report}")
    print(*found, sep="\n")


if __name__ == "__main__":
    main()
