// Each kind of incompatible wpt commit: in a running server, in the image build, and on a new VM.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { DEGRADED_MESSAGE } from "../../lib/wpt/health";
import { createTempDirectory } from "./support/cleanup";
import { runImage } from "./support/container";
import { readBundledRepositoryUrl, startGitRemote } from "./support/git-remote";
import { fetchHealth } from "./support/requests";
import {
  buildHandler,
  createVm,
  fetchJson,
  fetchPage,
  launchServer,
  matchReason,
  waitUntilReady,
} from "./support/server";
import { waitUntil } from "./support/wait";

const REQUIREMENTS_PATH = "tools/serve/requirements.txt";

/** Runs the Dockerfile's bundling step. `volumes` mounts its output over the image's. */
async function runBundler(gitRemote, env = {}) {
  const volumes = {
    "/opt/wpt-live/copy": createTempDirectory(),
    "/opt/wpt-live/packages": createTempDirectory(),
  };
  const bundler = runImage(
    "server",
    { WPT_REPOSITORY: gitRemote.url, ...env },
    { ...volumes, "/var/lib/wpt-live": createTempDirectory() },
    ["tini", "-s", "--", "node", "/opt/wpt-live/bundler.js"],
  );
  return { exitCode: await bundler.waitForExit(), result: bundler.logs.at(-1), volumes };
}

/** Returns a wheel of the package `example` 1.0. */
function buildWheel() {
  const script = `import sys, zipfile
with zipfile.ZipFile(sys.stdout.buffer, "w") as wheel:
  wheel.writestr("example.py", "VALUE = 7")
  wheel.writestr("example-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: example\\nVersion: 1.0")
  wheel.writestr("example-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
  wheel.writestr("example-1.0.dist-info/RECORD", "")`;
  return execFileSync("python3", ["-c", script]);
}

describe("a running server", () => {
  test("promotes a commit that crashes one listener, and reports it without restarting", async () => {
    const { gitRemote, server } = await launchServer({}, { WPT_START_SECONDS: 10 });
    const commit = gitRemote.commitServerChange({ crashingListener: "h2" });
    await waitUntilReady({ commit, serverCommit: commit, silent: ["h2"] });
    const { wptPid } = await fetchPage();
    // Ten polls take longer than the three failed probes that would replace wpt.
    for (let count = 0; count < 10; count++) {
      expect(await server.waitForLog(DEGRADED_MESSAGE)).toMatchObject({
        severity: "ERROR",
        ...matchReason(/the h2 listener does not respond/),
      });
    }
    await waitUntilReady({ commit: gitRemote.commitFiles({ "test.html": "second" }) });
    expect(await fetchPage()).toMatchObject({ body: "second", wptPid });
    expect(server.findLogs("replacing wpt")).toEqual([]);

    // Control: a commit without HTTPS is not promoted.
    const rejectedCommit = gitRemote.commitServerChange({ disabledListener: "https" });
    expect(await server.waitForLog("wpt failed to start")).toMatchObject({
      serverCommit: rejectedCommit,
      ...matchReason(/no response from https/),
    });
    await waitUntilReady({ commit: rejectedCommit, silent: ["h2"] });
  });

  test("serves new tests and handlers with the last good server until wpt is fixed", async () => {
    const { gitRemote, server } = await launchServer({ "tools/removed.txt": "removed" });
    const { commit: serverCommit } = await fetchHealth();
    gitRemote.runGit("rm", "tools/removed.txt");
    gitRemote.commitFiles({ "tools/behaviour.json": '{"crash":true}', "tools/added.txt": "added" });
    await server.waitForLog("wpt failed to start");
    const commit = gitRemote.commitFiles({ "test.html": "second" });
    await waitUntilReady({ commit, serverCommit, behindSeconds: 0 });
    expect((await fetchPage()).body).toBe("second");
    expect((await fetchPage("tools/removed.txt")).status).toBe(200);
    expect((await fetchPage("tools/added.txt")).status).toBe(404);
    expect(server.findLogs("wpt failed to start")).toHaveLength(1);
    expect(await server.waitForLog(DEGRADED_MESSAGE)).toMatchObject(matchReason(commit));

    const handlerCommit = gitRemote.commitFiles({ "new.py": buildHandler("return 1") });
    await waitUntilReady({ commit: handlerCommit, serverCommit });
    expect(await fetchJson("new.py")).toBe(1);

    const fixedCommit = gitRemote.commitServerChange({});
    await waitUntilReady({ commit: fixedCommit, serverCommit: fixedCommit });
    expect((await fetchPage("tools/added.txt")).status).toBe(200);
  });
});

