"""From the inputs, targets and weights that users pass to a validated `Dataset`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nbtrain.kernels import UNWEIGHTED

from .chunks import RawChunk, is_streamed
from .dataset import Dataset, InMemoryDataset, StreamedDataset
from .ingestion import (
    Reader,
    Table,
    check_row_counts,
    describe_cell,
    find_first_index,
    get_names,
    is_finite,
    read_table,
)
from .samples import Samples
from .stream import ChunkStream
from .types import Array, Names

ValidationData = tuple[ArrayLike, ArrayLike] | tuple[ArrayLike, ArrayLike, ArrayLike]


def read_dataset(
    x: Table, y: Table, weights: ArrayLike | None, names: tuple[str, str, str]
) -> Dataset:
    """`names` are those of the three arguments. A target that is NaN gets the weight 0."""
    x_name, y_name, weights_name = names
    check_row_counts(x_name, x, y_name, y)
    tables = [x, y] if weights is None else [x, y, _read_weights(weights_name, weights, y)]
    read = partial(_read_chunk, [table.read for table in tables])
    cells = [table.cells for table in tables]
    dataset: Dataset
    if any(map(is_streamed, cells)):
        dataset = StreamedDataset.from_stream(
            ChunkStream.from_tables(cells, x.width + y.width).append_step(read), x.width
        )
    else:
        dataset = InMemoryDataset.from_samples(read(RawChunk(0, cells)))
    if not any(dataset.target_counts.tolist()):
        unweighted = f"{weights_name} is zero for all of {y_name} that is not NaN"
        cause = f"all of {y_name} is NaN" if weights is None else unweighted
        raise ValueError(f"there is no target to use: {cause}")
    return dataset


def read_validation_data(
    validation: Any, x: Table, read_targets: Callable[[str, Any], Table], weights: ArrayLike | None
) -> Dataset:
    """Validate (X, y) or (X, y, weights). Training `weights` for each output apply here too."""
    if not isinstance(validation, tuple | list):
        raise TypeError(f"validation must be a pair (X, y), not {type(validation).__name__}")
    if len(validation) not in (2, 3):
        raise ValueError(
            f"validation must be (X, y) or (X, y, weights), but has {len(validation)} items"
        )
    if len(validation) == 3:
        weights = validation[2]
    elif weights is not None and (np.ndim(weights) != 2 or np.shape(weights)[0] != 1):
        weights = None
    names = "validation X", "validation y", "validation weights"
    validation_x = read_table(names[0], validation[0], x.width, x.names)
    return read_dataset(validation_x, read_targets(names[1], validation[1]), weights, names)


def _read_chunk(readers: list[Reader], raw_chunk: RawChunk) -> Samples:
    x, y, *weights = (
        read(t, raw_chunk.first_row) for read, t in zip(readers, raw_chunk.tables, strict=True)
    )
    if not weights and (is_finite(y) or not np.isnan(y).any()):
        return Samples(x, y, UNWEIGHTED)
    omega = np.where(np.isnan(y), 0.0, weights[0] if weights else 1.0)
    return Samples(x, np.where(omega > 0, y, np.nan), omega)


def _read_weights(name: str, weights: ArrayLike, y: Table) -> Table:
    """Return a table with a row for each row of `y`, over whose columns it broadcasts."""
    rows, outputs = y.row_count, y.width
    by_name = y.names is not None and set(get_names(weights) or ()) == set(y.names)
    table = read_table(name, weights, names=y.names if by_name else None)
    if table.cells.shape not in ((rows, 1), (rows, outputs), (1, outputs)) or not np.ndim(weights):
        expected = f"({rows},)" + (
            f", ({rows}, {outputs}) or (1, {outputs})" if outputs > 1 else ""
        )
        raise ValueError(f"{name} must have shape {expected}, but has {np.shape(weights)}")
    table = table._replace(read=partial(_read_non_negative, name, table.names, table.read))
    if table.row_count == rows:
        return table
    return table._replace(cells=np.broadcast_to(table.values, (rows, outputs)))


def _read_non_negative(
    name: str, names: Names | None, read: Reader, cells: Any, first_row: int
) -> Array:
    weights = read(cells, first_row)
    if (weights < 0).any():
        index = find_first_index(weights < 0)
        raise ValueError(
            f"{describe_cell(name, index, names, first_row)} is negative ({weights[index]})"
        )
    return weights
