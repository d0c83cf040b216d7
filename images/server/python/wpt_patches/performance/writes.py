"""Sends a response in few segments, because each one wakes the proxy.

With MSG_MORE, the kernel holds a partial segment until the next write or the close, or for 200 ms.
"""

import io
import socket
import socketserver
import sys

STATIC_CONTENT_TYPES = (bytes, str, io.BufferedReader)
original_sendall = socket.socket.sendall


def is_partial_header_write(frame):
    """Returns whether `frame` is a write of write_status_headers() other than its last.

    Headers that a handler writes directly are not buffered, because it may pause between writes.
    If wpt renames these functions, buffering stops and responses stay correct.
    """
    while frame.f_code.co_name in ("write", "write_status", "write_header"):
        frame = frame.f_back
    if frame.f_code.co_name == "write_default_headers":
        frame = frame.f_back.f_back
    return frame.f_code.co_name == "write_status_headers"


def is_close_delimited_file(frame, header_bytes):
    """Returns whether wpt will send a file after `header_bytes`, and then close the connection.

    `frame` is the last write of write_status_headers().
    """
    for _ in ("write", "end_headers", "write_status_headers", "write"):
        frame = frame.f_back
    return (
        frame.f_code.co_name == "finish_handling"
        and type(getattr(frame.f_locals.get("response"), "content", None)) is io.BufferedReader
        and b"\ncontent-length:" not in header_bytes.lower()
    )


class CoalescingWriter(socketserver._SocketWriter):
    """wpt writes HTTP/1 headers in about 20 parts, and a file in parts of 32 KiB."""

    header_buffer = b""
    send_flags = 0

    def write(self, data):
        frame, byte_count = sys._getframe(1), len(data)
        if is_partial_header_write(frame):
            self.header_buffer += data
            return byte_count
        if self.header_buffer:
            data, self.header_buffer = self.header_buffer + data, b""
            self.send_flags = socket.MSG_MORE if is_close_delimited_file(frame, data) else 0
        original_sendall(self._sock, data, self.send_flags)
        return byte_count


def is_partial_stream_write(frame):
    """Returns whether `frame` sends a part of an HTTP/2 response whose next part needs no wait."""
    if frame.f_code.co_qualname != "H2ResponseWriter.write" or frame.f_back.f_locals.get(
        "last", True
    ):
        return False
    while frame.f_code.co_name.startswith("write"):
        frame = frame.f_back
    match frame.f_code.co_name, frame.f_locals.get("response"):
        case "finish_handling", object(content=content, request=object(method=method)):
            return method != "HEAD" and (type(content) in STATIC_CONTENT_TYPES or content == [])
    return False


def send_all(self, data, flags=0):
    if is_partial_stream_write(sys._getframe(1)):
        flags |= socket.MSG_MORE
    original_sendall(self, data, flags)


socketserver._SocketWriter = CoalescingWriter
socket.socket.sendall = send_all
