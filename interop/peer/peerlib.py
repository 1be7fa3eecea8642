"""What every Python peer needs: the line protocol, Arrow files, and PyIceberg's view of a lake."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from typing import NotRequired, TypedDict

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog


class Lake(TypedDict):
    uri: str
    warehouse: str
    properties: NotRequired[dict[str, str]]


def serve(ops: Mapping[str, Callable[..., object]]) -> None:
    """Answers the calls on standard input until it ends."""
    # Libraries and JVMs print; keep the real standard output for replies alone.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        call = json.loads(line)
        try:
            reply = json.dumps({"result": ops[call["op"]](**call["args"])})
        except Exception:  # noqa: BLE001 - the caller gets it
            reply = json.dumps({"error": traceback.format_exc(limit=-1)[:1500]})
        print(reply, file=replies, flush=True)


def load_rows(path: str) -> pa.Table:
    """Reads an Arrow IPC stream into memory."""
    aligned = pa.ipc.IpcReadOptions(ensure_alignment=pa.ipc.Alignment.At64Byte)  # pyiceberg-core panics otherwise
    with pa.OSFile(path) as file:
        return pa.ipc.open_stream(file, options=aligned).read_all()


def open_catalog(lake: Lake) -> SqlCatalog:
    scheme, rest = lake["uri"].split(":", 1)
    driver = "sqlite" if scheme == "sqlite" else "postgresql+psycopg2"
    return SqlCatalog("default", uri=f"{driver}:{rest}", warehouse=lake["warehouse"])
