"""Patches that only reduce the CPU time of `wpt serve`. None is needed for correctness."""

from . import compile_cache, handshake, headers, threads, writes  # noqa: F401
