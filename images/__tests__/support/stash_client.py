"""Contends for the lock of a running serve_stash.py, and prints the results as JSON.

Usage: stash_client.py SOCKET_PATH
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from tools import localpaths  # noqa: F401 (The import adds wptserve to sys.path.)
from wptserve.stash import StashManager

manager = StashManager(sys.argv[1], b"stash")
manager.connect()
lock = manager.Lock()

# Each thread has its own connection to the stash, as a handler's thread does.
stalled, waiter, observer = (ThreadPoolExecutor(1) for _ in range(3))
results = {"first": stalled.submit(lock.acquire).result()}
results["duringLease"] = waiter.submit(lock.acquire, False).result()
results["afterLease"] = waiter.submit(lock.acquire, True, 10).result()
stalled.submit(lock.release).result()
results["afterExpiredRelease"] = observer.submit(lock.acquire, False).result()
waiter.submit(lock.release).result()
results["afterRelease"] = observer.submit(lock.acquire, False).result()
observer.shutdown()
results["afterDisconnect"] = waiter.submit(lock.acquire, True, 3).result()
print(json.dumps(results))
