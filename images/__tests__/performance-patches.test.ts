import { startPatchedServer } from "./support/python";
import { openConnection } from "./support/requests";
import { buildHandler, fetchJson, launchServer } from "./support/server";
import { waitUntil } from "./support/wait";

const MODULES = ["wpt_patches.performance"];

test("writes within write_status_headers are buffered, and a handler's direct writes are not", async () => {
  const server = await startPatchedServer(MODULES, {
    "headers.py": buildHandler(
      "def write_header(data): request.wfile.write(data)",
      "def end_headers(): request.wfile.write(b'.')",
      "def write_status_headers(): write_header(b'buffered'); wait_for_client(); end_headers()",
      "def wait_for_client(): request.connection.sendall(b'|'); request.rfile.read(1)",
      "write_header(b'direct'); wait_for_client(); write_status_headers()",
    ),
  });
  const connection = await server.startRequest("headers.py");
  for (const expected of ["direct|", "direct||"]) {
    await waitUntil(() => expect(connection.getReceivedData()).toBe(expected));
    connection.socket.write("!");
  }
  expect(await connection.waitForEnd()).toBe("closed");
  expect(connection.getReceivedData()).toBe("direct||buffered.");
});

test("only a file that ends with the connection is sent with MSG_MORE", async () => {
  // The functions have the names and the call order of wptserve's.
  const server = await startPatchedServer(MODULES, {
    "file.py": buildHandler(
      "import types, urllib.parse",
      "header, content = eval(urllib.parse.unquote(request.query))",
      "def write(data): write_status_headers() if data is None else request.wfile.write(data)",
      "def end_headers(): write(b'.')",
      "def write_status_headers(): write(b'\\n' + header); end_headers()",
      "def finish_handling(response): write(None)",
      "finish_handling(types.SimpleNamespace(content=content))",
      "write(b'%d' % (request.wfile.send_flags == socket.MSG_MORE))",
    ),
  });
  for (const [query, expected] of [
    ["b'Vary: *', open(__file__, 'rb')", "\nVary: *.1"],
    ["b'Content-Length: 1', open(__file__, 'rb')", "\nContent-Length: 1.0"],
    ["b'Vary: *', iter([])", "\nVary: *.0"],
  ]) {
    const connection = await server.startRequest(`file.py?${encodeURIComponent(query)}`);
    expect(await connection.waitForEnd()).toBe("closed");
    expect(connection.getReceivedData()).toBe(expected);
  }
});

test("request headers are parsed as by Python's email package, also if malformed", async () => {
  // The result depends on the version of Python, so this test uses the image.
  await launchServer({
    "parse.py": buildHandler(
      "import http.client, importlib.util, io, random",
      "spec = importlib.util.find_spec('http.client'); original = importlib.util.module_from_spec(spec)",
      "spec.loader.exec_module(original)",
      "def parse(module, data):",
      "  message = module.parse_headers(io.BytesIO(data))",
      "  return message.items(), [message.getallmatchingheaders(name) for name in message]",
      "rng = random.Random(1)",
      "tokens = [b'A', b'b-c', b'From ', b':', b' ', b'\\t', b'\\r', b'\\n', b'\\0', b'\\x0c', b'\\x85', b'']",
      "def build_line(): return b'%s%s:%s%s%s\\r\\n' % tuple(rng.choices(tokens, [9, 9] + [1] * 10, k=5))",
      "blocks = [b''.join(build_line() for _ in range(rng.randrange(4))) + rng.choice([b'\\r\\n'] * 8 + [b'\\n', b'']) for _ in range(3000)]",
      "from wpt_patches.performance.headers import HEADER_BLOCK_PATTERN",
      "fast_count = sum(bool(HEADER_BLOCK_PATTERN.fullmatch(data.decode('latin-1'))) for data in blocks)",
      "return dict(fastCount=fast_count, mismatches=[repr(data) for data in blocks if parse(http.client, data) != parse(original, data)])",
    ),
  });
  const { fastCount, mismatches } = await fetchJson("parse.py");
  expect(mismatches).toEqual([]);
  expect(fastCount).toBeGreaterThan(500);
  expect(fastCount).toBeLessThan(2500);
});

