"""Converts files to Snappy Parquet with one peer: peers.py PEER GLOB OUT [OPTION...].

Prints the time that the conversion took, start-up left out, and the rows written.
"""

import json
import os
import sys
import time

import duckdb

peer, glob, out, *options = sys.argv[1:]
kind = next(k for k in ("json", "csv", "parquet") if "." + k in os.path.basename(glob))
# Silt's own columns, which a peer that reads the source would not have written.
dropped = ["_rescued_data", "_source_file", "_ingested_at"] if "table" in options else []
db = duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})
db.execute("SET enable_progress_bar = false")


def with_duckdb():
    # Past 200 keys, or with rare ones, DuckDB would read each line as one MAP.
    settings = ", map_inference_threshold=-1, field_appearance_threshold=0" if "wide" in options else ""
    columns = f"* EXCLUDE ({', '.join(dropped)})" if dropped else "*"
    query = next((o.removeprefix("sql=") for o in options if o.startswith("sql=")), f"SELECT {columns} FROM $rows")
    query = query.replace("$rows", f"read_{kind}($glob{settings})")
    db.execute(f"COPY ({query}) TO $out (FORMAT parquet, COMPRESSION snappy, PER_THREAD_OUTPUT)", {"glob": glob, "out": out})


def with_polars():
    if kind == "json":
        frame = polars.scan_ndjson(glob, infer_schema_length=2000 if "wide" in options else 100)
    elif kind == "csv":
        frame = polars.scan_csv(glob, try_parse_dates=True)
    else:
        frame = polars.scan_parquet(glob)
    frame.drop(dropped).sink_parquet(os.path.join(out, "data.parquet"), compression="snappy", mkdir=True)


if peer == "Polars":
    import polars

wall, cpu = time.perf_counter_ns(), time.process_time_ns()
{"DuckDB": with_duckdb, "Polars": with_polars}[peer]()
wall, cpu = time.perf_counter_ns() - wall, time.process_time_ns() - cpu
(rows,) = db.execute("SELECT count(*) FROM read_parquet(?)", [os.path.join(out, "*.parquet")]).fetchone()
print(json.dumps({"wall": wall, "cpu": cpu, "rows": rows}))
