"""Gets native code for `x * x + 1` from a daemon, with nothing of Tierup's but its .proto files.

Usage: get_blob.py PROTO_FOLDER unix:SOCKET
Needs protoc, and Python's grpcio and protobuf.
"""

import importlib
import subprocess
import sys
import tempfile
from typing import Any

import grpc

# Codes from the op reference, and this VM's leaf types.
INT, ADD, MUL, UNBOX, RETURN, GET = 0, 10, 12, 49, 65, 67
NIL, INTEGER = 0, 1


def generate_modules(folder: str) -> tuple[Any, Any]:
    with tempfile.TemporaryDirectory() as out:
        subprocess.run(
            ["protoc", "-I", folder, "--python_out", out, "tierup.proto", "blob.proto"], check=True)
        sys.path.insert(0, out)
        return importlib.import_module("tierup_pb2"), importlib.import_module("blob_pb2")


def describe_vm(wire: Any) -> Any:
    def helper(name: str, integers: int, **fields: str) -> Any:
        return wire.Helper(name=name, parameters=[wire.REP_INT] * integers, **fields)

    return wire.VmDescription(
        protocol=1, name="get_blob", triple="x86_64-unknown-linux-gnu",
        types=[{"name": "nil", "tag": NIL}, {"name": "int", "tag": INTEGER, "payload": "REP_INT"}],
        missing_type=NIL,
        tagged_slot={"size": 16, "payload_offset": 0, "tag_offset": 8},
        helpers=[
            helper("save_position", 3), helper("push_frame", 5, result="REP_INT"),
            helper("restore_frame", 2),
            helper("link", 2, result="REP_INT", role="ROLE_NEEDS_FRAMES"),
            helper("skipped_allocation", 1)],
        frames={"save_position": 0, "push_frame": 1, "restore_frame": 2, "link": 3},
        tracing={"skipped_allocation": 4})


def describe_function(wire: Any) -> Any:
    # An operand is the index of an earlier op.
    body = [
        GET, 0,
        UNBOX, wire.REP_INT, 0,
        MUL, 1, 1,
        INT, 1,
        ADD, 2, 3,
        RETURN, 4]
    return wire.Function(
        id=1, name="square_plus_one", locals=1, points=[{"offset": 0, "live": b"\x01"}],
        translations=[{
            "offset": 0, "count": 1, "body": body,
            "preconditions": [{"slot": 0, "type": 1 << INTEGER}]}])


def main(folder: str, address: str) -> None:
    wire, blobs = generate_modules(folder)
    messages = [
        wire.ClientMessage(description=describe_vm(wire)),
        wire.ClientMessage(function=describe_function(wire)),
        wire.ClientMessage(request={"id": 1, "function": 1, "offset": 0})]
    with grpc.insecure_channel(address) as channel:
        session = channel.stream_stream(
            "/tierup.wire.Compiler/Session", wire.ClientMessage.SerializeToString,
            wire.Reply.FromString)
        try:
            reply = next(session(iter(messages)))
        except grpc.RpcError as error:
            sys.exit(error.details())
    if reply.failure:
        sys.exit(reply.failure)
    blob = blobs.Blob.FromString(reply.blob)
    print(f"entry: {blob.entry}\nexits: {len(blob.exits)}\ncode: {blob.code.hex()}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
