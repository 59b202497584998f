"""Holds each reader's rows, with and without filters, to those of the Parquet files that the table was loaded from."""

import concurrent.futures
import functools
import glob
import operator

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, ">": operator.gt}


class PyArrow:
    """delta-rs's to_pyarrow_table."""

    threads = 1

    def __init__(self, path):
        self.table = deltalake.DeltaTable(path)
        self.dataset = self.table.to_pyarrow_dataset()

    def everything(self):
        return self.table.to_pyarrow_table()

    def condition(self, column, test, value):
        field = pc.field(*column)
        if value is not None:
            return COMPARISONS[test](field, value)
        return field.is_null() if test == "IS NULL" else field.is_valid()

    def all_of(self, conditions):
        return functools.reduce(operator.and_, conditions)

    def filtered(self, condition):
        return self.dataset.to_table(["id"], condition)["id"].to_pylist()

    def unskipped(self, conditions):
        everything = self.everything()
        return [everything.filter(condition)["id"].to_pylist() for condition in conditions]


class SQL:
    """An engine that knows the table as t. Engines differ on NaN and -0.0, so each is compared with itself."""

    quote = '"'
    whole = "t"
    threads = 1

    def everything(self):
        return self.query("SELECT * FROM t")

    def condition(self, column, test, value):
        name = ".".join(self.quote + part + self.quote for part in column)
        return f"{name} {test} {'' if value is None else self.literal(value)}"

    def literal(self, value):
        kind = value.type
        if kind in (pa.string(), pa.binary()):
            return self.literals[str(kind)].format(value.as_buffer().hex().decode())
        if pa.types.is_timestamp(kind):
            return self.literals["timestamp" if kind.tz else "timestamp_ntz"].format(value.as_py().isoformat())
        if pa.types.is_decimal(kind):
            return f"CAST('{value.as_py():f}' AS DECIMAL({kind.precision},{kind.scale}))"
        names = {"int8": "TINYINT", "int16": "SMALLINT", "int32": "INT", "int64": "BIGINT", "bool": "BOOLEAN", "date32[day]": "DATE"}
        return f"CAST('{value.as_py()}' AS {names.get(str(kind), kind)})"

    def all_of(self, conditions):
        return " AND ".join(conditions)

    def filtered(self, condition):
        return self.query(f"SELECT id FROM t WHERE {condition}")["id"].to_pylist()

    def unskipped(self, conditions):
        # A condition among the results, unlike one after WHERE, skips no file.
        results = ", ".join(f"{condition} AS c{i}" for i, condition in enumerate(conditions))
        table = self.query(f"SELECT id, {results} FROM {self.whole}")
        return [table["id"].filter(passed).to_pylist() for passed in table.columns[1:]]


class DataFusion(SQL):
    """delta-rs's query engine."""

    literals = {
        "string": "CAST(X'{}' AS VARCHAR)",
        "binary": "X'{}'",
        "timestamp": """arrow_cast('{}', 'Timestamp(Microsecond, Some("UTC"))')""",
        "timestamp_ntz": "arrow_cast('{}', 'Timestamp(Microsecond, None)')",
    }

    def __init__(self, path):
        self.engine = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))

    def query(self, text):
        return pa.table(self.engine.execute(text).read_all())


class DuckDB(SQL):
    literals = {"string": "decode(unhex('{}'))", "binary": "unhex('{}')", "timestamp": "TIMESTAMPTZ '{}'", "timestamp_ntz": "TIMESTAMP '{}'"}
    # DuckDB also works results out from statistics, so the unskipped ones come from a copy.
    whole = "copied"

    def __init__(self, path):
        self.db = duck_with_delta()
        self.db.execute(f"CREATE OR REPLACE VIEW t AS FROM delta_scan('{path}'); CREATE OR REPLACE TABLE copied AS FROM t")

    def query(self, text):
        return self.db.execute(text).to_arrow_table()


class Spark(SQL):
    # Nearly all of a query's time is planning, which takes one core.
    threads = 2
    quote = "`"
    literals = {"string": "CAST(X'{}' AS STRING)", "binary": "X'{}'", "timestamp": "TIMESTAMP '{}'", "timestamp_ntz": "TIMESTAMP_NTZ '{}'"}

    def __init__(self, path):
        spark().sql(f"CREATE OR REPLACE TEMPORARY VIEW t AS SELECT * FROM delta.`{path}`")

    def query(self, text):
        return spark().sql(text).toArrow()


