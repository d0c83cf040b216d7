"""Caches compiled handlers by their source, because wpt compiles a handler for each request."""

import builtins
import functools

MAX_CACHED_HANDLERS = 256
MAX_SOURCE_BYTES = 64 << 10

original_compile = builtins.compile
compile_handler = functools.lru_cache(MAX_CACHED_HANDLERS)(original_compile)


def compile_source(*args, **kwargs):
    match args:
        case bytes(source), str(), "exec" if len(source) <= MAX_SOURCE_BYTES and not kwargs:
            return compile_handler(*args)
    return original_compile(*args, **kwargs)


builtins.compile = compile_source
