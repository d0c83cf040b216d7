"""Applies wpt_patches. Python imports this module at startup in every `wpt serve` process."""

import importlib
import traceback

# Where two modules patch one function, the later one wraps the earlier one.
PATCH_MODULES = [
    "performance",
    "handler_lifetime",
    "request_bodies",
    "required",
    "test_index",
    "thread_stacks",
]

for module_name in PATCH_MODULES:
    try:
        importlib.import_module(f"wpt_patches.{module_name}")
    except Exception:
        # The supervisor logs a traceback as an error. The other patches still apply.
        traceback.print_exc()
