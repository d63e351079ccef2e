"""Converts between a stream's gauges, sample and summary and the arrays of a model file."""

import math
from typing import Any

import numpy as np

from ckmeans._extras import import_extra
from ckmeans._input.arrays import as_rows, is_sparse
from ckmeans._saving.members import length, numbers, require
from ckmeans._streams.state import SEEDING_ROWS_PER_CLUSTER, Gauges, from_seed_rows, joined_sample
lazy from ckmeans._types import Array

SMALLEST_WEIGHT = math.ulp(0)
SUMMARY_VECTORS = {"weights": "f", "doubts": "f", "spreads": "f", "owners": "i"}  # with their dtype kinds


def stream_arrays(state: dict[str, Any]) -> dict[str, Array]:
    if state.get("_gauges") is None:
        return {}
    arrays = {"gauges": state["_gauges"]}
    if (sample := joined_sample(state)) is not None:
        arrays |= _row_arrays("sample", sample[0]) | {"sample_notes": sample[1]}
    if (summary := state.get("_summary")) is not None:
        arrays |= {f"summary_{name}": summary[name].astype(kind + "8") for name, kind in SUMMARY_VECTORS.items()}
        arrays |= _row_arrays("summary", summary["rows"]) | {"homes": summary["homes"], "searched": summary["searched"]}
    return arrays


def _row_arrays(name: str, rows: Any) -> dict[str, Array]:
    if not is_sparse(rows):
        return {f"{name}_rows": rows}
    indices = {f"{name}_columns": rows.indices.astype(np.int64), f"{name}_starts": rows.indptr.astype(np.int64)}
    return indices | {f"{name}_values": rows.data}


def restore_stream(arrays: dict[str, Array], about: dict[str, Any], k: int, columns: int) -> dict[str, Any]:
    """Validates a stream's members, and returns its entries of the state."""
    if "seed" in about:  # a provisional stream in format version 1
        require(type(about["seed"]) is int and 0 <= about["seed"] < 2**64, "seed")
        count = length(arrays, "waiting_weights")
        rows = numbers(arrays, "waiting_rows", (count, columns), "f", -np.inf)
        return from_seed_rows(
            [rows], numbers(arrays, "waiting_weights", (count,), "f", SMALLEST_WEIGHT), about["seed"], k
        )
    if (values := arrays.get("gauges")) is None:
        return {}
    require(values.shape == (len(Gauges._fields),) and values.dtype == np.float64, "gauges")
    gauges, state = Gauges(*values.tolist()), dict[str, Any](_gauges=values)
    require(0 <= gauges.reviewed <= gauges.seen < 2**53 and 0 <= gauges.salt < 2**52 and gauges.rate >= 0, "gauges")
    require(gauges.searched_at <= gauges.seen, "gauges")
    count = 0
    if "sample_notes" in arrays:
        count = length(arrays, "sample_notes")
        notes = numbers(arrays, "sample_notes", (count, 4), "f", 0)
        require(count and notes[:, :2].all() and (notes[:, 2:] < (gauges.seen + 1, k)).all(), "sample_notes")
        state["_sample"] = _restore_rows(arrays, "sample", (count, columns)), notes, None
    if "homes" not in arrays:  # every row is kept for seeding
        require(count == gauges.seen < gauges.earliest == SEEDING_ROWS_PER_CLUSTER * k and gauges.rate, "gauges")
        return state
    count = length(arrays, "summary_weights")
    summary = {name: numbers(arrays, f"summary_{name}", (count,), kind, 0) for name, kind in SUMMARY_VECTORS.items()}
    require((summary["owners"] < k).all(), "summary_owners")
    summary["rows"] = _restore_rows(arrays, "summary", (count, columns))
    summary["homes"] = numbers(arrays, "homes", (k, columns), "f", -np.inf)
    return state | {"_summary": summary | {"searched": numbers(arrays, "searched", (k,), "f", 0)}}


def _restore_rows(arrays: dict[str, Array], name: str, shape: tuple[int, int]) -> Array:
    if f"{name}_values" not in arrays:
        return numbers(arrays, f"{name}_rows", shape, "f", -np.inf)
    size = (length(arrays, f"{name}_values"),)
    values, indices = (
        numbers(arrays, f"{name}_values", size, "f", -np.inf),
        numbers(arrays, f"{name}_columns", size, "i", 0),
    )
    starts = numbers(arrays, f"{name}_starts", (shape[0] + 1,), "i", 0)
    return as_rows(import_extra("sparse", "scipy.sparse").csr_array((values, indices, starts), shape))[0]
