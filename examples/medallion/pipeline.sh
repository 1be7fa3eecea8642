#!/bin/sh
# From dropped files to daily totals. Run it as often as you like, and again after a crash.
set -eu
drop=${1:?usage: pipeline.sh FOLDER}
order='id long, ordered_at timestamptz, updated_at timestamptz, status string, amount decimal(9,2)'

# Bronze keeps every row as it arrived. Each file is loaded once.
lakectl create bronze.orders --if-not-exists --schema "$order, file string"
lakectl ingest bronze.orders "$drop" --file-column file

# Silver keeps the latest version of each order, and its readers see only what passed the checks.
lakectl create silver.orders --if-not-exists --schema "$order" --key id
lakectl check silver.orders --add 'amount >= 0' --add 'not null (ordered_at, status, amount)'

# Write to a branch, audit it, publish it. Starting from main drops what a failed run left.
lakectl branch create silver.orders audit --replace
lakectl upsert silver.orders --branch audit --from-changes bronze.orders --latest-by updated_at
lakectl publish silver.orders audit

# Gold is made anew in one commit. Unlike CSV, Parquet that a crash cuts short does not load.
lakectl scan silver.orders --where "status != 'cancelled'" --group-by 'day(ordered_at) as day' \
  --agg 'count(*) as orders, sum(amount) as revenue' -o parquet |
  lakectl overwrite gold.daily - --format parquet --all --allow-empty --create