def spell(value):
    """Makes values comparable across readers, NaN and years that Python's dates can't hold among them."""
    kind = value.type
    if not value.is_valid:
        return None
    if pa.types.is_struct(kind):
        return {name: spell(member) for name, member in value.items()}
    if pa.types.is_nested(kind):
        return [spell(item) for item in value.values]
    if pa.types.is_timestamp(kind):
        return value.value, kind.unit, bool(kind.tz)
    if pa.types.is_date(kind):
        return value.value, "days"
    return repr(value.as_py())


def wrong_rows(got, want):
    ids, wanted = got["id"].to_pylist(), want["id"].to_pylist()
    if sorted(ids) != sorted(wanted):
        yield f"the ids are {sorted(ids)}, not {sorted(wanted)}"
        return
    for name in want.column_names:
        found = dict(zip(ids, map(spell, got[name])))
        for row, value in zip(wanted, map(spell, want[name])):
            if found[row] != value:
                yield f"{name} of row {row} is {found[row]}, not {value}"
                break


def columns_in(path, column):
    """Gives a column, and those inside it if it is a struct, each with its path."""
    yield path, column
    if pa.types.is_struct(column.type):
        for field in column.type:
            yield from columns_in((*path, field.name), pc.struct_field(column, field.name))


def has_literal(value):
    try:
        return not pa.types.is_nested(value.type) and value.as_py() is not None
    except (OverflowError, ValueError):
        return False


def tests_of(path, column):
    """Gives the tests for null, = with each of the column's first values, and the other comparisons with the very first."""
    yield from ((path, test, None) for test in ("IS NULL", "IS NOT NULL"))
    if not pa.types.is_nested(column.type):
        values = [value for value in pc.unique(column)[:16] if has_literal(value)]
        yield from ((path, test, value) for value in values[:1] for test in ("<>", "<", ">"))
        yield from ((path, "=", value) for value in values)


def portraits(columns, rows):
    """Describes each of the first different rows by all its values.

    A file is skipped if any one test rules it out, so one such filter tries the statistics of every column.
    """
    found = {}
    for row in range(min(rows, 100)):
        values = [(path, column[row]) for path, column in columns if path != ("id",)]
        found[repr([spell(value) for _, value in values])] = [
            (path, "=", value) if has_literal(value) else (path, "IS NOT NULL" if value.is_valid else "IS NULL", None) for path, value in values
        ]
    return list(found.values())[:12]


def must_match(tests):
    """Tells whether a filter is made of the source's own values. NaN need not equal itself."""
    equal = [value.as_py() for _, test, value in tests if test == "="]
    return equal and all(value == value for value in equal)


def source_rows(folder, retyped):
    types = {name: eval(kind, vars(pa)) for name, kind in retyped.items()}
    tables = []
    for table in map(pq.read_table, glob.glob(folder + "/*.parquet")):
        tables.append(table.cast(pa.schema((f.name, types.get(f.name, f.type)) for f in table.schema)))
    return pa.concat_tables(tables, promote_options="default").sort_by("id")


def differences(reader, source, table, retyped, unfiltered, every, offset):
    """Lists what a reader gets wrong. Of the single tests it tries one in every, from offset on. No filter has the column unfiltered."""
    reader, want = globals()[reader](table), source_rows(source, retyped)
    yield from wrong_rows(reader.everything(), want)
    columns = [found for name in want.column_names if name != unfiltered for found in columns_in((name,), want[name])]
    filters = [[test] for column in columns for test in tests_of(*column)][offset % every :: every] + portraits(columns, want.num_rows)
    conditions = [reader.all_of(reader.condition(*test) for test in tests) for tests in filters]
    with concurrent.futures.ThreadPoolExecutor(reader.threads) as pool:
        unskipped, filtered = pool.submit(reader.unskipped, conditions), pool.map(reader.filtered, conditions)
    for tests, condition, ids, got in zip(filters, conditions, unskipped.result(), filtered, strict=True):
        if sorted(got) != sorted(ids):
            yield f"the ids {sorted(set(got) ^ set(ids))[:8]} are wrong among {len(got)} rows, not {len(ids)}, for {condition}"
        elif not ids and must_match(tests):
            yield f"the source has a row, and the table none, for {condition}"


result = list(differences(**args))
