"""Time and peak memory of `load_data` on a simulated export: `python -m benchmarks.loading [ROWS]`."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.real import alone, peak_gigabytes
from recsys_core.ingest.load import load_data


def simulate(path: Path, rows: int) -> None:
    """Ids as text, a long tail of items, and ISO times in no order: the dear case of each."""
    random = np.random.default_rng(0)
    seconds = random.integers(1_600_000_000, 1_700_000_000, rows)
    frame = {
        "user_id": "customer-" + pd.Series(random.integers(0, rows // 25, rows)).astype("str"),
        "item_id": "sku-" + pd.Series((random.random(rows) ** 3 * (rows // 100)).astype(int)).astype("str"),
        "rating": random.integers(1, 11, rows) / 2,
        "timestamp": seconds.astype("datetime64[s]"),
    }
    csv.write_csv(pa.table(frame), path, csv.WriteOptions(quoting_style="none"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=5_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "interactions.csv")
        alone(simulate, path, rows)  # so that the peak below is the loader's own
        start, cpu_start = time.perf_counter(), time.process_time()
        dataset = load_data(path)
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        megabytes = path.stat().st_size / 1e6
    print(dataset)
    print(f"{rows:,} rows, {megabytes:.0f} MB")
    print(f"{seconds:.1f} s ({cpu_seconds:.1f} s of CPU), peak memory {peak_gigabytes():.2f} GB")


if __name__ == "__main__":
    main()
