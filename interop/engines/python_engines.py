"""PyIceberg, DuckDB and PyArrow, as the interop tests drive them."""

import datetime as dt
from functools import cache, reduce
from importlib.resources import files

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from cells import Answer, Cell, Predicate, Query, cell
from peerlib import Lake, load_rows, open_catalog, serve
from pyiceberg import expressions as ex
from pyiceberg.catalog import Catalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import DataScan, Table
from pyiceberg.types import BinaryType, DecimalType, DoubleType, FixedType, LongType, StringType

COMPARISONS = {"=": ex.EqualTo, "<": ex.LessThan, ">=": ex.GreaterThanOrEqual}
S3_KEYS = ("access-key-id", "secret-access-key", "region", "endpoint")

catalogs: dict[str, Catalog] = {}


def is_served(lake: Lake) -> bool:
    return lake["uri"].startswith("http://")


def catalog(lake: Lake) -> Catalog:
    if lake["uri"] not in catalogs:
        catalogs[lake["uri"]] = (
            RestCatalog("default", uri=lake["uri"], **lake["properties"]) if is_served(lake) else open_catalog(lake)
        )
    return catalogs[lake["uri"]]


def close(lake: Lake) -> None:
    if opened := catalogs.pop(lake["uri"], None):
        opened.close()


def create(lake: Lake, table: str, schema: str, spec: str, properties: dict[str, str]) -> None:
    catalog(lake).create_namespace_if_not_exists(table.split(".")[0])
    catalog(lake).create_table(
        table,
        Schema.model_validate_json(schema),
        partition_spec=PartitionSpec.model_validate_json(spec),
        properties=properties or {},
    )


def append(lake: Lake, table: str, rows: str, branch: str = "main") -> None:
    catalog(lake).load_table(table).append(load_rows(rows), branch=branch)


def delete(lake: Lake, table: str, where: str) -> None:
    catalog(lake).load_table(table).delete(where)


def upsert(lake: Lake, table: str, rows: str) -> None:
    catalog(lake).load_table(table).upsert(load_rows(rows), join_cols=["id"])


def evolve(lake: Lake, table: str) -> None:
    """Makes the changes that TestEvolvedTablesReadTheSameEverywhere expects."""
    loaded = catalog(lake).load_table(table)
    with loaded.update_schema() as columns:
        columns.update_column("qty", LongType()).update_column("home.zip", LongType())
        columns.update_column("ratio", DoubleType()).update_column("price", DecimalType(20, 2))
        columns.delete_column("note").delete_column("home.street").move_after("city", "id")
    with loaded.update_schema() as columns:
        columns.rename_column("qty", "units").rename_column("home.zip", "code")
        columns.add_column("note", StringType()).add_column(("home", "street"), StringType())
    loaded.update_spec().remove_field(loaded.spec().fields[0].name).add_identity("city").commit()


def point(lake: Lake, table: str, how: str, name: str, snapshot: int) -> None:
    with catalog(lake).load_table(table).manage_snapshots() as refs:
        if how == "rollback":
            refs.rollback_to_snapshot(snapshot)
        else:
            {"branch": refs.create_branch, "tag": refs.create_tag}[how](snapshot, name)


def expire(lake: Lake, table: str) -> None:
    catalog(lake).load_table(table).maintenance.expire_snapshots().older_than(dt.datetime.now(dt.UTC)).commit()


def expression(schema: Schema, predicate: Predicate) -> ex.BooleanExpression:
    column, op, text = predicate["column"], predicate["op"], predicate["literal"]
    if op == "is null":
        return ex.IsNull(column)
    binary = isinstance(schema.find_type(column), BinaryType | FixedType)
    return COMPARISONS[op](column, bytes.fromhex(text) if binary else text)


def scan(table: Table, query: Query) -> DataScan:
    where = reduce(ex.And, (expression(table.schema(), p) for p in query["where"] or []), ex.AlwaysTrue())
    planned = table.scan(where, tuple(query["columns"]))
    return planned.use_ref(query["at"]) if query["at"] else planned


def cells(rows: pa.Table, columns: list[str]) -> list[list[Cell]]:
    return [[cell(row[name]) for name in columns] for row in rows.to_pylist(maps_as_pydicts="strict")]


