"""Flink, on a cluster inside one JVM, as the interop tests drive it."""

import os
import tempfile
from functools import cached_property

from cells import Cell, cell
from peerlib import serve
from pyflink.common import Configuration, JobClient
from pyflink.table import EnvironmentSettings, TableEnvironment

SETTINGS = {
    "execution.checkpointing.interval": "1s",  # Iceberg's sink commits at each checkpoint
    "jobmanager.bind-host": "127.0.0.1",
    "parallelism.default": "1",
    "rest.bind-address": "127.0.0.1",
    "rest.bind-port": "0",
    "restart-strategy.type": "none",  # a restart would hide a fault
    "table.local-time-zone": "UTC",
    "taskmanager.bind-host": "127.0.0.1",
    "web.cancel.enable": "false",
    "web.submit.enable": "false",
}


class Flink:
    def __init__(self, scratch: str) -> None:
        self.scratch = scratch
        self.job: JobClient

    @cached_property
    def tables(self) -> TableEnvironment:
        """Starts the JVM at the first call, when its output can no longer mix with the replies."""
        settings = Configuration()
        for key, value in (SETTINGS | {"io.tmp.dirs": self.scratch, "web.tmpdir": self.scratch}).items():
            settings.set_string(key, value)
        return TableEnvironment.create(EnvironmentSettings.new_instance().with_configuration(settings).build())

    def sql(self, query: str) -> list[list[Cell]]:
        with self.tables.execute_sql(query).collect() as rows:
            return [[cell(value) for value in row] for row in rows]

    def start(self, query: str) -> None:
        self.job = self.tables.execute_sql(query).get_job_client()

    def check(self) -> None:
        """Fails if the job has ended."""
        result = self.job.get_job_execution_result()
        if result.done():
            raise RuntimeError(f"the job ended: {result.result()}")

    def stop(self) -> None:
        self.check()
        self.job.cancel().result()


if __name__ == "__main__":
    os.environ["_python_worker_execution_mode"] = "process"  # or PyFlink starts Beam, which only Python functions need
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        flink = Flink(folder)
        serve(
            {"flink.sql": flink.sql, "flink.start": flink.start, "flink.check": flink.check, "flink.stop": flink.stop}
        )
