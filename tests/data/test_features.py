import json

import numpy as np
import pandas as pd
import pytest

from recsys_core.data.features import DATE_FEATURES, choose_features, encode_dates, encode_features, encode_texts
from recsys_core.data.text import Vocabulary
from tests.synthetic import village


def encoded(values, fitted):
    """A column's features by label, chosen and scaled on its first `fitted` rows."""
    table = pd.DataFrame({"column": values}, index=[f"id{row}" for row in range(len(values))])
    features = choose_features(table.iloc[:fitted])
    matrix = encode_features(table, features, np.arange(fitted)).toarray()
    return {json.loads(feature)[1]: column.tolist() for feature, column in zip(features, matrix.T, strict=True)}


def test_a_number_becomes_its_rank_among_the_fitted_rows_and_a_gap_the_middle():
    values = [10, 20, 30, 1e12, np.nan, 25, -1e300, 1e300]
    assert encoded(values, fitted=5) == {None: [-0.75, -0.25, 0.25, 0.75, 0, 0, -1, 1]}


def test_a_column_with_one_value_or_none_in_the_fitted_rows_says_nothing_there():
    assert encoded([7.0, 7.0], fitted=2) == {None: [0, 0]}
    assert encoded([np.nan, 7.0], fitted=1) == {None: [0, 0]}


def test_a_rows_known_categories_have_unit_length():
    found = encoded(["a|b", "a", " b | rare", "", None, "new|a", "new"], fitted=5)
    half = pytest.approx(0.5**0.5)
    assert found == {"a": [half, 1, 0, 0, 0, 1, 0], "b": [half, 0, 1, 0, 0, 0, 0]}


def test_a_category_repeated_in_one_row_counts_once():
    assert encoded(["a|a", "a", "b|b"], fitted=3) == {"a": [1, 1, 0]}


def test_texts_are_tf_idf_at_unit_length_with_frequencies_from_the_fitted_rows():
    texts = ["sea sea ship", "sea", "", "ship ship"]
    matrix = encode_texts(texts, Vocabulary({"words": ["sea", "ship"]}, village(), 10), np.array([0, 1])).toarray()
    weights = np.array([2 * np.log(4 / 3), np.log(4 / 2)])
    np.testing.assert_allclose(matrix, [weights / np.linalg.norm(weights), [1, 0], [0, 0], [0, 1]], rtol=1e-6)


def dates(*days, span=("2019-01-01", "2021-12-31")):
    return encode_dates(np.array(days, dtype="datetime64[us]"), *np.array(span, dtype="datetime64[us]"))


def test_the_year_is_held_within_the_training_range():
    found = dates("0001-01-01", "2019-05-05", "2020-05-05", "2021-05-05", "9999-12-31")
    assert found.shape == (5, DATE_FEATURES)
    assert found[:, 0].tolist() == [-1, -1, 0, 1, 1]
    assert np.abs(found).max() <= 1
    assert dates("2030-01-01", span=("2020-01-01", "2020-02-01"))[0, 0] == 0


def test_the_calendar_parts_are_angles():
    # A Tuesday, day 91 of its year, in ISO week 14.
    angles = 2 * np.pi * np.array([3 / 12, 31 / 31, 1 / 7, 91 / 366, 14 / 53])
    np.testing.assert_allclose(dates("2020-03-31")[0, 1:], np.append(np.sin(angles), np.cos(angles)) / 2, atol=1e-6)
