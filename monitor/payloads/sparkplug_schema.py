"""Sparkplug B's protobuf messages, as far as they carry readings. Other fields are skipped unread."""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
# Texts are declared as bytes, so that one that is not UTF-8 cannot spoil its message.
# So are a metric's properties, which repeat and are then read only once.
_MESSAGES = {
    "Payload": {1: "uint64 timestamp", 2: "repeated Metric metrics", 3: "uint64 seq"},
    "Metric": {
        1: "bytes name",
        2: "uint64 alias",
        3: "uint64 timestamp",
        4: "uint32 datatype",
        5: "bool is_historical",
        7: "bool is_null",
        9: "bytes properties",
        10: "oneof uint32 int_value",
        11: "oneof uint64 long_value",
        12: "oneof float float_value",
        13: "oneof double double_value",
        14: "oneof bool boolean_value",
        15: "oneof bytes string_value",
        18: "oneof Template template_value",
    },
    "Template": {2: "repeated Metric metrics", 5: "bool is_definition"},
    "PropertySet": {1: "repeated bytes keys", 2: "repeated PropertyValue values"},
    "PropertyValue": {3: "oneof uint32 int_value", 4: "oneof uint64 long_value"},
}
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by datatype
_BOOLEAN = 11


def _message_classes(*names: str) -> list[Any]:
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            *marks, kind, field_name = declaration.split()
            label = _Field.LABEL_REPEATED if "repeated" in marks else _Field.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = _Field.TYPE_MESSAGE, kind
            else:
                field.type = getattr(_Field, f"TYPE_{kind.upper()}")
            if "oneof" in marks:
                field.oneof_index = 0
        if any(field.HasField("oneof_index") for field in message.field):
            message.oneof_decl.add(name="value")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


Payload, PropertySet = _message_classes("Payload", "PropertySet")


def members(metric: Any) -> Iterable[Any]:
    return () if metric.template_value.is_definition else metric.template_value.metrics


def flattened(metrics: Iterable[Any], folder: bytes = b"") -> Iterator[tuple[bytes, Any]]:
    """Each metric with its name, and a template's members as `template/member`."""
    for metric in metrics:
        yield folder + metric.name, metric
        yield from flattened(members(metric), folder + metric.name + b"/")


def plain_value(metric: Any, field: str, datatype_at_birth: int) -> float | str:
    value = getattr(metric, field)
    if type(value) is not int:
        return value.decode(errors="replace") if type(value) is bytes else value
    # Encoders differ in how far they extend the sign. Without a datatype the field's own width holds.
    bits = _SIGNED_BITS.get(metric.datatype or datatype_at_birth or (3 if field == "int_value" else 4))
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1) if bits else value


def quality_code(properties: bytes) -> int | None:
    parsed = PropertySet.FromString(properties)
    for key, value in zip(parsed.keys, parsed.values, strict=False):
        if key == b"Quality" and (field := value.WhichOneof("value")):
            return getattr(value, field)
    return None


def rebirth_request(milliseconds: int) -> bytes:
    metric = {"name": b"Node Control/Rebirth", "datatype": _BOOLEAN, "boolean_value": True}
    return Payload(timestamp=milliseconds, metrics=[metric]).SerializeToString()
