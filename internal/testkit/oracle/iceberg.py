"""Opens the Go package's Iceberg with PyIceberg and with DuckDB. It uses what server.py defines."""

import contextlib
import functools
import json


def rest_catalog(url, properties=None):
    """Returns PyIceberg's client of a REST catalog."""
    from pyiceberg.catalog.rest import RestCatalog

    return RestCatalog("rest", uri=url, **pyiceberg_properties(properties))


def pyiceberg_properties(given):
    # Without a region, PyIceberg asks AWS where a bucket is.
    return {"s3.region": "us-east-1"} | (given or {})


def iceberg(table):
    """Opens a table with PyIceberg. One that has no catalog can only be read."""
    from pyiceberg.table import StaticTable

    if table["catalog"]:
        opened = rest_catalog(table["catalog"], table["storage"]).load_table(table["name"])
        require_endpoint(opened.location(), opened.io.properties)
        return opened
    require_endpoint(table["path"], table["storage"] or {})
    return StaticTable.from_metadata(table["path"], pyiceberg_properties(table["storage"]))


def require_endpoint(location, properties):
    if location.startswith("s3") and "s3.endpoint" not in properties:
        raise ValueError(f"{location} would be looked for in AWS: set s3.endpoint in the table's Storage")


@functools.cache
def duck_with_iceberg():
    """Returns a DuckDB that has iceberg_scan, and can attach a REST catalog."""
    db = duck_with("avro", "httpfs", "iceberg")
    db.execute("SET enable_external_file_cache = false")  # version-hint.text changes in place.
    return db


@contextlib.contextmanager
def duck_iceberg(table):
    """Gives a DuckDB connection, and the table as a FROM clause names it there."""
    storage = table["storage"] or {}
    require_endpoint(table["path"], storage)
    with duck_with_iceberg().cursor() as db:
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        # With no endpoint given, requests for S3 go to the catalog, which refuses them, and so not to AWS.
        endpoint = storage.get("s3.endpoint", table["catalog"]).removeprefix("http://")
        db.execute(
            "CREATE OR REPLACE SECRET storage (TYPE s3, ENDPOINT ?, KEY_ID ?, SECRET ?, REGION 'us-east-1', URL_STYLE 'path', USE_SSL false)",
            [endpoint, storage.get("s3.access-key-id", ""), storage.get("s3.secret-access-key", "")],
        )
        if not table["catalog"]:
            yield db, f"iceberg_scan({sql_string(table['path'])})"
            return
        db.execute(f"ATTACH '' AS rest (TYPE iceberg, ENDPOINT {sql_string(table['catalog'])}, AUTHORIZATION_TYPE 'none', ACCESS_DELEGATION_MODE 'none')")
        try:
            namespace, name = table["name"].rsplit(".", 1)
            yield db, f'rest."{namespace}"."{name}"'
        finally:
            db.execute("DETACH rest")


def sql_string(text):
    return "'" + text.replace("'", "''") + "'"


def duck_iceberg_rows(table, query):
    """Returns the rows of a query in DuckDB, where the table is named t."""
    with duck_iceberg(table) as (db, source):
        db.execute(f"CREATE TEMPORARY VIEW t AS FROM {source}")
        answer = db.sql(query)
        # Arrow can't take a VARIANT, so it goes as JSON.
        variants = [name for name, kind in zip(answer.columns, answer.types) if str(kind) == "VARIANT"]
        if variants:
            casts = ", ".join(f'"{name}"::JSON AS "{name}"' for name in variants)
            answer = answer.project(f"* REPLACE ({casts})")
        return [row | {name: json.loads(row[name] or "null") for name in variants} for row in rows(answer.to_arrow_table())]
