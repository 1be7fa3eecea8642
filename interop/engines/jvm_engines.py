"""Spark, and Iceberg Java's generic reader and writer in Spark's JVM, as the interop tests drive them."""

import operator
import os
import sys
import tempfile
from urllib.parse import urlsplit

import pyarrow.parquet as pq
from cells import Answer, Cell, Query, cell
from peerlib import Lake, load_rows, serve
from py4j.java_gateway import JavaObject, JVMView
from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as fn
from pyspark.sql.types import BinaryType

COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge}

# Small and quick to start. How Iceberg reads and writes is left at its defaults.
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "1g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
}

# What changes on a standalone cluster of two workers, whose master is the script's argument.
CLUSTER_SETTINGS = {
    "spark.cores.max": "2",
    "spark.executor.extraClassPath": os.environ["PEER_CLASSPATH"],
    "spark.executor.extraJavaOptions": SETTINGS["spark.driver.extraJavaOptions"],
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "10min",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.sql.shuffle.partitions": "4",
}

sessions: dict[str, SparkSession] = {}


def catalog_settings(uri: str) -> dict[str, str]:
    if uri.startswith("http://"):
        return {"type": "rest", "uri": uri}
    if uri.startswith("thrift://"):
        return {"type": "hive", "uri": uri}
    if uri.startswith("sqlite:///"):
        file = uri.removeprefix("sqlite:///")
        # Iceberg 1.9 leaves open the query that finds the catalog's tables, and SQLite then hides later commits.
        return {"uri": f"jdbc:sqlite:{file}", "jdbc.init-catalog-tables": str(not os.path.exists(file))}
    url = urlsplit(uri)
    return {
        "uri": f"jdbc:postgresql://{url.netloc.rpartition('@')[2]}{url.path}?{url.query}",
        "jdbc.user": url.username or "",
        "jdbc.password": url.password or "",
    }


def session(lake: Lake) -> SparkSession:
    """Each lake gets a session, because every catalog must be called "default"."""
    if lake["uri"] not in sessions:
        spark = (
            SparkSession.builder.config(map=SETTINGS)
            .config("spark.driver.extraClassPath", os.environ["PEER_CLASSPATH"])
            .getOrCreate()
            .newSession()
        )
        spark.conf.set("spark.sql.catalog.default", "org.apache.iceberg.spark.SparkCatalog")
        settings = {"type": "jdbc", "warehouse": lake["warehouse"], "cache-enabled": "false"}
        for key, value in (settings | catalog_settings(lake["uri"]) | lake.get("properties", {})).items():
            spark.conf.set(f"spark.sql.catalog.default.{key}", value)
        sessions[lake["uri"]] = spark
    spark = sessions[lake["uri"]]
    spark._jvm.SparkSession.setActiveSession(spark._jsparkSession)  # whose settings Spark loads catalogs from
    return spark


def jvm(lake: Lake) -> JVMView:
    return session(lake)._jvm


def catalog(lake: Lake) -> JavaObject:
    return jvm(lake).org.apache.iceberg.spark.Spark3Util.loadIcebergCatalog(session(lake)._jsparkSession, "default")


def identifier(lake: Lake, table: str) -> JavaObject:
    return jvm(lake).org.apache.iceberg.catalog.TableIdentifier.parse(table)


def load(lake: Lake, table: str) -> JavaObject:
    return catalog(lake).loadTable(identifier(lake, table))


def close(lake: Lake) -> None:
    if lake["uri"] in sessions:
        catalog(lake).close()
        del sessions[lake["uri"]]


def create(lake: Lake, table: str, schema: str, spec: str, properties: dict[str, str]) -> None:
    iceberg = jvm(lake).org.apache.iceberg
    fields = iceberg.SchemaParser.fromJson(schema)
    partitioning = iceberg.PartitionSpecParser.fromJson(fields, spec)
    catalog(lake).createTable(identifier(lake, table), fields, partitioning, properties)


def sql_name(table: str) -> str:
    return ".".join(f"`{part}`" for part in ["default", *table.split(".")])


def append(lake: Lake, table: str, rows: str, branch: str = "main") -> None:
    target = sql_name(table if branch == "main" else f"{table}.branch_{branch}")
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        pq.write_table(load_rows(rows), file.name)
        session(lake).read.parquet(file.name).writeTo(target).append()


def evolve(lake: Lake, table: str) -> None:
    """Makes the changes that TestEvolvedTablesReadTheSameEverywhere expects."""
    for change in [
        "rename column qty to units",
        "alter column units type bigint",
        "drop column note",
        "add column note string",
        "alter column ratio type double",
        "alter column price type decimal(20,2)",
        "alter column city after id",
        "rename column home.zip to code",
        "alter column home.code type bigint",
        "drop column home.street",
        "add column home.street string",
        "replace partition field truncate(10, units) with city",
    ]:
        session(lake).sql(f"alter table {sql_name(table)} {change}")


