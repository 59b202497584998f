"""Starts Spark with Delta Lake and Iceberg, from what `make jvm-tools` installs. The argument is the repository's root."""

import datetime
import decimal
import functools
import json
import os
import pathlib
import subprocess
import sys
import threading

SPARK_SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.delta.logStore.file.impl": "LinkingLogStore",
    # Without this, a filter on 5 to 14 October 1582 misses its rows, in Spark's own tables too: java.sql.Date lacks those days.
    "spark.sql.datetime.java8API.enabled": "true",
    # Tests vacuum what was removed a moment ago.
    "spark.databricks.delta.retentionDurationCheck.enabled": "false",
    # The rest only saves time: the tables are tiny, and the JVM's life is short.
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m -XX:+UseSerialGC -Xms2g -Xmn700m"
    " -XX:MetaspaceSize=512m -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:+UseTransparentHugePages",
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.sql.subexpressionElimination.enabled": "false",
    "spark.sql.lightweightPlanChangeValidation": "false",
    "spark.sql.maxPlanStringLength": "0",
    "spark.sql.ui.explainMode": "simple",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


starting_spark = threading.Lock()


def spark():
    """Returns the process's one Spark session. Its JVM ends when this process does."""
    with starting_spark:
        return start_spark()


@functools.cache
def start_spark():
    root = pathlib.Path(sys.argv[1])
    home = root / ".tools" / "spark"
    sys.path.append(str(home))
    from pyspark.sql import SparkSession

    # Without a UTF-8 locale, Java can't open a file whose name is not ASCII.
    os.environ.update(SPARK_HOME=str(home / "pyspark"), SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", LC_ALL="C.UTF-8")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    classes = root / "bin" / "test" / "classes"
    source = root / "internal" / "testkit" / "oracle" / "LinkingLogStore.java"
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", home / "pyspark" / "jars" / "*", "-d", classes, source], check=True)
    settings = {"spark.driver.extraClassPath": str(classes), "spark.sql.warehouse.dir": str(root / "bin" / "test" / "warehouse")}
    return SparkSession.builder.config(map=SPARK_SETTINGS | settings).getOrCreate()


def spark_rows(query):
    """Returns a query's rows as the other readers would: a TIMESTAMP has its zone, and a VARIANT is the JSON value that it holds."""
    frame = spark().sql(query)
    return [from_spark(row, frame.schema) for row in frame.collect()]


def java_table(name):
    """Opens an Iceberg table with Iceberg's own library, by its name in Spark."""
    java, session = spark()._jvm.org.apache, spark()._jsparkSession
    java.spark.sql.classic.SparkSession.setActiveSession(session)  # Only its settings have the catalogs.
    return java.iceberg.spark.Spark3Util.loadIcebergTable(session, name)


def from_spark(value, kind):
    from pyspark.sql import types

    if value is None:
        return None
    if isinstance(kind, types.StructType):
        return {field.name: from_spark(member, field.dataType) for field, member in zip(kind.fields, value)}
    if isinstance(kind, types.ArrayType):
        return [from_spark(element, kind.elementType) for element in value]
    if isinstance(kind, types.MapType):
        return {from_spark(k, kind.keyType): from_spark(v, kind.valueType) for k, v in value.items()}
    if isinstance(kind, types.TimestampType):
        return value.replace(tzinfo=datetime.timezone.utc)
    if isinstance(kind, types.DecimalType):  # Iceberg's reader may give a small one further zeros.
        return value.quantize(decimal.Decimal(1).scaleb(-kind.scale), context=decimal.Context(38, traps=[decimal.Inexact]))
    if isinstance(kind, types.VariantType):
        return json.loads(value.toJson())
    return value
