"""Reading and writing Parquet files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.results import to_numpy
from fuzzylang.diagnostics import MissingExtra
from fuzzylang.tables.header import find_header
from fuzzylang.tables.table import Block, ResultBlock, Table, make_table_error

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise MissingExtra.for_library("pyarrow", "parquet") from None

_ROW_GROUP_SIZE = 1 << 16


class _ArrowBlock(Block):
    def get_cells(self, index: int) -> list[Any]:
        column = self.columns[index]
        # Python's own times have no nanoseconds.
        if pa.types.is_timestamp(column.type) or pa.types.is_time(column.type):
            column = column.cast(pa.string())
        return _to_cells(column)

    def get_typed_cells(self, index: int) -> list[Any]:
        column = self.columns[index]
        if pa.types.is_timestamp(column.type) and column.type.tz is None:
            with suppress(OverflowError):
                return _to_cells(column.cast(pa.timestamp("us"), safe=False))
        return self.get_cells(index)


def _to_cells(column: Any) -> list[Any]:
    cells: list[Any] = column.to_pylist()
    return ["" if cell is None else cell for cell in cells] if column.null_count else cells


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise make_table_error(
            name, f"cannot read the Parquet file: {error}", "write it again."
        ) from None


def open_parquet(stream: IO[bytes], name: str, specs: Sequence[ColumnSpec]) -> Table:
    """Open the table in a Parquet file, whose first row of data is row 1."""
    with _translate_errors(name):
        file = pq.ParquetFile(stream, pre_buffer=False)
        header = find_header([file.schema_arrow.names], specs)

    def iterate_blocks() -> Iterator[Block]:
        row_count = 0
        with _translate_errors(name):
            for batch in filter(len, file.iter_batches(_ROW_GROUP_SIZE)):
                batch.validate(full=True)
                rows = range(row_count + 1, row_count + len(batch) + 1)
                row_count += len(batch)
                yield _ArrowBlock(
                    rows, batch.columns, row_count / max(row_count, file.metadata.num_rows)
                )

    return header.create_table(name, iterate_blocks(), schema=file.schema_arrow)


def write_parquet(
    path: Path,
    table: Table,
    names: list[str],
    result_specs: Sequence[ColumnSpec],
    results: Iterable[ResultBlock],
) -> None:
    """Write a table with results. Parquet columns keep their types; others are doubles or text."""
    width, numeric_positions = len(table.header), table.numeric_positions
    types = [pa.float64() if i in numeric_positions else pa.string() for i in range(width)]
    if table.schema:
        types = table.schema.types
    types += [pa.string() if spec.is_text else pa.float64() for spec in result_specs]
    metadata = table.schema.metadata if table.schema else None
    schema = pa.schema(zip(names, types, strict=True), metadata)

    def get_values(result: ResultBlock, position: int) -> Any:
        if position >= width:
            return to_numpy(result.columns[position - width])
        if table.schema:
            return result.block.columns[position]
        if position in numeric_positions:
            return result.inputs[:, numeric_positions[position]]
        return list(map(str, result.block.get_cells(position)))

    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        row_group: list[Any] = []
        for result in results:
            columns = [get_values(result, position) for position in range(len(types))]
            arrays = [
                values if isinstance(values, pa.Array) else pa.array(values, t, from_pandas=True)
                for values, t in zip(columns, types, strict=True)
            ]
            row_group.append(pa.record_batch(arrays, schema=schema))
            if sum(map(len, row_group)) >= _ROW_GROUP_SIZE:
                writer.write_table(pa.Table.from_batches(row_group))
                row_group.clear()
        if row_group:
            writer.write_table(pa.Table.from_batches(row_group))