def read(lake: Lake, table: str, query: Query) -> Answer:
    planned = scan(catalog(lake).load_table(table), query)
    return {"rows": cells(planned.to_arrow(), query["columns"]), "files": len(list(planned.plan_files()))}


def total(lake: Lake, table: str, query: Query) -> dict[str, int]:
    rows = scan(catalog(lake).load_table(table), query).to_arrow()
    return {"count": len(rows), "sum": pc.sum(rows[0]).as_py()}


def new_duck(*extensions: str) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    for name in ("avro", "iceberg", *extensions):
        folder = files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}"
        db.load_extension(str(folder / f"{name}.duckdb_extension"))
    db.execute("set TimeZone = 'UTC'")
    return db


duck = cache(new_duck)


def attached_duck(lake: Lake) -> duckdb.DuckDBPyConnection:
    """Returns a database whose default catalog, "lake", is a REST server."""
    db, settings = new_duck("httpfs"), lake["properties"]
    login = "secret login"
    if "token" in settings:
        db.execute("create secret login (type iceberg, token ?)", [settings["token"]])
    elif "credential" in settings:
        db.execute(
            "create secret login (type iceberg, client_id ?, client_secret ?, oauth2_server_uri ?)",
            [*settings["credential"].split(":"), settings["oauth2-server-uri"]],
        )
    else:
        login = "authorization_type 'none'"
    if "s3.endpoint" in settings:
        db.execute(
            "create secret bucket (type s3, key_id ?, secret ?, region ?, endpoint ?, url_style 'path', use_ssl false)",
            [settings[f"s3.{key}"].removeprefix("http://") for key in S3_KEYS],
        )
    db.execute(f"attach '' as lake (type iceberg, endpoint '{lake['uri']}', {login}, access_delegation_mode 'none')")
    db.execute("use lake.shop")
    return db


def duckdb_execute(lake: Lake, query: str) -> None:
    with attached_duck(lake) as db:
        db.execute(query)


def duckdb_read(lake: Lake, table: str, query: Query) -> Answer:
    if is_served(lake):
        with attached_duck(lake) as db:
            return duckdb_answer(db.sql(f"from lake.{table}"), query)
    # DuckDB has no SQL catalog, so PyIceberg tells it where the metadata is.
    location = catalog(lake).load_table(table).metadata_location
    return duckdb_answer(duck().table_function("iceberg_scan", [location]), query)


def duckdb_answer(rows: duckdb.DuckDBPyRelation, query: Query) -> Answer:
    types = dict(zip(rows.columns, rows.types, strict=True))
    for predicate in query["where"] or []:
        name, op, text = predicate["column"], predicate["op"], predicate["literal"]
        literal = duckdb.ConstantExpression(bytes.fromhex(text) if types[name] == "BLOB" else text)
        rows = rows.filter(f'"{name}" {op} {"" if op == "is null" else literal.cast(types[name])}')
    return {"rows": cells(rows.to_arrow_table(), query["columns"]), "files": None}


def duckdb_sql(path: str, sql: str, zone: str) -> list[list[Cell]]:
    """Answers a query about a bare Parquet file, which it calls source."""
    with duck().cursor() as db:
        db.execute("set TimeZone = ?", [zone])
        answer = db.read_parquet(path).query("source", sql).to_arrow_table()
    return cells(answer, answer.column_names)


def write_int96(path: str, times: list[str]) -> None:
    """Writes a bare Parquet file with timestamps as Hive and older Sparks store them."""
    rows = pa.table({"id": range(len(times)), "at": [dt.datetime.fromisoformat(text) for text in times]})
    pq.write_table(rows, path, use_deprecated_int96_timestamps=True, store_schema=False)


if __name__ == "__main__":
    serve(
        {
            "close": close,
            "pyiceberg.create": create,
            "pyiceberg.append": append,
            "pyiceberg.delete": delete,
            "pyiceberg.upsert": upsert,
            "pyiceberg.expire": expire,
            "pyiceberg.evolve": evolve,
            "pyiceberg.point": point,
            "pyiceberg.read": read,
            "pyiceberg.total": total,
            "duckdb.execute": duckdb_execute,
            "duckdb.read": duckdb_read,
            "duckdb.sql": duckdb_sql,
            "pyarrow.write_int96": write_int96,
        }
    )