describe("a new VM", () => {
  test("serves a broken tip's tests with the bundled server, without any history", async () => {
    const { gitRemote, startServer } = await createVm({
      repositoryUrl: readBundledRepositoryUrl(),
    });
    gitRemote.runGit("checkout", "--orphan", "broken");
    const commit = gitRemote.commitServerChange({ crash: true });
    gitRemote.runGit("branch", "-M", "master");

    // Control: a pinned commit does not use the bundled server.
    const pinnedServer = startServer({ WPT_REF: commit });
    await pinnedServer.waitForLog("startup failed");
    expect((await fetchHealth()).status).toBe(503);
    await pinnedServer.kill();

    startServer();
    await waitUntilReady({ commit, serverCommit: expect.not.stringMatching(commit) });
    expect((await fetchPage()).body).toBe("first");
  });
});

describe("the image build", () => {
  test("bundles a broken tip with the last server that starts, which a new VM serves offline", async () => {
    const { gitRemote, startServer } = await createVm();
    const serverCommit = gitRemote.commitServerChange({ version: 2 });
    for (let count = 1; count <= 4; count++) gitRemote.commitServerChange({ crash: count });
    const commit = gitRemote.commitFiles({ "test.html": "second" });
    const { volumes, ...outcome } = await runBundler(gitRemote);
    expect(outcome).toMatchObject({ exitCode: 0, result: { commit, serverCommit } });

    gitRemote.startOutage();
    startServer({}, volumes);
    await waitUntilReady({ commit, serverCommit });
    expect((await fetchPage()).body).toBe("second");
  });

  test.each([
    { description: "a pinned commit does not start", isPinned: true, expected: /pinned commit/ },
    { description: "no commit starts", isPinned: false, expected: /nor an earlier server/ },
  ])("fails if $description", async ({ isPinned, expected }) => {
    const gitRemote = await startGitRemote();
    if (!isPinned) gitRemote.runGit("checkout", "--orphan", "broken");
    gitRemote.commitServerChange({ crash: 1 });
    const commit = gitRemote.commitServerChange({ crash: 2 });
    const { volumes, ...outcome } = await runBundler(gitRemote, {
      WPT_REF: isPinned ? commit : "broken",
    });
    expect(outcome).toMatchObject({ exitCode: 1, result: matchReason(expected) });
    expect(readdirSync(volumes["/opt/wpt-live/copy"])).toEqual([]);
  });

  test("installs each declared package that has a wheel, and a server reports later requirements", async () => {
    const { gitRemote, startServer } = await createVm();
    const commit = gitRemote.commitFiles({
      [REQUIREMENTS_PATH]: "# Comment\n--no-index\n--find-links wheels\nno-wheel\nexample==1.0\n",
      "tools/serve/wheels/example-1.0-py3-none-any.whl": buildWheel(),
      "imports.py": buildHandler("import example", "return example.VALUE"),
    });
    const { volumes } = await runBundler(gitRemote);
    const server = startServer({}, volumes);
    await waitUntilReady({ commit, unmetRequirements: [{ requirement: "no-wheel" }] });
    expect(await fetchJson("imports.py")).toBe(7);

    const requirementLines = [
      "\uFEFFExample==2.0 \\",
      "  --hash=sha256:00",
      "example>=1  # Met",
      "missing>=1",
      "obsolete; python_version < '3'",
      "-r other.txt",
    ];
    gitRemote.commitFiles({ [REQUIREMENTS_PATH]: requirementLines.join("\r\n") });
    await waitUntilReady({
      unmetRequirements: [
        { requirement: "Example==2.0", installedVersion: "1.0" },
        { requirement: "missing>=1" },
        { requirement: "-r other.txt" },
      ],
    });
    await waitUntil(() =>
      expect(server.findLogs(DEGRADED_MESSAGE)).toContainEqual(
        expect.objectContaining(matchReason(/missing>=1 is not installed/)),
      ),
    );
  });
});
