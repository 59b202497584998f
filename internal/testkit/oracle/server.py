"""Runs snippets for the Go package beside this file: one JSON request a line, one reply a line.

Snippets run one at a time, except those that only wait for Spark. So a reply has the id of its request.

The Go package puts spark.py and iceberg.py before this text.
"""

import concurrent.futures
import datetime
import decimal
import functools
import importlib
import json
import math
import os
import pathlib
import sys
import threading
import traceback
import uuid


def plain(value):
    """Spells a value in JSON, as the package's documentation describes."""
    if isinstance(value, dict):
        return {str(plain(k)): plain(v) for k, v in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(v) for v in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.timezone.utc).replace(tzinfo=None).isoformat() + "Z"
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, (uuid.UUID, datetime.timedelta)):
        return str(value)
    return value


def rows(table):
    """Turns a pyarrow table into a list of dicts."""
    return table.to_pylist(maps_as_pydicts="lossy")


def delta(table):
    """Opens the Go package's Table with delta-rs."""
    import deltalake

    return deltalake.DeltaTable(table["url"], version=table["version"], storage_options=table["storage"])


def duck():
    """Opens an in-memory DuckDB that works in UTC and fetches no extension."""
    import duckdb

    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return db


def duck_with(*extensions):
    """Opens a DuckDB with extensions from their Python packages. It checks its makers' signature on each as it loads it."""
    db = duck()
    for name in extensions:
        package = importlib.import_module(f"duckdb_extension_{name}")
        (file,) = pathlib.Path(package.__file__).parent.glob(f"**/{name}.duckdb_extension")
        db.load_extension(str(file))
    return db


@functools.cache
def duck_with_delta():
    """Returns a DuckDB that has delta_scan."""
    return duck_with("delta")


HELPERS = (rows, delta, duck, duck_with, duck_with_delta, spark, rest_catalog, iceberg, duck_with_iceberg, duck_iceberg, duck_iceberg_rows, spark_rows, java_table)


def answer(request):
    scope = {"args": request["args"], "result": None} | {f.__name__: f for f in HELPERS}
    try:
        exec(request["code"], scope)
        return json.dumps({"id": request["id"], "result": plain(scope["result"])})
    except ModuleNotFoundError as error:
        return json.dumps({"id": request["id"], "missing": error.name})
    except BaseException:  # A Rust panic is not an Exception.
        return json.dumps({"id": request["id"], "error": traceback.format_exc()})


def reply_to(request):
    text = answer(request)
    with replying:
        print(text, file=replies, flush=True)


replies, replying = os.fdopen(os.dup(1), "w"), threading.Lock()
others = concurrent.futures.ThreadPoolExecutor()
os.dup2(2, 1)  # What a snippet prints must not pass for a reply.
for request in map(json.loads, sys.stdin):
    if request["concurrent"]:
        others.submit(reply_to, request)
    else:
        reply_to(request)
os._exit(0)  # The readers' threads can hang an orderly exit.
