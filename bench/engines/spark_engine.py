"""Runs the benchmark's operations with Spark, on every core. Arguments and results are those of internal/job.

The JVM lives as long as this process, and its start is off the clock.
"""

import os
import tempfile
import time
from typing import TypedDict

import pyarrow.parquet as pq
from peerlib import Lake, load_rows, serve
from pyspark.sql import SparkSession

TABLE = "default.bench.orders"
CORES = os.cpu_count() or 1

SETTINGS = {
    "spark.master": f"local[{CORES}]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.shuffle.compress": "false",  # there is no network to spare
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": str(CORES),
    "spark.sql.join.preferSortMergeJoin": "false",  # a MERGE that may insert cannot broadcast, but need not sort
}

MERGE_PROPERTIES = {
    "write.merge.mode": "merge-on-read",
    "write.merge.distribution-mode": "none",
}

COMPACT_PROPERTIES = {
    "write.parquet.compression-level": "1",  # the quickest
    "read.parquet.vectorization.batch-size": "25000",
}


class Result(TypedDict):
    seconds: float


def session(lake: Lake) -> SparkSession:
    """Each call gets a session, because every lake's catalog is called "default"."""
    builder = SparkSession.builder.config(map=SETTINGS | {"spark.driver.extraClassPath": os.environ["PEER_CLASSPATH"]})
    spark = builder.getOrCreate().newSession()
    for key, value in {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "jdbc",
        ".uri": "jdbc:sqlite:" + lake["uri"].removeprefix("sqlite:///"),
        ".jdbc.init-catalog-tables": "false",
        ".warehouse": lake["warehouse"],
    }.items():
        spark.conf.set(f"spark.sql.catalog.default{key}", value)
    spark._jvm.SparkSession.setActiveSession(spark._jsparkSession)  # whose settings Spark loads catalogs from
    return spark


def time_statement(spark: SparkSession, statement: str, properties: dict[str, str]) -> Result:
    """Gives the table the properties that suit a statement, and then times it."""
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
    spark.sql(f"alter table {TABLE} set tblproperties ({pairs})")
    start = time.perf_counter()
    spark.sql(statement).collect()
    return {"seconds": time.perf_counter() - start}


def upsert(lake: Lake, input: str, **_: object) -> Result:
    spark = session(lake)
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        pq.write_table(load_rows(input), file.name)
        spark.read.parquet(file.name).createTempView("changes")
        merge = f"""merge into {TABLE} t using changes s on t.order_id = s.order_id
            when matched then update set * when not matched then insert *"""
        return time_statement(spark, merge, MERGE_PROPERTIES)


def compact(lake: Lake, **_: object) -> Result:
    return time_statement(session(lake), f"call default.system.rewrite_data_files('{TABLE}')", COMPACT_PROPERTIES)


if __name__ == "__main__":
    serve({"upsert": upsert, "compact": compact})
