"""Results that hold DataFrames, and that are checked cell by cell when they are read back from JSON."""

from typing import Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, create_model
from pydantic_core import CoreSchema, core_schema

_FINITE = ConfigDict(frozen=True, allow_inf_nan=False)
Maybe = float | None  # NaN in a table, and null in JSON
RECEIPT = {"user_id": str, "item_id": str}  # the columns of a row that leads to a receipt


class Result(BaseModel):
    model_config = _FINITE


class Rows:
    """Marks a DataFrame with these columns, as in `Annotated[pd.DataFrame, Rows(name=str)]`. In JSON it is a list."""

    def __init__(self, **columns: Any) -> None:
        self.columns = columns

    def __get_pydantic_core_schema__(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        row: Any = create_model("Row", __config__=_FINITE, **self.columns)
        checked = core_schema.no_info_before_validator_function(_records, handler.generate_schema(list[row]))
        as_json = core_schema.plain_serializer_function_ser_schema(_records)
        return core_schema.no_info_after_validator_function(self._table, checked, serialization=as_json)

    def _table(self, rows: list[BaseModel]) -> pd.DataFrame:
        types = {name: float if kind == Maybe else kind for name, kind in self.columns.items()}
        table = pd.DataFrame(map(dict, rows), columns=list(types))
        return table.astype({name: kind for name, kind in types.items() if kind in (str, int, float, bool)})


def _records(table: Any) -> Any:
    if isinstance(table, pd.DataFrame):
        return table.astype(object).where(table.notna(), None).to_dict("records")
    return table
