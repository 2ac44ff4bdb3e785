"""Attributes and context as numbers. All statistics come from the rows marked as fitted on."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from recsys_core.data.text import Vocabulary

MAX_CATEGORIES = 5000  # per column
DATE_FEATURES = 11


def choose_features(table: pd.DataFrame) -> list[str]:
    """Name a feature for each numeric column, and for each category that at least two rows have."""
    features = []
    for column, values in table.items():
        if pd.api.types.is_numeric_dtype(values):
            features.append(json.dumps([column, None]))
            continue
        counts = categories(values).value_counts().sort_index().sort_values(ascending=False, kind="stable")
        features += [json.dumps([column, label]) for label in counts.index[counts >= 2][:MAX_CATEGORIES]]
    return features


def feature_labels(features: Sequence[str]) -> list[str]:
    return [column if value is None else f"{column} ({value})" for column, value in map(json.loads, features)]


def encode_features(table: pd.DataFrame, features: Sequence[str], fitted: np.ndarray) -> sparse.csr_array:
    """Rows x features. A number becomes its rank in [-1, 1]; a row's categories in a column have unit length."""
    numbers: dict[str, dict[str | None, int]] = {}
    for number, feature in enumerate(features):
        column, label = json.loads(feature)
        numbers.setdefault(column, {})[label] = number

    matrix = sparse.csr_array((len(table), len(features)), dtype=np.float32)
    for column, labels in numbers.items():
        if None in labels:
            values = table[column].to_numpy(dtype=float)
            rows = np.flatnonzero(np.isfinite(values))
            weights = _centred_ranks(values[rows], values[fitted])
            places = np.full(len(rows), labels[None])
        else:
            found = categories(table[column]).map(labels).dropna()
            rows = found.index.to_numpy(dtype=np.int64)
            places = found.to_numpy(dtype=np.int64)
            weights = np.bincount(rows, minlength=len(table))[rows] ** -0.5
        matrix += sparse.csr_array((weights.astype(np.float32), (rows, places)), shape=matrix.shape)
    return matrix


def encode_texts(texts: Sequence[str], vocabulary: Vocabulary, fitted: np.ndarray) -> sparse.csr_array:
    """Texts x words: TF-IDF, at unit length."""
    counts = vocabulary.count([vocabulary.read(text) for text in texts])
    in_texts = np.bincount(counts[fitted].indices, minlength=len(vocabulary))
    counts.data *= np.log((2 + len(fitted)) / (1 + in_texts))[counts.indices].astype(np.float32)
    return unit_rows(counts)


def encode_dates(times: np.ndarray, first: np.datetime64, last: np.datetime64) -> np.ndarray:
    """Times x `DATE_FEATURES`: the year, held within `first` to `last`, and five calendar cycles."""
    dates = pd.DatetimeIndex(times)
    years = pd.DatetimeIndex([first, last]).year
    year = (np.clip(dates.year, years[0], years[1]) - (years[0] + years[1]) / 2) / max(years[1] - years[0], 1)
    week = dates.isocalendar().week.to_numpy(dtype=float)
    cycles = [dates.month / 12, dates.day / 31, dates.day_of_week / 7, dates.day_of_year / 366, week / 53]
    angles = 2 * np.pi * np.column_stack(cycles)
    return np.column_stack([2 * year, np.sin(angles) / 2, np.cos(angles) / 2]).astype(np.float32)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    scaled = matrix.data / np.repeat(lengths, np.diff(matrix.indptr))
    return sparse.csr_array((scaled.astype(np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)


def categories(values: pd.Series) -> pd.Series:
    """Each `a|b` list's distinct labels, one to a row, indexed by row number."""
    labels = values.reset_index(drop=True).str.split("|").explode().astype(str).str.strip()
    repeated = pd.MultiIndex.from_arrays([labels.index, labels]).duplicated()
    return labels[(labels != "") & ~repeated]


def _centred_ranks(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    reference = np.sort(reference[np.isfinite(reference)])
    below = np.searchsorted(reference, values, "left")
    up_to = np.searchsorted(reference, values, "right")
    return (below + up_to - len(reference)) / max(len(reference), 1)
