"""Runs the benchmark's operations with PyIceberg. Arguments and results are those of internal/job."""

import gc
import tempfile
import time
from collections.abc import Callable
from functools import cache
from typing import TypedDict, TypeVar

import pyarrow as pa
from peerlib import Lake, load_rows, open_catalog, serve
from pyarrow import csv, parquet
from pyiceberg.expressions import EqualTo
from pyiceberg.manifest import clear_manifest_cache
from pyiceberg.table import DataScan, Table

T = TypeVar("T")


class Equal(TypedDict):
    column: str
    value: int


class Args(TypedDict):
    lake: Lake
    warm_up: int
    steps: int
    input: str
    where: Equal | None
    verify: bool


class Result(TypedDict, total=False):
    seconds: float
    rows: int
    output: str
    paths: list[str]


def time_on_table(args: Args, step: Callable[[Table], T]) -> tuple[float, T]:
    """Returns the mean time of a step, and what the last one returned."""
    clear_manifest_cache()
    with open_catalog(args["lake"]) as catalog:
        table = cache(lambda: catalog.load_table("bench.orders"))
        for _ in range(args["warm_up"]):
            step(table())
        gc.collect()
        start = time.perf_counter()
        for _ in range(args["steps"]):
            found = step(table())
        return (time.perf_counter() - start) / args["steps"], found


def append(args: Args) -> Result:
    rows = load_rows(args["input"])
    seconds, _ = time_on_table(args, lambda table: table.append(rows))
    return {"seconds": seconds}


def append_csv(args: Args) -> Result:
    def load(table: Table) -> None:
        schema = table.schema().as_arrow()
        rows = csv.read_csv(args["input"], convert_options=csv.ConvertOptions(column_types=schema))
        table.append(rows.cast(schema))

    seconds, _ = time_on_table(args, load)
    return {"seconds": seconds}


def save_parquet(args: Args) -> Result:
    """Saves the input beside itself, as PyArrow does by default."""
    parquet.write_table(load_rows(args["input"]), args["input"] + ".parquet")
    return {}


def append_parquet(args: Args) -> Result:
    seconds, _ = time_on_table(args, lambda table: table.append(parquet.read_table(args["input"])))
    return {"seconds": seconds}


def upsert_parquet(args: Args) -> Result:
    seconds, _ = time_on_table(args, lambda table: table.upsert(parquet.read_table(args["input"]), join_cols=["id"]))
    return {"seconds": seconds}


def upsert(args: Args) -> Result:
    rows = load_rows(args["input"])
    seconds, _ = time_on_table(args, lambda table: table.upsert(rows, join_cols=["order_id"]))
    return {"seconds": seconds}


def new_scan(table: Table, where: Equal | None) -> DataScan:
    return table.scan(EqualTo(where["column"], where["value"])) if where else table.scan()


def plan(args: Args) -> Result:
    seconds, tasks = time_on_table(args, lambda table: list(new_scan(table, args["where"]).plan_files()))
    return {"seconds": seconds, "paths": [task.file.file_path for task in tasks]}


def scan(args: Args) -> Result:
    seconds, rows = time_on_table(args, lambda table: new_scan(table, args["where"]).to_arrow())
    if not args["verify"]:
        return {"seconds": seconds, "rows": len(rows)}
    with tempfile.NamedTemporaryFile(delete=False) as file, pa.ipc.new_stream(file, rows.schema) as stream:
        stream.write_table(rows)
    return {"seconds": seconds, "output": file.name}


if __name__ == "__main__":
    ops = (append, append_csv, save_parquet, append_parquet, upsert_parquet, upsert, plan, scan)
    serve({op.__name__: lambda op=op, **args: op(args) for op in ops})
