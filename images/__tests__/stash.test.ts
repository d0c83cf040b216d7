import { existsSync } from "node:fs";
import { join } from "node:path";
import { json as readJson } from "node:stream/consumers";
import { probeStashLock } from "../server/supervisor/stash";
import { createTempDirectory } from "./support/cleanup";
import { PYTHON_DIRECTORY, spawnPython } from "./support/python";
import { waitUntil } from "./support/wait";

const STASH_SCRIPT = join(PYTHON_DIRECTORY, "serve_stash.py");

const runScript = (name, ...args) =>
  readJson(spawnPython([join(__dirname, "support", name), ...args]).stdout);

async function startStash(scriptArgs = [STASH_SCRIPT]) {
  const tempDirectory = createTempDirectory();
  const socketPath = join(tempDirectory, "socket");
  const child = spawnPython([...scriptArgs, socketPath]);
  await waitUntil(() => expect(existsSync(socketPath)).toBe(true));
  return { child, socketPath, context: { tempDirectory } };
}

test("a waiter takes over the stash's lock from a stalled owner, whose release then has no effect", async () => {
  const { socketPath } = await startStash();
  expect(await runScript("stash_client.py", socketPath)).toEqual({
    first: true,
    duringLease: false,
    afterLease: true,
    afterExpiredRelease: false,
    afterRelease: true,
    afterDisconnect: true,
  });
});

test("control: with a long lease, a stalled owner keeps the lock", async () => {
  const source = [
    `import runpy, sys; sys.path.append(${JSON.stringify(PYTHON_DIRECTORY)})`,
    "import leased_lock; leased_lock.LOCK_LEASE_SECONDS = 3600",
    `runpy.run_path(${JSON.stringify(STASH_SCRIPT)}, run_name="__main__")`,
  ].join("\n");
  const { socketPath } = await startStash(["-c", source]);
  expect(await runScript("stash_client.py", socketPath)).toMatchObject({ afterLease: false });
});

test.each([
  ["a new waiter precedes those that held the lock for long", 0.05, "new,slow 1,slow 2,slow 3"],
  ["control: without slow holds, waiters keep their order", 3600, "slow 1,slow 2,new,slow 3"],
])("%s", async (_, slowHoldSeconds, expectedOrder) => {
  const ownerNames = await runScript("lock_order.py", PYTHON_DIRECTORY, slowHoldSeconds);
  expect(ownerNames.join()).toBe(expectedOrder);
});

test("probeStashLock passes only while the stash responds", async () => {
  const stash = await startStash();
  expect(await probeStashLock(stash, 60_000)).toBe(true);
  stash.child.kill("SIGSTOP");
  await waitUntil(async () => expect(await probeStashLock(stash, 100)).toBe(false));
});
