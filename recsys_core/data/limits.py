"""How much Heed takes in. Each limit is well above the public benchmarks, and is checked before the work."""

from dataclasses import dataclass

import numpy as np

from recsys_core.errors import HeedError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    way_out: str

    def check(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise HeedError(f"{subject} is past Heed's limit of {self.most:,} {self.unit}.", self.way_out)


FILE_BYTES = Limit(2 * 10**9, "bytes in a file", "Keep fewer rows or columns.")
UNPACKED_BYTES = Limit(4 * 10**9, "bytes unpacked", "Keep fewer rows or columns.")
ZIP_MEMBERS = Limit(10_000, "files in a zip", "Zip only the files that Heed needs.")
ZIP_DEPTH = Limit(50, "folders, one inside another", "Zip only the folder that holds the tables.")
ROWS = Limit(50_000_000, "rows in a table", "Keep a sample of the users, or a shorter period.")
COLUMNS = Limit(2_000, "columns in a table", "Put labels in one column, as a|b lists.")
TEXT = Limit(1_000_000, "characters in a text", "Shorten it.")
LINE_BYTES = Limit(10_000_000, "bytes in a line", "Give each row a line of its own.")


def check_numbers(numbers: np.ndarray, low: int, end: int) -> None:
    """Sparse products trust their indices, so a stored one is checked before any is used."""
    if numbers.size and (numbers.dtype.kind != "i" or numbers.min() < low or numbers.max() >= end):
        raise ValueError("it refers to a user or an item that is not there")
