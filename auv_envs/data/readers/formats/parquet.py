"""A Parquet table, through pyarrow. Its clock is found as a CSV file's is."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from auv_envs.data.readers.formats.common import MAX_ARRAY


def read(path: Path) -> pd.DataFrame:
    """The table with nested columns spread out, and with their units in `attrs["units"]`."""
    with path.open("rb") as file:
        table = pq.ParquetFile(file).read()
    columns: dict[str, pa.ChunkedArray] = {}
    units = {}
    for field, column in zip(table.schema, table.columns, strict=True):
        # pandas stores an index that has no name under this one.
        is_unnamed_index = field.name.startswith("__index_level_")
        if is_unnamed_index and pa.types.is_integer(field.type):
            continue
        columns |= _spread("time" if is_unnamed_index else field.name, column)
        metadata = field.metadata or {}
        if unit := metadata.get(b"units") or metadata.get(b"unit"):
            units[field.name] = unit.decode()
    frame = pa.table(columns).to_pandas()
    frame.attrs["units"] = units
    return frame


def _spread(name: str, column: pa.ChunkedArray) -> dict[str, pa.ChunkedArray]:
    """A structure becomes NAME.FIELD, and a short list NAME[0], NAME[1] and so on."""
    columns: dict[str, pa.ChunkedArray] = {}
    if pa.types.is_struct(column.type):
        for field, part in zip(column.type, column.flatten(), strict=True):
            columns |= _spread(f"{name}.{field.name}", part)
    elif pa.types.is_nested(column.type) and not pa.types.is_map(column.type):
        length = pc.max(pc.list_value_length(column)).as_py() or 0
        if 0 < length <= MAX_ARRAY:
            padded = pc.list_slice(column, 0, length, return_fixed_size_list=True)
            for index in range(length):
                columns |= _spread(f"{name}[{index}]", pc.list_element(padded, index))
    elif pa.types.is_decimal(column.type) or pa.types.is_boolean(column.type):
        columns[name] = column.cast(pa.float64())
    else:
        columns[name] = column
    return columns
