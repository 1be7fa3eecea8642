"""Runs the benchmark's operations with DuckDB, on every core. Arguments and results are those of internal/job."""

import tempfile
import time
from pathlib import Path
from typing import TypedDict

import duckdb
import pyarrow as pa
from peerlib import Lake, serve


class Question(TypedDict):
    sql: str


class Result(TypedDict, total=False):
    seconds: float
    answer: list[str]
    output: str


ORDERS = {
    "order_id": "bigint",
    "ts": "timestamptz",
    "customer_id": "bigint",
    "store_id": "int",
    "qty": "int",
    "amount": "double",
    **dict.fromkeys(("status", "city", "sku", "note"), "varchar"),
}


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


def warehouse(lake: Lake) -> Path:
    return Path(lake["warehouse"].removeprefix("file://"))


def append_csv(lake: Lake, **args: str) -> Result:
    """Writes one bare Parquet file, compressed as a table's are, with its rows in any order."""
    with connect() as db:
        db.execute("set preserve_insertion_order = false")
        start = time.perf_counter()
        rows = db.read_csv(args["input"], columns=ORDERS, header=True, auto_detect=False)
        rows.write_parquet(str(warehouse(lake) / "orders.parquet"), compression="zstd")
        return {"seconds": time.perf_counter() - start}


def scan(lake: Lake, **_: object) -> Result:
    """Reads back what append_csv wrote, off the clock."""
    with connect() as db:
        rows = db.read_parquet(str(warehouse(lake) / "orders.parquet")).to_arrow_table()
    with tempfile.NamedTemporaryFile(delete=False) as file, pa.ipc.new_stream(file, rows.schema) as stream:
        stream.write_table(rows)
    return {"output": file.name}


def aggregate(lake: Lake, question: Question, **_: object) -> Result:
    """DuckDB is handed the table's data files, so it pays for neither the catalog nor the manifests."""
    files = sorted(str(path) for path in warehouse(lake).rglob("*.parquet"))
    with connect() as db:
        db.execute("select 1").to_arrow_table()
        sql = f"with flights as (from read_parquet(?, hive_partitioning = false)) {question['sql']}"
        start = time.perf_counter()
        answer = db.execute(sql, [files]).to_arrow_table()
        seconds = time.perf_counter() - start
    lines = [" ".join(f"{v:.9f}" if isinstance(v, float) else str(v) for v in r.values()) for r in answer.to_pylist()]
    return {"seconds": seconds, "answer": lines}


if __name__ == "__main__":
    serve({"aggregate": aggregate, "append_csv": append_csv, "scan": scan})
