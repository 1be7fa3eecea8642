"""Loads each day's export once, and then looks after the table."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import dag


@dag(
    schedule="0 3 * * *",
    start_date=datetime(2026, 7, 20, tzinfo=UTC),
    default_args={"retries": 3, "retry_delay": timedelta(minutes=5)},
)
def nightly_orders() -> None:
    load = BashOperator(
        task_id="load",
        cwd="{{ var.value.lake_folder }}",
        bash_command="lakectl append sales.orders exports/$DAY.csv"
        " --create --load-id $DAY --skip-if-empty -o json",
        env={"DAY": "{{ macros.ds_add(ds, -1) }}"},
        append_env=True,
    )
    maintain = BashOperator(
        task_id="maintain",
        cwd="{{ var.value.lake_folder }}",
        bash_command="lakectl maintain sales --time-limit 2h -o json",
        trigger_rule="none_failed",
    )
    load >> maintain


nightly_orders()
