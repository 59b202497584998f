"""The part of Unity Catalog's API that external Delta tables need, for unity.go.

Its rules and error codes follow the open-source server's. The SDK's models read each request and write each result.
"""

import http.server
import json
import re
import sys
import threading
import time
import urllib.parse
import urllib.request
import uuid

from unitycatalog.client import models as uc
from unitycatalog.delta.internal.serde import delta_data_type_module  # noqa: F401. It teaches the models that a type may be a string.
from unitycatalog.delta.models.delta_assert_table_uuid import DeltaAssertTableUUID
from unitycatalog.delta.models.delta_data_type import DeltaDataType
from unitycatalog.delta.models.delta_error_response import DeltaErrorResponse
from unitycatalog.delta.models.delta_load_table_response import DeltaLoadTableResponse
from unitycatalog.delta.models.delta_set_partition_columns_update import DeltaSetPartitionColumnsUpdate
from unitycatalog.delta.models.delta_set_schema_update import DeltaSetSchemaUpdate
from unitycatalog.delta.models.delta_update_table_request import DeltaUpdateTableRequest

port, WRITER, READER, *mint = sys.argv[1:]
schemas = {"unity.default": uc.SchemaInfo(name="default", catalog_name="unity", full_name="unity.default", schema_id=str(uuid.uuid4()))}
tables, lock = {}, threading.Lock()


class Refused(Exception):
    """Its arguments are the status, the error code and the message."""


def parse(model, body):
    """Reads a request more strictly than the model does, which passes over the fields that it doesn't know."""
    parsed = model.from_dict(body)

    def compare(sent, kept, path):
        if isinstance(sent, dict):
            for key, value in sent.items():
                if key not in kept:
                    raise ValueError(f"{path}.{key} is not in the model")
                if key != "metadata":  # A field's metadata may have any keys, and its model keeps none.
                    compare(value, kept[key], f"{path}.{key}")
        elif isinstance(sent, list):
            for one, other in zip(sent, kept, strict=True):
                compare(one, other, path)
        elif sent != kept and sent != str(kept):
            raise ValueError(f"{path} was read as {kept!r}")

    compare(body, parsed.to_dict(), model.__name__)
    return parsed


def find(where, name, kind):
    if name not in where:
        raise Refused(404, f"{kind.upper()}_NOT_FOUND", f"{kind} not found: {name}")
    return where[name]


def need_writer(token):
    if token != WRITER:
        raise Refused(403, "PERMISSION_DENIED", "Access denied.")


def overlaps(url):
    others = [t.storage_location + "/" for t in tables.values() if t.storage_location]
    return any(other.startswith(url + "/") or (url + "/").startswith(other) for other in others)


def get_schema(token, body, name):
    return find(schemas, name, "Schema")


def list_schemas(token, body):
    return uc.ListSchemasResponse(schemas=list(schemas.values()))


def get_table(token, body, name):
    find(schemas, name.rpartition(".")[0], "Schema")
    return find(tables, name, "Table")


def list_tables(token, body):
    return uc.ListTablesResponse(tables=list(tables.values()))


def create_table(token, body):
    need_writer(token)
    new = parse(uc.CreateTable, body)
    name = f"{find(schemas, f'{new.catalog_name}.{new.schema_name}', 'Schema').full_name}.{new.name}"
    if name in tables:
        raise Refused(400, "TABLE_ALREADY_EXISTS", f"Table already exists: {name}")
    if new.storage_location and (" " in new.storage_location or overlaps(new.storage_location)):
        raise ValueError("the location is no URI, or overlaps another table's")
    for column in new.columns:
        field = json.loads(column.type_json)
        if field.keys() != {"name", "type", "nullable", "metadata"} or (field["name"], field["nullable"]) != (column.name, column.nullable):
            raise ValueError(f"Invalid type_json for column {column.name}")
    now = int(time.time() * 1000)
    tables[name] = uc.TableInfo.from_dict(new.to_dict() | {"table_id": str(uuid.uuid4()), "created_at": now, "updated_at": now, "properties": {}})
    return tables[name]


def lend(url, write):
    if url.startswith("file:"):
        return uc.TemporaryCredentials()
    if not mint or not url.startswith("s3:"):
        raise Refused(400, "FAILED_PRECONDITION", "S3 bucket configuration not found.")
    with urllib.request.urlopen(mint[0] + "?" + urllib.parse.urlencode({"url": url, "write": write})) as reply:
        return parse(uc.TemporaryCredentials, json.load(reply))


def path_credentials(token, body):
    need_writer(token)
    asked = parse(uc.GenerateTemporaryPathCredential, body)
    if asked.operation == uc.PathOperation.PATH_CREATE_TABLE and overlaps(asked.url):
        raise Refused(403, "PERMISSION_DENIED", "Access denied.")
    return lend(asked.url, asked.operation != uc.PathOperation.PATH_READ)


def table_credentials(token, body):
    asked = parse(uc.GenerateTemporaryTableCredential, body)
    if write := asked.operation == uc.TableOperation.READ_WRITE:
        need_writer(token)
    return lend(find({t.table_id: t for t in tables.values()}, asked.table_id, "Table").storage_location, write)


