"""Makes filters at the bounds of a source's Parquet files, and works out from those files which rows pass them."""

import datetime as dt
import decimal
import glob
import math
import operator

import pyarrow as pa
import pyarrow.parquet as pq

COMPARISONS = {
    "=": (operator.eq, "EqualTo"),
    "<=": (operator.le, "LessThanOrEqual"),
    ">=": (operator.ge, "GreaterThanOrEqual"),
}


def source_tables(folder):
    return [pq.read_table(path) for path in sorted(glob.glob(folder + "/*.parquet"))]


def scalar_columns(table):
    """Returns each scalar column, and each struct's scalar fields, by path."""
    flat = table.flatten()
    return {name: flat[name] for name in flat.column_names if not pa.types.is_nested(flat[name].type)}


def literals(value, kind):
    """Spells a value for Spark, for DuckDB, and in Python for PyIceberg."""
    if isinstance(value, str):
        raw = value.encode()
        return f"CAST(X'{raw.hex()}' AS STRING)", f"decode(from_hex('{raw.hex()}'))", repr(value)
    if isinstance(value, bytes):
        return f"X'{value.hex()}'", f"from_hex('{value.hex()}')", repr(value)
    if isinstance(value, float):
        sql = f"CAST('{value!r}' AS {'FLOAT' if kind == pa.float32() else 'DOUBLE'})"
        return sql, sql, f"float('{value!r}')"
    if isinstance(value, decimal.Decimal):
        sql = f"CAST('{value:f}' AS DECIMAL({kind.precision},{kind.scale}))"
        return sql, sql, repr(value)
    if isinstance(value, dt.date):
        text = value.isoformat()
        spark, duck = ("DATE", "DATE") if kind == pa.date32() else ("TIMESTAMP", "TIMESTAMPTZ") if kind.tz else ("TIMESTAMP_NTZ", "TIMESTAMP")
        return f"{spark} '{text}'", f"{duck} '{text}'", repr(text)
    return str(value), str(value), repr(value)


def question(path, condition, python, passing):
    def column(quote):
        return ".".join(quote + step + quote for step in path.split("."))

    return {"Column": path, "Spark": column("`") + condition[0], "DuckDB": column('"') + condition[1], "PyIceberg": python, "IDs": sorted(passing)}


def is_nan(value):
    return isinstance(value, float) and math.isnan(value)


def questions(folder):
    tables = source_tables(folder)
    ids = [id for table in tables for id in table["id"].to_pylist()]
    files = [scalar_columns(table) for table in tables]
    asked = {}
    for path, first in files[0].items():
        chunks = [file[path].to_pylist() for file in files]
        cells = list(zip(ids, (value for chunk in chunks for value in chunk)))
        made = [
            question(path, [" IS NULL"] * 2, f"IsNull({path!r})", (id for id, v in cells if v is None)),
            question(path, [" IS NOT NULL"] * 2, f"NotNull({path!r})", (id for id, v in cells if v is not None)),
        ]
        nans = [id for id, v in cells if is_nan(v)]
        if nans:
            made.append(question(path, [" = " + text for text in literals(math.nan, first.type)], f"IsNaN({path!r})", nans))
        for chunk in chunks:
            values = [v for v in chunk if v is not None and not is_nan(v)]
            for sign, bound in [("<=", min(values)), (">=", max(values)), ("=", values[0])] if values else []:
                # Engines disagree on whether NaN is above every number.
                if sign != ">=" or not nans:
                    (holds, name), texts = COMPARISONS[sign], literals(bound, first.type)
                    passing = (id for id, v in cells if v is not None and holds(v, bound))
                    made.append(question(path, [f" {sign} {text}" for text in texts], f"{name}({path!r}, {texts[2]})", passing))
        asked |= {q["Spark"]: q for q in made}
    return list(asked.values())
