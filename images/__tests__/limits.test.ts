import { once } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { UIDS } from "../../lib/wpt/users";
import { LIMITS } from "../server/limits";
import { fetchHealth, fetchUrl, openConnection } from "./support/requests";
import {
  buildHandler,
  expectConnectionServes,
  fetchJson,
  fetchPage,
  launchServer,
  listPids,
  matchReason,
  waitUntilReady,
} from "./support/server";
import { waitUntil } from "./support/wait";

const FILL_STASH_HANDLER = buildHandler(
  "stash = request.server.stash.get_dict()",
  "for key in range(int(request.query)): stash[key] = b'x' * (1 << 20)",
  "return len(stash)",
);
const listStashPids = () => listPids(UIDS.handlers, "--full", "serve_stash");

test("with 1,100 idle connections from one IP, the proxy evicts only that IP's connections", async () => {
  const { server } = await launchServer();
  const { wptPid } = await fetchPage();
  const unrelatedConnections = [await openConnection(80), await openConnection(8000)];
  let evictionCount = 0;
  for (let count = 0; count < 1100; count++) {
    void (await openConnection(80, { localAddress: "127.0.0.9" }))
      .waitForEnd()
      .then(() => evictionCount++);
  }
  await waitUntil(() => expect(evictionCount).toBe(1101 - LIMITS.connectionsPerPort));
  await waitUntil(() =>
    expect(server.findLogs("a port is full")[0]).toMatchObject({ port: 80, busiest: "127.0.0.9" }),
  );

  for (const connection of unrelatedConnections) await expectConnectionServes(connection);
  expect(await fetchPage()).toMatchObject({ status: 200, wptPid });
  expect(await fetchHealth()).toMatchObject({ ready: true });

  // Draining changes the health report, so the server logs one immediately.
  server.terminate();
  await waitUntil(() => {
    const { ports } = server.findLogs("health report").at(-1).traffic;
    const { evictions, bytes, topClients } = ports.find(({ port }) => port === 80);
    expect(evictions).toBeGreaterThanOrEqual(1101 - LIMITS.connectionsPerPort);
    expect(bytes).toBeGreaterThan(0);
    expect(topClients[0]).toEqual({ address: "127.0.0.9", connections: 1100, bytes: 0 });
  });
  expect(await fetchHealth()).not.toHaveProperty("traffic");
});

test("a handler that exceeds the memory or recursion limit fails without restarting wpt", async () => {
  await launchServer({
    "memory.py": buildHandler("return len(bytearray(2 ** 31))"),
    "nested.py": buildHandler("import json", "return json.loads('[' * 100_000)"),
  });
  const { wptPid } = await fetchPage();
  expect(await fetchPage("memory.py")).toMatchObject({ status: 500, body: "MemoryError()" });
  expect((await fetchPage("nested.py")).body).toMatch(/^RecursionError/);
  expect(await fetchUrl("https://127.0.0.1/")).toMatchObject({ status: 200, wptPid });
});

test("the stash serves 400 concurrent connections", async () => {
  await launchServer({
    "size.py": buildHandler(
      "request.stash_proxy = request.server.stash.get_dict()",
      "return len(request.stash_proxy)",
    ),
  });
  for (let count = 0; count < 400; count++) {
    const { sendRequest, socket } = await openConnection();
    sendRequest("size.py");
    await once(socket, "data");
  }
  const threadIds = readdirSync(`/proc/${listStashPids()[0]}/task`);
  expect(threadIds.length).toBeGreaterThan(400);
  expect(await fetchJson("size.py")).toBe(0);
});

test("the supervisor replaces an upstream whose stash exceeds restartThresholdBytes", async () => {
  const { server } = await launchServer({ "fill.py": FILL_STASH_HANDLER });
  const existingConnection = await openConnection(8000);
  const restartLog = server.waitForLog("replacing wpt");
  expect(await fetchJson("fill.py?520")).toBe(520);
  expect(await restartLog).toMatchObject(matchReason(/a process of stash uses \d+ MiB/));
  await waitUntil(async () => expect(await fetchJson("fill.py?0")).toBe(0));
  existingConnection.sendRequest("fill.py?0");
  await waitUntil(() => expect(existingConnection.getReceivedData()).toMatch(/\n520$/));

  existingConnection.socket.end();
  await waitUntil(() => expect(listStashPids()).toHaveLength(1));
});