def point(lake: Lake, table: str, how: str, name: str, snapshot: int) -> None:
    if how == "rollback":
        session(lake).sql(f"call `default`.system.rollback_to_snapshot('{table}', {snapshot})")
    else:
        session(lake).sql(f"alter table {sql_name(table)} create {how} {name} as of version {snapshot}")


def java_expire(lake: Lake, table: str) -> None:
    """Expires all that it may, and deletes files as Java's core library does. Spark's action has its own way."""
    load(lake, table).expireSnapshots().expireOlderThan(2**62).commit()


def java_conflicts(lake: Lake, table: str, since: int) -> dict[str, bool]:
    """Tells what would stop an overwrite of all rows that began at a snapshot. Nothing is committed."""

    def refused(validation: str) -> bool:
        overwrite = load(lake, table).newOverwrite().validateFromSnapshot(since)
        overwrite.overwriteByRowFilter(jvm(lake).org.apache.iceberg.expressions.Expressions.alwaysTrue())
        try:
            getattr(overwrite, validation)().apply()
        except Py4JJavaError as error:
            if error.java_exception.getClass().getSimpleName() != "ValidationException":
                raise
            return True
        return False

    return {"added": refused("validateNoConflictingData"), "removed": refused("validateNoConflictingDeletes")}


def sql(lake: Lake, query: str) -> None:
    session(lake).sql(query).collect()


def tasks() -> list[int]:
    """Returns how many tasks each executor of a cluster has completed."""
    executors = SparkSession.active().sparkContext._jsc.sc().statusStore().executorList(True)
    return [e.completedTasks() for e in map(executors.apply, range(executors.size())) if e.id() != "driver"]


def select(lake: Lake, table: str, query: Query) -> DataFrame:
    version = f"version as of '{query['at']}'" if query["at"] else ""
    rows = session(lake).sql(f"select * from {sql_name(table)} {version}")
    for predicate in query["where"] or []:
        column, text = fn.col(f"`{predicate['column']}`"), predicate["literal"]
        if predicate["op"] == "is null":
            rows = rows.where(column.isNull())
        else:
            kind = rows.schema[predicate["column"]].dataType
            literal = fn.unhex(fn.lit(text)) if kind == BinaryType() else fn.lit(text).cast(kind)
            rows = rows.where(COMPARISONS[predicate["op"]](column, literal))
    return rows.select([f"`{name}`" for name in query["columns"]])


def read(lake: Lake, table: str, query: Query) -> Answer:
    selected = select(lake, table, query)
    rows = [[cell(value) for value in row.asDict(recursive=True).values()] for row in selected.collect()]
    files = selected._jdf.queryExecution().executedPlan().collectLeaves().head().metrics().get("resultDataFiles")
    return {"rows": rows, "files": files.get().value() if files.isDefined() else 0}


def total(lake: Lake, table: str, query: Query) -> dict[str, int]:
    rows = select(lake, table, query)
    return rows.agg(fn.count("*").alias("count"), fn.sum(rows[0]).alias("sum")).collect()[0].asDict()


def java_rows(lake: Lake, rows: list[list[Cell]]) -> JavaObject:
    lists = jvm(lake).java.util.ArrayList()
    for row in rows:
        lists.add(row)
    return lists


def java_append(lake: Lake, table: str, rows: list[list[Cell]]) -> None:
    jvm(lake).GenericRows.append(load(lake, table), java_rows(lake, rows))


def java_delete_equal(lake: Lake, table: str, columns: list[str], rows: list[list[Cell]]) -> None:
    jvm(lake).GenericRows.deleteEqual(load(lake, table), columns, java_rows(lake, rows))


def java_add_columns(lake: Lake, table: str, schema: str) -> None:
    """Adds the columns of a schema, with their defaults."""
    columns = jvm(lake).org.apache.iceberg.SchemaParser.fromJson(schema)
    load(lake, table).updateSchema().unionByNameWith(columns).commit()


def java_read(lake: Lake, table: str, query: Query) -> Answer:
    generic, expressions = jvm(lake).GenericRows, jvm(lake).org.apache.iceberg.expressions.Expressions
    loaded = load(lake, table)
    where = expressions.alwaysTrue()
    for p in query["where"] or []:
        where = getattr(expressions, "and")(where, generic.predicate(loaded, p["column"], p["op"], p["literal"]))
    rows = [list(row) for row in generic.read(loaded, query["columns"], where)]
    return {"rows": rows, "files": generic.countFiles(loaded, where)}


if __name__ == "__main__":
    if len(sys.argv) > 1:
        SETTINGS |= CLUSTER_SETTINGS | {"spark.master": sys.argv[1]}
    serve(
        {
            "close": close,
            "spark.create": create,
            "spark.append": append,
            "spark.sql": sql,
            "spark.evolve": evolve,
            "spark.point": point,
            "spark.read": read,
            "spark.tasks": tasks,
            "spark.total": total,
            "java.create": create,
            "java.append": java_append,
            "java.add_columns": java_add_columns,
            "java.conflicts": java_conflicts,
            "java.delete_equal": java_delete_equal,
            "java.expire": java_expire,
            "java.read": java_read,
        }
    )
