"""Writes source files as Parquet, so that each value has its type beyond doubt."""

import datetime as dt
import glob
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

INF, NAN, TOP = float("inf"), float("nan"), "\U0010ffff"
MOMENTS = [
    dt.datetime(2026, 3, 9, 8, 7, 6, 543210),
    dt.datetime(2026, 3, 9, 8, 7, 6, 543211),
    dt.datetime(1969, 12, 31, 23, 59, 59, 999999),
    dt.datetime(1582, 10, 10),
    # PySpark can't return the very first and last days.
    dt.datetime(1, 1, 3),
    dt.datetime(9999, 12, 29, 23, 59, 59, 999999),
]


def integers(bits):
    return [7, 9, -1, -20, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1]


def decimals(precision, scale):
    # 128 and -129 are the first that take two bytes.
    return pa.decimal128(precision, scale), [Decimal(f"{n}e-{scale}") for n in (0, 128, -1, -129, 1 - 10**precision, 10**precision - 1)]


# Each column's type, and three pairs of values. The last pair has the extremes.
SCALARS = {
    "flag": (pa.bool_(), [True, True, False, False, True, False]),
    "tiny": (pa.int8(), integers(8)),
    "small": (pa.int16(), integers(16)),
    "int": (pa.int32(), integers(32)),
    "big": (pa.int64(), integers(64)),
    "single": (pa.float32(), [0.1, 3.4028234e38, -0.0, -1e-45, -INF, INF]),
    "double": (pa.float64(), [0.0, 5e-324, -0.1, -1e21, -1.7976931348623157e308, 1.7976931348623157e308]),
    "odd": (pa.float64(), [1.5, NAN, NAN, NAN, -INF, 2.5]),
    "cents": decimals(9, 2),
    "money": decimals(18, 4),
    "wide": decimals(20, 0),
    "huge": decimals(38, 10),
    "day": (pa.date32(), [moment.date() for moment in MOMENTS]),
    "instant": (pa.timestamp("us", "UTC"), MOMENTS),
    "clock": (pa.timestamp("us"), MOMENTS),
    "text": (pa.string(), ["żółw/=%", "ż" * 80 + "é", "\uffff", "\U0001f600" * 70, "", TOP * 70]),
    "bytes": (pa.binary(), [b"m", b"mmmmm", b"\x00", b"\x80\x01\x02", b"", b"\xff\x00"]),
}
NESTED = {
    "object": (
        pa.struct([("x", pa.float64()), ("at", pa.timestamp("us", "UTC")), ("tags", pa.list_(pa.string()))]),
        [{"x": 1.5, "at": MOMENTS[0], "tags": ["a"]}, {"x": 2.5}, {"at": MOMENTS[2]}, None, {}, {"x": -2.0, "tags": []}],
    ),
    # PyIceberg reads a null list of structs as an empty one, so this one is never null.
    "list": (pa.list_(pa.struct([("n", pa.int8()), ("wide", pa.decimal128(20, 0))])), [[{"n": 1, "wide": -5}], [], [None, {}], [], [], []]),
    "grid": (pa.list_(pa.list_(pa.binary())), [[[b"a", None], []], [None], [], None, [[b""]], []]),
    "map": (pa.map_(pa.string(), pa.map_(pa.int32(), pa.list_(pa.float64()))), [[("k", [(1, [NAN])])], [], [("", None)], None, [("e", [])], []]),
}
NEVER = {"never": (pa.int64(), [None] * 6)}


def write(folder, columns, picks):
    """Writes a file that has a row for each pick: an index into every column's values, or None for nulls."""
    number = len(glob.glob(folder + "/*.parquet"))
    blanks = {"list": []}
    arrays = {name: pa.array([blanks.get(name) if i is None else values[i] for i in picks], kind) for name, (kind, values) in columns.items()}
    ids = pa.array(range(number * 10000, number * 10000 + len(picks)))
    pq.write_table(pa.table({"id": ids} | arrays), f"{folder}/{number}.parquet")


def write_types(folder):
    for picks in [0, 1], [2, 3, None], [4, 5], [None]:
        write(folder, SCALARS | NESTED | NEVER, picks)


def write_decimals(folder):
    """Writes decimals of the most digits that fit in each of 9 to 16 bytes, and of the fewest that need 9.

    One file repeats its values, and so suits a dictionary. In the other no two are alike.
    """
    count, columns = 3000, {}
    for precision in 19, 21, 23, 26, 28, 31, 33, 35, 38:
        step = 10**precision // count - 1
        kind, values = decimals(precision, 3)
        columns[f"d{precision}"] = kind, values + [Decimal(f"{(-1) ** i * i * step}e-3") for i in range(count)]
    write(folder, columns, [0, 1, 2, 3, 4, 5, None] * 20)
    write(folder, columns, range(6, 6 + count))


def write_copies(folder, copies):
    """Writes the same rows in two files. copies has the name of each column, and that of the scalar whose values it has."""
    for _ in range(2):
        write(folder, {name: SCALARS[scalar] for name, scalar in copies.items()}, [*range(6), None])


def write_widening(folder, wide):
    """Writes one row in narrow types or, in wide ones, that row and one that needs them."""
    day = dt.datetime(2026, 3, 4)
    integer = [pa.int32(), pa.int64()][wide]
    columns = {
        "n": (integer, [-7, 5 * 10**9]),
        "ratio": ([pa.float32(), pa.float64()][wide], [0.5, 0.1]),
        "price": (pa.decimal128([5, 25][wide], 2), [Decimal("-1.25"), Decimal("12345678901234567890123.45")]),
        "inner": (pa.struct([("n", integer)]), [{"n": 1}, {"n": 5 * 10**9}]),
        "list": (pa.list_(integer), [[1], [5 * 10**9]]),
        # Delta could widen these too.
        "count": ([pa.int32(), pa.float64()][wide], [None if wide else 1, 1.5]),
        "rate": (pa.decimal128(5 + wide, 2 + wide), [Decimal("1.25"), Decimal("1.255")]),
        "day": ([pa.date32(), pa.timestamp("us")][wide], [day if wide else day.date(), day.replace(hour=5, minute=6, second=7)]),
    }
    write(folder, columns, range(1 + wide))