test("no request fails, and the stash keeps its values, when a degraded upstream is replaced", async () => {
  const { server } = await launchServer(
    {
      "fill.py": FILL_STASH_HANDLER,
      "hold.py": buildHandler(
        "lock = request.server.stash.Lock()",
        "while True:",
        "  with lock: time.sleep(4)",
      ),
      "try.py": buildHandler(
        "lock = request.server.stash.Lock()",
        "return [lock.acquire(True, 0.5) and not lock.release() for _ in range(3)]",
      ),
      "busy.py": buildHandler("while True: pass"),
    },
    { WPT_DEGRADED_SECONDS: 1.5 },
  );
  /** Requests `path` on a connection that stays open. Returns the reason for the replacement. */
  async function degradeUpstream(path) {
    const { wptPid } = await fetchPage();
    const logCount = server.findLogs("replacing wpt").length;
    (await openConnection(8000)).sendRequest(path);
    for (let page = { wptPid }; page.wptPid === wptPid; await sleep(50)) {
      page = await fetchPage();
      expect(page.status).toBe(200);
    }
    return server.findLogs("replacing wpt")[logCount].reason;
  }
  await fetchJson("fill.py?3");
  // Control: without load, the same thresholds replace nothing.
  await sleep(3000);
  expect(server.findLogs("replacing wpt")).toEqual([]);
  expect(await degradeUpstream("hold.py")).toMatch(/the stash's lock takes more than/);
  expect(await fetchJson("try.py")).toEqual([true, true, true]);
  expect(await degradeUpstream("busy.py")).toMatch(/port 8000 uses \d+% of a core without traffic/);
  expect(await fetchJson("fill.py?0")).toBe(3);
});

test("a degraded upstream stays in service if its replacement fails to start", async () => {
  const { server, dataDirectory } = await launchServer(
    { "busy.py": buildHandler("while True: pass") },
    { WPT_DEGRADED_SECONDS: 1.5 },
  );
  const { wptPid } = await fetchPage();
  rmSync(join(dataDirectory, "served/tools/serve.py"));
  const failureLog = server.waitForLog("wpt restart failed");
  (await openConnection(8000)).sendRequest("busy.py");
  await failureLog;
  expect(await fetchHealth()).toMatchObject({ status: 200 });
  expect(await fetchPage()).toMatchObject({ status: 200, wptPid });
});

/** Asserts that only the first connection closes. Each connection is to a different upstream. */
async function expectOnlyOldestClosed([oldestConnection, ...newerConnections]) {
  expect(await oldestConnection.waitForEnd()).toBe("closed");
  for (const connection of newerConnections) await expectConnectionServes(connection);
}

test("the supervisor stops the oldest of three draining upstreams", async () => {
  const { gitRemote } = await launchServer();
  const connections = [];
  for (const version of [2, 3, 4]) {
    connections.push(await openConnection(8000));
    await waitUntilReady({ commit: gitRemote.commitServerChange({ version }) });
  }
  await expectOnlyOldestClosed(connections);
});

test("the supervisor stops the oldest draining upstream when memory use exceeds totalBytes", async () => {
  const { server } = await launchServer({
    "fill.py": FILL_STASH_HANDLER,
    "allocate.py": buildHandler("request.server.buffer = b'x' * (480 << 20)", "return 0"),
  });
  const connections = [];
  while (connections.length < 2) {
    connections.push(await openConnection(8000));
    await fetchJson("fill.py?520");
    await waitUntil(async () => expect(await fetchJson("fill.py?0")).toBe(0));
  }
  const forcedStopMessage = "stopping previous wpt serve with open connections";
  expect(server.findLogs(forcedStopMessage)).toEqual([]);
  for (const port of [80, 8000]) await fetchUrl(`http://127.0.0.1:${port}/allocate.py`);
  await waitUntil(() => expect(server.findLogs(forcedStopMessage)).toHaveLength(1));
  await expectOnlyOldestClosed(connections);
});
