"""Parquet files, measured before they are unpacked."""

from pathlib import Path

import pyarrow as pa
from pyarrow import compute, parquet

from recsys_core.data import limits


def read_parquet(path: Path, label: str) -> pa.Table:
    with parquet.ParquetFile(path) as file:
        facts = file.metadata
        limits.ROWS.check(facts.num_rows, label)
        limits.COLUMNS.check(facts.num_columns, label)
        groups = [facts.row_group(number) for number in range(facts.num_row_groups)]
        limits.UNPACKED_BYTES.check(sum(group.total_byte_size for group in groups), label)
        # The stated size counts a text once, however many rows of a dictionary repeat it.
        texts = {
            chunk.path_in_schema
            for group in groups
            for chunk in map(group.column, range(facts.num_columns))
            if chunk.physical_type == "BYTE_ARRAY" and any("DICTIONARY" in name for name in chunk.encodings)
        }
        with parquet.ParquetFile(path, read_dictionary=list(texts)) as packed:
            columns = packed.read(list(texts)).columns if texts else []
        limits.UNPACKED_BYTES.check(sum(_spelt_out(chunk) for column in columns for chunk in column.chunks), label)
        return file.read()


def _spelt_out(values: pa.Array) -> int:
    """The bytes that the dictionaries in an array stand for."""
    if isinstance(values, pa.DictionaryArray):
        return compute.sum(compute.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_spelt_out, values.flatten()))
    return _spelt_out(values.values) if pa.types.is_nested(values.type) else 0