def spark_json(t):
    """Spells a type or field of the Delta API as a Delta schema does: elementType for element-type, and so on."""
    if isinstance(t, list):
        return [spark_json(field) for field in t]
    if isinstance(t, dict):
        return {re.sub("-(.)", lambda m: m[1].upper(), key): value if key == "metadata" else spark_json(value) for key, value in t.items()}
    return t


def type_text(t):
    match t:
        case {"fields": fields}:
            return "struct<" + ",".join(f["name"] + ":" + type_text(f["type"]) for f in fields) + ">"
        case {"element-type": element}:
            return f"array<{type_text(element)}>"
        case {"key-type": key, "value-type": value}:
            return f"map<{type_text(key)},{type_text(value)}>"
    return {"long": "bigint", "integer": "int", "short": "smallint", "byte": "tinyint"}.get(t, t)


def type_name(t):
    return (t["type"] if isinstance(t, dict) else t).split("(")[0].upper().replace("INTEGER", "INT")


def read_update(body):
    """The SDK only sends these, and its from_dict loses the fields of a subclass."""
    return DeltaUpdateTableRequest(
        requirements=[DeltaAssertTableUUID.model_validate(r) for r in body["requirements"]],
        updates=[
            DeltaSetSchemaUpdate(action=u["action"], columns=parse(DeltaDataType, u["columns"]))
            if u["action"] == "set-columns" else DeltaSetPartitionColumnsUpdate.model_validate(u)
            for u in body["updates"]
        ],
    )


def update_table(token, body, *name):
    need_writer(token)
    table, request = find(tables, ".".join(name), "Table"), read_update(body)
    if [str(r.uuid) for r in request.requirements if r.type == "assert-table-uuid"] != [table.table_id]:
        raise Refused(409, "ABORTED", "assert-table-uuid failed")
    updates = {u["action"]: u for u in body["updates"]}
    keys = [c.name for c in sorted((c for c in table.columns if c.partition_index is not None), key=lambda c: c.partition_index)]
    if "set-partition-columns" in updates:
        keys = updates["set-partition-columns"]["partition-columns"]
    columns = updates["set-columns"]["columns"]
    if not set(keys) <= {f["name"] for f in columns["fields"]}:
        raise ValueError("a partition column is missing")
    table.columns = [
        uc.ColumnInfo(
            name=f["name"], position=i, nullable=f["nullable"], comment=f["metadata"].get("comment"),
            type_json=json.dumps(spark_json(f)), type_text=type_text(f["type"]), type_name=type_name(f["type"]),
            partition_index=keys.index(f["name"]) if f["name"] in keys else None,
        )
        for i, f in enumerate(columns["fields"])
    ]
    return DeltaLoadTableResponse(metadata={
        "etag": str(uuid.uuid4()), "table-type": table.table_type.value, "table-uuid": table.table_id, "location": table.storage_location,
        "created-time": table.created_at, "updated-time": table.updated_at, "columns": DeltaDataType.from_dict(columns), "properties": {},
    })


ROUTES = {
    "GET /schemas": list_schemas,
    "GET /schemas/([^/]+)": get_schema,
    "GET /tables": list_tables,
    "GET /tables/([^/]+)": get_table,
    "POST /tables": create_table,
    "POST /temporary-path-credentials": path_credentials,
    "POST /temporary-table-credentials": table_credentials,
    "POST /delta/v1/catalogs/([^/]+)/schemas/([^/]+)/tables/([^/]+)": update_table,
}
DELTA_ERRORS = {
    400: "InvalidParameterValueException", 401: "NotAuthorizedException", 403: "PermissionDeniedException",
    404: "NoSuchTableException", 409: "UpdateRequirementConflictException",
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body, path = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.path.partition("?")[0]
        for route, action in ROUTES.items():
            if found := re.fullmatch(route.replace(" ", " /api/2.1/unity-catalog"), f"{self.command} {path}"):
                status, reply = self.call(action, body, map(urllib.parse.unquote, found.groups()))
                return self.send(status, "application/json", json.dumps(reply, default=str))
        self.send(404, "text/plain", "Status: 404\nDescription: Not Found\n")

    do_POST = do_GET

    def call(self, action, body, names):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            if token not in (WRITER, READER):
                raise Refused(401, "UNAUTHENTICATED", "Invalid access token.")
            with lock:
                return 200, action(token, json.loads(body or "null"), *names).to_dict()
        except (Refused, KeyError, ValueError) as error:
            status, code, message = error.args if isinstance(error, Refused) else (400, "INVALID_ARGUMENT", str(error))
        if action is update_table:
            return status, DeltaErrorResponse.from_dict({"error": {"type": DELTA_ERRORS[status], "code": status, "message": message}}).to_dict()
        return status, {"error_code": code, "message": message}

    def send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(text.encode()))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        """A line for each request would pile up in the Go process."""


http.server.ThreadingHTTPServer.request_queue_size = 128
http.server.ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