test("an HTTP/2 frame is sent with MSG_MORE only if wpt sends the next one without a wait", async () => {
  // The functions have the names and the call order of wptserve's.
  const server = await startPatchedServer(MODULES, {
    "frames.py": buildHandler(
      "from types import SimpleNamespace",
      "from wpt_patches.performance.writes import is_partial_stream_write",
      "import sys",
      "def write(): return is_partial_stream_write(sys._getframe())",
      "write.__code__ = write.__code__.replace(co_qualname='H2ResponseWriter.write')",
      "def write_data_frame(last): return write()",
      "def end_stream(): return write()",
      "def run_handler(last): return write_data_frame(last)",
      "def finish_handling(response, send, *args): return send(*args)",
      "def check(content, *call, method='GET'):",
      "  return finish_handling(SimpleNamespace(content=content, request=SimpleNamespace(method=method)), *call)",
      "return dict(",
      "  staticBodies=[check(body, write_data_frame, False) for body in (b'a', 'a', [], open(__file__, 'rb'))],",
      "  lazyBodies=[check(body, write_data_frame, False) for body in (iter([]), [time.time])],",
      "  lastFrame=check(b'a', write_data_frame, True), endOfStream=check(b'', end_stream),",
      "  handlerWrite=check(b'a', run_handler, False), head=check(b'a', write_data_frame, False, method='HEAD'))",
    ),
  });
  expect(await server.fetchJson("frames.py")).toEqual({
    staticBodies: [true, true, true, true],
    lazyBodies: [false, false],
    lastFrame: false,
    endOfStream: false,
    handlerWrite: false,
    head: false,
  });
});

test("a handler is compiled again only if its source or its path changes", async () => {
  const server = await startPatchedServer(MODULES, {
    "compile.py": buildHandler(
      "code = compile(b'a = 1', 'a.py', 'exec')",
      "calls = [(b'a = 1', 'a.py'), (b'a = 2', 'a.py'), (b'a = 1', 'b.py')]",
      "return [compile(*args, 'exec') is code for args in calls]",
    ),
  });
  expect(await server.fetchJson("compile.py")).toEqual([true, false, false]);
});

test("an unbuffered readline() respects its size, and consumes nothing after the line", async () => {
  const server = await startPatchedServer(MODULES, {
    "lines.py": buildHandler(
      "reader, writer = socket.socketpair()",
      "writer.sendall(b'x' * 5000 + b'\\nabc\\nraw tail'); writer.close()",
      "file = reader.makefile('rb', 0)",
      "parts = [file.readline(), file.readline(2), file.readline(9), reader.recv(4), file.readline(), file.readline()]",
      "return [part.decode() for part in parts]",
    ),
  });
  const longLine = `${"x".repeat(5000)}\n`;
  expect(await server.fetchJson("lines.py")).toEqual([longLine, "ab", "c\n", "raw ", "tail", ""]);
});

test("wpt's thread pool grows to serve 40 connections, then shrinks and reuses its threads", async () => {
  await launchServer({
    "threads.py": buildHandler(
      "import threading",
      "return dict(threadId=threading.get_native_id(), threadCount=threading.active_count())",
    ),
  });
  const connections = await Promise.all(Array.from({ length: 40 }, () => openConnection()));
  for (const connection of connections) connection.sendRequest("threads.py");
  await waitUntil(() =>
    connections.forEach((connection) => expect(connection.getReceivedData()).toMatch(/200 OK/)),
  );
  for (const { socket } of connections) socket.end();
  await waitUntil(async () => expect((await fetchJson("threads.py")).threadCount).toBeLessThan(15));

  const threadIds = new Set();
  for (let count = 0; count < 40; count++) threadIds.add((await fetchJson("threads.py")).threadId);
  expect(threadIds.size).toBeLessThan(15);
});

test("HTTP/2 streams reuse a thread, which can be joined, and other threads are not reused", async () => {
  const server = await startPatchedServer([...MODULES, "wpt_patches.handler_lifetime"], {
    "streams.py": buildHandler(
      "import threading",
      "def _stream_thread(thread_ids): time.sleep(0.01); thread_ids.append(threading.get_native_id())",
      "def other_thread(thread_ids): _stream_thread(thread_ids)",
      "def run_threads(target):",
      "  thread_ids = []",
      "  for _ in range(10):",
      "    thread = threading.Thread(target=target, args=(thread_ids,)); thread.start(); thread.join()",
      "    time.sleep(0.02)",
      "  return [len(thread_ids), len(set(thread_ids))]",
      "return run_threads(_stream_thread) + run_threads(other_thread)",
    ),
  });
  const [streamCount, streamThreadCount, ...otherCounts] = await server.fetchJson("streams.py");
  expect(streamCount).toBe(10);
  expect(streamThreadCount).toBeLessThan(5);
  expect(otherCounts).toEqual([10, 10]);
  expect(server.getStderr()).not.toContain("Traceback");
});
