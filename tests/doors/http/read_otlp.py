"""Reads OTLP's JSON from standard input with OpenTelemetry's own classes, and prints what they make of it.

That encoding is protobuf's JSON, except that ids are in hex, enums are numbers, and keys are only in camel case.
"""

import base64
import json
import re
import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}


def with_base64_ids(fields):
    for name in fields.keys() & DIGITS.keys():
        assert re.fullmatch(f"[0-9a-f]{{{DIGITS[name]}}}", fields[name]) and int(fields[name], 16), fields[name]
        fields[name] = base64.b64encode(bytes.fromhex(fields[name])).decode()
    return fields


given = json.load(sys.stdin, object_hook=with_base64_ids)
request = json_format.ParseDict(given, ExportTraceServiceRequest())  # It refuses an unknown field.
# Its own writing has the keys in camel case, integers of 64 bits as strings, and here the enums as numbers.
assert json_format.MessageToDict(request, use_integers_for_enums=True) == given
for span in request.resource_spans[0].scope_spans[0].spans:
    attributes = {each.key: next(iter(json_format.MessageToDict(each.value).values())) for each in span.attributes}
    ids = {"trace": span.trace_id.hex(), "id": span.span_id.hex(), "parent": span.parent_span_id.hex()}
    times = {"start": span.start_time_unix_nano, "end": span.end_time_unix_nano}
    print(json.dumps({"name": span.name, "status": span.status.code} | ids | times | attributes))
