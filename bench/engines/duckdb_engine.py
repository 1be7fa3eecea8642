"""Answers the benchmark's questions with DuckDB, on every core. Arguments and results are those of internal/job."""

import time
from pathlib import Path
from typing import TypedDict

import duckdb
from peerlib import Lake, serve


class Question(TypedDict):
    sql: str


class Result(TypedDict):
    seconds: float
    answer: list[str]


def aggregate(lake: Lake, question: Question, **_: object) -> Result:
    """DuckDB is handed the table's data files, so it pays for neither the catalog nor the manifests."""
    files = sorted(str(path) for path in Path(lake["warehouse"].removeprefix("file://")).rglob("*.parquet"))
    with duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}) as db:
        db.execute("select 1").to_arrow_table()
        sql = f"with flights as (from read_parquet(?, hive_partitioning = false)) {question['sql']}"
        start = time.perf_counter()
        answer = db.execute(sql, [files]).to_arrow_table()
        seconds = time.perf_counter() - start
    lines = [" ".join(f"{v:.9f}" if isinstance(v, float) else str(v) for v in r.values()) for r in answer.to_pylist()]
    return {"seconds": seconds, "answer": lines}


if __name__ == "__main__":
    serve({"aggregate": aggregate})
