"""Reads a line of a WebSocket handshake, which is unbuffered, without a recv() per byte."""

import socket
import sys


def read_line(self, size=-1):
    line, size = b"", sys.maxsize if size is None or size < 0 else size
    while len(line) < size and not line.endswith(b"\n"):
        if not (data := self._sock.recv(min(size - len(line), 4096), socket.MSG_PEEK)):
            break
        line += self._sock.recv(data.find(b"\n") + 1 or len(data))
    return line


socket.SocketIO.readline = read_line
