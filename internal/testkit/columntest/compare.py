"""Compares Arrow tables with rows in Silt's JSON spelling."""

import base64
import datetime
import decimal
import json
import struct
import uuid

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq


def parse(text):
    return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=tuple)


def single(number):
    return struct.pack("f", number)


def same(got, want, kind):
    """Numbers in want are still text, and its objects are tuples of pairs."""
    if got is None or want is None:
        return got is want
    if pa.types.is_struct(kind):
        return list(got) == [name for name, _ in want] and all(same(got[n], v, kind.field(n).type) for n, v in want)
    if pa.types.is_map(kind):
        key = parse if pa.types.is_nested(kind.key_type) else str
        return len(got) == len(want) and all(
            same(a[0], key(b[0]), kind.key_type) and same(a[1], b[1], kind.item_type) for a, b in zip(got, want)
        )
    if isinstance(got, list):
        return len(got) == len(want) and all(same(a, b, kind.value_type) for a, b in zip(got, want))
    if isinstance(got, bool):
        return got is want
    if isinstance(got, float):
        return repr(got) == repr(float(want)) or kind != pa.float64() and single(got) == single(float(want))
    if isinstance(got, (int, decimal.Decimal, uuid.UUID)):
        return got == type(got)(want)
    if isinstance(got, bytes):
        return got == base64.b64decode(want)
    if isinstance(got, datetime.datetime):
        # Arrow gives INT96 no zone.
        return got.replace(tzinfo=None) == datetime.datetime.fromisoformat(want).replace(tzinfo=None)
    if isinstance(got, (datetime.date, datetime.time)):
        return got == type(got).fromisoformat(want)
    return got == want


path = args["path"]
wanted = [parse(row) for row in args["rows"]]
for expression in args["tables"]:
    table = eval(expression)
    assert table.num_rows == len(wanted), f"{expression} has {table.num_rows} rows, not {len(wanted)}"
    assert not wanted or table.column_names == [name for name, _ in wanted[0]], f"{expression} has {table.column_names}"
    for index, field in enumerate(table.schema):
        for row, got in enumerate(table.column(index).to_pylist()):
            want = wanted[row][index][1]
            assert same(got, want, field.type), f"{expression}, row {row} of {field}: {got!r}, not {want!r}"
