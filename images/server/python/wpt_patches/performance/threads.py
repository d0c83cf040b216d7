"""Reuses threads, because starting one per connection and per HTTP/2 stream is costly.

ThreadPoolExecutor can miscount idle threads and queue a connection behind a long-running one.
"""

import contextlib
import functools
import queue
import socketserver
import threading

MAX_IDLE_WORKERS = 8
# Longer than the interval of the health probes. An idle worker also keeps a thread of the stash.
WORKER_IDLE_SECONDS = 10

idle_worker_queues = []
original_start = threading.Thread.start


def run_worker(task_queue):
    while True:
        try:
            task = task_queue.get(timeout=WORKER_IDLE_SECONDS)
        except queue.Empty:
            # remove() fails if submit_task() has just selected this worker.
            with contextlib.suppress(ValueError):
                return idle_worker_queues.remove(task_queue)
            continue
        task()
        del task
        if len(idle_worker_queues) >= MAX_IDLE_WORKERS:
            return
        idle_worker_queues.append(task_queue)


def submit_task(task, start_worker):
    try:
        task_queue = idle_worker_queues.pop()
    except IndexError:
        task_queue = queue.SimpleQueue()
        start_worker(threading.Thread(target=run_worker, args=(task_queue,), daemon=True))
    task_queue.put(task)


def process_request(server, request, client_address):
    task = functools.partial(server.process_request_thread, request, client_address)
    submit_task(task, threading.Thread.start)


def start_thread(thread):
    """Runs wpt's thread for an HTTP/2 stream on a worker. wpt only starts and joins that thread."""
    if getattr(thread._target, "__name__", None) != "_stream_thread":
        return original_start(thread)
    finished = threading.Event()
    thread.join = finished.wait

    def run_stream():
        try:
            thread.run()
        finally:
            finished.set()

    # The patches that wrap this function have already run for `thread`.
    submit_task(run_stream, original_start)


socketserver.ThreadingMixIn.process_request = process_request
threading.Thread.start = start_thread
