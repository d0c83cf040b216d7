import { resolve } from "node:path";
import { formatRunbookLink } from "../../cli/commands/status/problem";
import { toStatusJson } from "../../cli/commands/status/json";
import { formatStatus } from "../../cli/commands/status/summary";
import { NOT_DUE_MESSAGE, RENEWAL_FAILED_MESSAGE } from "../../lib/wpt/renewal";
import { readRepoFile } from "../support/deployments";
import { injectFault } from "../support/faults";
import {
  emulator,
  COMMIT,
  DEPLOYMENT_YAML,
  getInstanceGroup,
  listResources,
  getTimeHoursAgo,
  buildCertificate,
  writeLogEntry,
  NEWER_COMMIT,
  readProblemMessages,
  addExecution,
  writeHealthReport,
  RUNNING_EXECUTION,
  startRollingUpdate,
  readStatus,
  uploadObject,
  listInstances,
} from "./status/harness";

describe("status, for a site with recent health reports and a renewal,", () => {
  beforeEach(async () => {
    for (const vm of listInstances()) await writeHealthReport(vm, { time: getTimeHoursAgo(0.02) });
    await uploadObject("pair.pem");
    addExecution(1, { succeededCount: 1 });
  });

  test("prints a summary, modifies no resource, and does not read the private key", async () => {
    const initialContents = JSON.stringify([...emulator.contents]);
    const initialRequestCount = emulator.requests.length;
    const status = await readStatus();
    expect(toStatusJson(status)).toMatchObject({
      ok: true,
      problems: [],
      certificate: { daysLeft: 60 },
    });
    expect(formatStatus(status).split("\n")).toEqual(
      [
        /^wpt-live \(wpt.example\) in my-wpt-project: no problems\.$/,
        /^$/,
        /^VM +ZONE +HEALTH +SERVING +TEMPLATE +COMMIT$/,
        ...listInstances().map(({ name }) =>
          RegExp(`^${name} +us-central1-. +healthy +yes +current +a{10}$`),
        ),
        /^$/,
        /^Request path +intact, through 203.0.113.\d+$/,
        /^Uptime checks +no recent results$/,
        /^Instance group +wpt-live-wpt-servers$/,
        /^Rolling update +none$/,
        /^wpt +a{10}, at the tip of master, polled 20 seconds ago$/,
        /^Certificate +60 days left, until \d{4}-\d\d-\d\d$/,
        /^Last renewal +\d+ seconds? ago$/,
        /^Last run +succeeded, 1\d minutes ago$/,
        /^TLS key readers +no project role$/,
      ].map((line) => expect.stringMatching(line)),
    );
    expect(JSON.stringify([...emulator.contents])).toBe(initialContents);
    expect(JSON.stringify(emulator.requests.slice(initialRequestCount))).not.toContain(".pem");
  });

  test("--json keeps the fields of release 0.2.0", async () => {
    const [firstInstance, secondInstance] = listInstances();
    const startTime = getTimeHoursAgo(0.1);
    startRollingUpdate(startTime, {
      lastAttempt: { errors: { errors: [{ message: "Quota exceeded" }] } },
    });
    const anyString = expect.any(String);
    const buildOldServer = ({ name, instance }) => ({
      name,
      link: instance,
      zone: anyString,
      health: "healthy",
      current: false,
      serving: true,
      report: expect.objectContaining({ vm: name, commit: COMMIT }),
    });
    const { servers, ...otherFields } = JSON.parse(
      JSON.stringify(toStatusJson(await readStatus())),
    );
    expect(otherFields).toStrictEqual({
      ok: false,
      site: { name: "wpt-live", host: "wpt.example", project: "my-wpt-project", ref: "master" },
      rehearsal: false,
      groups: [
        {
          name: "wpt-live-wpt-servers",
          place: { region: "us-central1" },
          size: 2,
          used: true,
          rollingSince: startTime,
        },
      ],
      reportsRead: true,
      certificate: { expires: anyString, selfSigned: false, daysLeft: 60 },
      bucket: { renewed: anyString, formerKey: false },
      renewer: { schedule: "enabled", lastRun: { time: anyString, result: "succeeded" } },
      warnings: [],
      uptimeChecks: expect.any(Array),
      keyReaders: [],
      problems: [{ what: expect.stringContaining("Quota exceeded"), next: [anyString] }],
    });
    expect(servers.toSorted((a, b) => a.current - b.current)).toStrictEqual([
      buildOldServer(firstInstance),
      buildOldServer(secondInstance),
      {
        name: anyString,
        link: anyString,
        zone: anyString,
        health: "timeout",
        current: true,
        action: "verifying",
        error: "Quota exceeded",
        serving: false,
      },
    ]);
  });

  const markUnhealthy = (vm) => Object.assign(vm, { currentAction: "RECREATING" });
  test.each([
    [/^Only 1 of 2 servers are serving traffic/, () => markUnhealthy(listInstances()[0])],
    [/^No server is serving traffic/, () => listInstances().forEach(markUnhealthy)],
    [
      /^Not healthy: wpt-live/,
      () => (listInstances()[0].instanceHealth[0].detailedHealthState = "UNHEALTHY"),
    ],
    [
      /^The rolling update that started 2 hours ago has not finished/,
      () => startRollingUpdate(getTimeHoursAgo(2)),
    ],
    [
      /^A server could not be created: Quota exceeded/,
      () =>
        startRollingUpdate(getTimeHoursAgo(0), {
          lastAttempt: { errors: { errors: [{ message: "Quota exceeded" }] } },
        }),
    ],
    [
      /^The webtransport listener does not respond/,
      () => writeHealthReport(listInstances()[1], { silent: ["webtransport"] }),
    ],
    [
      /^The latest wpt server does not start, so an earlier one serves the tests: wpt-live[-\w]+\.$/,
      () => writeHealthReport(listInstances()[0], { serverCommit: "0".repeat(40) }),
    ],
    [
      /^wpt requires example==2.0, but the image has 1.0: wpt-live[-\w]+\.$/,
      () =>
        writeHealthReport(listInstances()[0], {
          unmetRequirements: [{ requirement: "example==2.0", installedVersion: "1.0" }],
        }),
    ],
    [
      /^wpt requires example, but the image has no such package/,
      () =>
        writeHealthReport(listInstances()[0], { unmetRequirements: [{ requirement: "example" }] }),
    ],
    [
      /^The tests are stale: wpt-live[-\w]+\.$/,
      () => writeHealthReport(listInstances()[0], { stale: true }),
    ],
    [
      /^The certificate has 9 days left/,
      () => writeHealthReport(listInstances()[1], { certificate: buildCertificate(9.9) }),
    ],
    [
      /^The certificate has expired/,
      () => writeHealthReport(listInstances()[1], { certificate: buildCertificate(-0.1) }),
    ],
    [
      /^No certificate yet. Check the delegation.$/,
      () => writeHealthReport(listInstances()[1], { certificate: buildCertificate(365, true) }),
    ],
    [/earlier release is still in the bucket/, () => uploadObject("privkey.pem")],
    [
      /^The renewer's last run failed/,
      () => [addExecution(2, { failedCount: 1 }, 0.1), addExecution(3, RUNNING_EXECUTION, 0)],
    ],
    [/^The renewer has not run in the past day/, () => addExecution(1, { succeededCount: 1 }, 26)],
    [/^The renewer's schedule is paused/, () => (listResources(/^scheduler/)[0].state = "PAUSED")],
    [
      /^The status of wpt and the certificate could not be read/,
      () => injectFault(emulator, { path: /entries/, fault: 403 }),
    ],
    [
      /^The status of the servers could not be read/,
      () => injectFault(emulator, { path: /getHealth/, fault: 403 }),
    ],
  ])("reports exactly one problem: %s", async (messagePattern, causeProblem) => {
    await causeProblem();
    const status = await readStatus();
    expect(toStatusJson(status)).toMatchObject({
      ok: false,
      problems: [{ what: expect.stringMatching(messagePattern) }],
    });
    const [{ message, hints }] = status.problems;
    expect(hints.length).toBeGreaterThan(0);
    for (const line of [message, ...hints]) expect(formatStatus(status)).toContain(line);
    for (const docLink of hints.filter((hint) => hint.startsWith("docs/"))) {
      const [page, anchor] = docLink.split("#");
      expect(readRepoFile(page).toLowerCase().replaceAll(" ", "-")).toContain(`#-${anchor}\n`);
    }
  });

  test("reports no problem for a rolling update, a 3-minute commit lag and a running renewer", async () => {
    startRollingUpdate(getTimeHoursAgo(0.1));
    await writeHealthReport(
      listInstances().at(-1).name.endsWith("new") ? listInstances()[0] : listInstances().at(-1),
      {
        tip: NEWER_COMMIT,
        behindSeconds: 180,
      },
    );
    addExecution(2, RUNNING_EXECUTION, 0);
    const status = await readStatus();
    expect(status.problems).toEqual([]);
    expect(formatStatus(status)).toMatch(
      /-new +us-central1-. +timeout, verifying +no +current +-\n/,
    );
    expect(formatStatus(status)).toMatch(/healthy +yes +old/);
    expect(formatStatus(status)).toMatch(/started 6 minutes ago; 0 of 2 new servers are serving/);
    expect(formatStatus(status)).toMatch(/a{10}, 3 minutes behind the tip of master/);
  });

  test("reports an instance group that is not a backend, without delay", async () => {
    const [key] = [...emulator.contents].find(([, value]) => value === getInstanceGroup());
    Object.assign(getInstanceGroup(), { creationTimestamp: getTimeHoursAgo(100) });
    const [name, selfLink] = [getInstanceGroup().name, getInstanceGroup().selfLink].map(
      (value) => `${value}-0a1f`,
    );
    emulator.contents.set(`${key}-0a1f`, {
      ...getInstanceGroup(),
      name,
      selfLink,
      creationTimestamp: getTimeHoursAgo(3),
    });
    expect(await readProblemMessages()).toEqual([
      "The rolling update that started 3 hours ago has not finished.",
    ]);

    Object.assign(emulator.contents.get(`${key}-0a1f`), {
      targetPools: [],
      creationTimestamp: getTimeHoursAgo(0),
    });
    const status = await readStatus();
    expect(status.problems).toHaveLength(1);
    expect(formatStatus(status)).toContain(`${name} (not a load balancer backend)`);
    expect(formatStatus(status)).toMatch(/orphaned.\n.* wpt-live recover\n.* wpt-live deploy\n/);
  });

  test("queries the forwarding rule's backend service, ignoring an unused target pool and names.pool", async () => {
    const [[key, pool]] = [...emulator.contents].filter(([key]) => /targetPools\//.test(key));
    const toBackendServicePath = (link) => link.replace("targetPools", "backendServices");
    const backendService = toBackendServicePath(pool.selfLink);
    const backends = [{ group: getInstanceGroup().instanceGroup }];
    emulator.contents.set(toBackendServicePath(key), {
      name: pool.name,
      selfLink: backendService,
      backends,
      healthChecks: pool.healthChecks,
    });
    for (const rule of listResources(/forwardingRules\//)) {
      Object.assign(rule, { IPProtocol: "L3_DEFAULT", target: undefined, backendService });
    }
    injectFault(emulator, { path: /targetPools/, fault: 400 });
    expect(await readProblemMessages()).toEqual([]);
    getInstanceGroup().targetPools = [];
    expect(await readProblemMessages(`${DEPLOYMENT_YAML}\nnames: { pool: renamed }`)).toEqual([]);
    backends.pop();
    expect(await readProblemMessages()).toEqual([
      expect.stringMatching(/^The backend service .* has no instance group/),
    ]);
  });

  test("in a rehearsal, links to the runbook relative to the project and not to its copy", () => {
    jest.replaceProperty(process, "env", { WPT_LIVE_REHEARSAL: resolve(".rehearsal") });
    jest.spyOn(process, "cwd").mockReturnValue(resolve(".rehearsal/project"));
    const runbookLink = formatRunbookLink("alerts");
    jest.restoreAllMocks();
    expect(runbookLink).toBe("docs/runbook.md#alerts");
  });

  test("links to the runbook relative to the working directory", async () => {
    const [packageDirectory, parentDirectory] = [process.cwd(), resolve("..")];
    await writeHealthReport(listInstances()[0], { stale: true });
    jest.spyOn(process, "cwd").mockReturnValue(parentDirectory);
    const [, runbookLink] = (await readStatus()).problems[0].hints;
    expect(resolve(parentDirectory, runbookLink)).toBe(
      `${packageDirectory}/docs/runbook.md#the-tests-are-stale`,
    );
  });

  test("prints pinned when servers.ref is a commit", async () => {
    expect(
      formatStatus(await readStatus(`${DEPLOYMENT_YAML}\nservers: { ref: ${COMMIT} }`)),
    ).toMatch(/a{10}, pinned/);
  });

  test("ignores health reports from a deleted VM and from another site", async () => {
    await writeHealthReport({ name: "gone" }, { stale: true, certificate: buildCertificate(1) });
    await writeHealthReport(listInstances()[0], { stale: true, bucket: "another-site" });
    expect(await readProblemMessages()).toEqual([]);
  });

  test("reads a renewer VM's last run from its newest log entry", async () => {
    const deploymentYaml = `${DEPLOYMENT_YAML}\nrenewer: { runsOn: vm }`;
    expect(await readProblemMessages(deploymentYaml)).toEqual([
      "The renewer has not run in the past day.",
    ]);
    await writeLogEntry({ message: RENEWAL_FAILED_MESSAGE, time: getTimeHoursAgo(3) });
    expect(await readProblemMessages(deploymentYaml)).toEqual([
      "The renewer's last run failed, 3 hours ago.",
    ]);
    await writeLogEntry({ message: NOT_DUE_MESSAGE });
    expect(await readProblemMessages(deploymentYaml)).toEqual([]);
  });
});

test("status reports missing health reports and renewer runs, except in a rehearsal", async () => {
  await writeHealthReport(listInstances()[0], { time: getTimeHoursAgo(0.1) });
  await uploadObject("privkey.pem");
  expect(await readProblemMessages()).toEqual([
    `No health report in 5 minutes: ${listInstances()[0].name}, ${listInstances()[1].name}.`,
    "The key of an earlier release has not been replaced yet.",
    "The renewer has not run in the past day.",
  ]);
  const rehearsalStatus = await readStatus(DEPLOYMENT_YAML, true);
  expect(toStatusJson(rehearsalStatus).ok).toBe(true);
  expect(formatStatus(rehearsalStatus)).toMatch(/Certificate +not available in a rehearsal/);
});

test("status throws if the site does not exist, or if every API request fails", async () => {
  await expect(readStatus(`${DEPLOYMENT_YAML}\nname: staging`)).rejects.toThrow(
    "No site named staging",
  );
  injectFault(emulator, { path: /./, fault: 403 });
  await expect(readStatus()).rejects.toThrow("does not have permission");
});
