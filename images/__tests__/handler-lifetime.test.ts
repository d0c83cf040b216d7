import { startPatchedServer } from "./support/python";
import { buildHandler } from "./support/server";
import { waitUntil } from "./support/wait";

const PATCHES = ["wpt_patches.performance", "wpt_patches.handler_lifetime"];

/** Returns a handler that runs `lines`, and that running.py lists until its thread exits. */
const buildListedHandler = (...lines) =>
  buildHandler(
    "import threading",
    "def register(): request.server.state[request.path[1:]] = threading.current_thread()",
    ...lines,
  );
const LIST_HANDLER = {
  "running.py": buildHandler(
    "return sorted(path for path, thread in list(request.server.state.items()) if thread.is_alive())",
  ),
};

/** Like wpt's HTTP/2 server, runs `line` in a second thread, with a handler and a stream ID. */
const buildStreamHandler = (line, ...laterLines) =>
  buildListedHandler(
    "def _stream_thread(handler, stream_id, frames):",
    "  register()",
    `  ${line}`,
    "from types import SimpleNamespace as Stub",
    "stream = Stub(closed=False)",
    "handler = Stub(conn=Stub(obj=Stub(streams={1: stream}, highest_inbound_stream_id=1)))",
    "threading.Thread(target=_stream_thread, args=(handler, 1, None)).start()",
    ...laterLines,
  );

const ENDLESS_HANDLERS = {
  "condition.py": buildListedHandler("register()", "threading.Event().wait()"),
  "long-sleep.py": buildListedHandler("register()", "time.sleep(3600)"),
  "pipe.py": buildStreamHandler(
    "reader, writer = map(os.fdopen, os.pipe(), ['rb', 'wb']); reader.read(1)",
    "return 0",
  ),
  "poll.py": buildListedHandler("register()", "while True: time.sleep(0.1)"),
  "stream.py": buildStreamHandler("while True: time.sleep(0.1)", "return 0"),
  "write.py": buildListedHandler(
    "register()",
    "while True:",
    "  try: request.wfile.write(b'x'); time.sleep(0.1)",
    "  except OSError: time.sleep(0.1)",
  ),
};

/** Starts a request to each of `paths`, and waits until their handlers run. */
async function startHandlers(server, paths) {
  const connections = await Promise.all(paths.map((path) => server.startRequest(path)));
  await waitUntil(async () =>
    expect(await server.fetchJson("running.py")).toEqual(expect.arrayContaining(paths)),
  );
  return connections;
}

test("only the handlers of disconnected clients and reset streams are cancelled", async () => {
  const files = {
    ...LIST_HANDLER,
    ...ENDLESS_HANDLERS,
    "reset.py": buildStreamHandler("time.sleep(3600)", "stream.closed = True", "return 0"),
    "shared-thread.py": buildListedHandler(
      "from concurrent.futures import ThreadPoolExecutor",
      "request.server.executor = ThreadPoolExecutor(1)",
      "request.server.executor.submit(lambda: (register(), time.sleep(3600)))",
      "return 0",
    ),
  };
  const [server, controlServer] = await Promise.all([
    startPatchedServer(PATCHES, files),
    startPatchedServer([], files),
  ]);
  const abandonedPaths = [...Object.keys(ENDLESS_HANDLERS), "shared-thread.py"];
  const openPaths = [
    "poll.py?connected",
    "reset.py",
    "stream.py?connected",
    "write.py?half-closed",
  ];
  for (const target of [controlServer, server]) {
    (await startHandlers(target, openPaths)).at(-1).socket.end();
    for (const { socket } of await startHandlers(target, abandonedPaths)) socket.destroy();
  }

  const expectedPaths = [
    "poll.py?connected",
    "shared-thread.py",
    "stream.py?connected",
    "write.py?half-closed",
  ];
  await waitUntil(async () => expect(await server.fetchJson("running.py")).toEqual(expectedPaths), {
    intervalMs: 500,
  });
  expect(server.getStderr()).not.toContain("SystemExit");
  expect(await controlServer.fetchJson("running.py")).toEqual(
    [...abandonedPaths, ...openPaths].sort(),
  );
});

test("a handler finishes a few seconds of work after its client has disconnected", async () => {
  const server = await startPatchedServer(PATCHES, {
    ...LIST_HANDLER,
    "beacon.py": buildListedHandler("register()", "time.sleep(3)", "request.server.result = 1"),
    "result.py": buildHandler("return request.server.result"),
  });
  (await server.startRequest("beacon.py")).socket.end();
  await waitUntil(async () => expect(await server.fetchJson("result.py")).toBe(1), {
    intervalMs: 500,
  });
});

test("a busy loop is cancelled by its CPU time, before the grace period ends", async () => {
  const files = {
    ...LIST_HANDLER,
    "busy.py": buildListedHandler(
      "from wpt_patches import handler_lifetime",
      "handler_lifetime.GRACE_SECONDS, handler_lifetime.GRACE_CPU_SECONDS = 3600, int(request.query)",
      "register()",
      "while True: pass",
    ),
  };
  const [server, controlServer] = await Promise.all(
    [1, 2].map(() => startPatchedServer(PATCHES, files)),
  );
  (await startHandlers(controlServer, ["busy.py?3600"]))[0].socket.destroy();
  (await startHandlers(server, ["busy.py?1"]))[0].socket.destroy();
  await waitUntil(async () => expect(await server.fetchJson("running.py")).toEqual([]));
  expect(await controlServer.fetchJson("running.py")).toEqual(["busy.py?3600"]);
});

test("a patch that fails is reported, and the other patches apply", async () => {
  // required.py fails without the supervisor's environment.
  const server = await startPatchedServer(["sitecustomize"], {
    "patch.py": buildHandler("import threading", "return threading.Thread.start.__module__"),
  });
  expect(await server.fetchJson("patch.py")).toBe("wpt_patches.thread_stacks");
  await waitUntil(() => expect(server.getStderr()).toMatch(/^Traceback[^]+PRIVATE_ADDRESSES/m));
});
