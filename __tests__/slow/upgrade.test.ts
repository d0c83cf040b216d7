// Opens the deployments that earlier releases stored. Each fixture has a deployment file or an app,
// the emulator's contents, and a Terraform state in a local file or in the emulated state bucket.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseDeployment } from "../../lib";
import { makeDigest } from "../support/deployments";
import { injectFault } from "../support/faults";
import { getVerdict } from "../support/verdict";
import { listChanges, listCloudResources, openProject, ROOT, type Site } from "../e2e/harness";
import { watchForOutages } from "../e2e/oracle";

let site: Site;
afterEach(() => site.close());

// A fixture's main.ts imports "wpt-live". The mock resolves to lib/, and captures the app's callback.
const mockSynthesize = jest.fn();
jest.mock("wpt-live", () => ({ ...jest.requireActual("../../lib"), synthesize: mockSynthesize }), {
  virtual: true,
});

async function loadApp(appPath: string) {
  await import(appPath);
  return mockSynthesize.mock.lastCall[0];
}

async function openFixture(fixturePath: string) {
  const fixtureDirectory = join(ROOT, "__tests__/fixtures", fixturePath);
  const contents = JSON.parse(readFileSync(join(fixtureDirectory, "cloud.json"), "utf8"));
  site = await openProject({ contents });
  cpSync(fixtureDirectory, site.dir, { recursive: true });
  const appPath = join(fixtureDirectory, "main.ts");
  await site.synth(existsSync(appPath) ? await loadApp(appPath) : undefined);
}

const readDeploymentYaml = () => readFileSync(join(site.dir, "deployment.yaml"), "utf8");
const watchSite = () => watchForOutages(site.cloud, parseDeployment(readDeploymentYaml()));

describe("release 0.2.0", () => {
  test.each([
    { fixtureName: "default", writes: [] },
    { fixtureName: "replaced-group", writes: [] },
    {
      fixtureName: "upgraded",
      writes: ["PATCH instanceGroupManagers", "DELETE targetPools", "DELETE httpHealthChecks"],
    },
    { fixtureName: "classic", writes: [] },
    { fixtureName: "fleet", writes: [] },
  ])(
    "the stored $fixtureName deployment keeps its VMs, and converges",
    async ({ fixtureName, writes }) => {
      await openFixture(`release-0.2/${fixtureName}`);
      const plan = await site.plan();
      expect(getVerdict(plan)).toEqual({ level: "none", causes: [] });
      await site.runTerraform("apply", "test.tfplan");
      const computeWrites = site.cloud.requests
        .filter(({ method, path }) => method !== "GET" && path.startsWith("/compute/"))
        .filter(({ path }) => !path.endsWith("/listManagedInstances"))
        .map(({ method, path }) => `${method} ${path.split("/").at(-2)}`);
      expect(computeWrites).toEqual(writes);
      expect(await site.planChanges()).toEqual([]);
    },
  );
});

describe("release 0.1.0", () => {
  const RETAINED_COLLECTIONS = ["addresses", "b", "managedZones", "networks", "subnetworks"];
  const listRetainedResources = () =>
    [
      ...RETAINED_COLLECTIONS.flatMap((collection) => listCloudResources(site, collection)),
      ...listCloudResources(site, "disks").filter(({ name }) => name.endsWith("-data")),
    ].map(({ name, id, address, timeCreated }) => ({ name, id, address, timeCreated }));

  /** Applies the upgrade plan, and asserts that it converges and replaces no retained resource. */
  async function applyUpgrade() {
    const retainedResources = listRetainedResources();
    const plan = await site.plan();
    await site.runTerraform("apply", "test.tfplan");
    expect(listRetainedResources()).toEqual(retainedResources);
    expect(await site.planChanges()).toEqual([]);
    return {
      retainedCount: retainedResources.length,
      changes: listChanges(plan),
      downtime: getVerdict(plan).level,
    };
  }

  test("the default deployment migrates to a backend service without an outage", async () => {
    await openFixture("release-0.1/default");
    const getOutages = watchSite();
    expect(await applyUpgrade()).toMatchObject({ retainedCount: 6, downtime: "brief" });

    const [group] = listCloudResources(site, "instanceGroupManagers");
    expect(listCloudResources(site, "forwardingRules")).toMatchObject([
      { IPProtocol: "L3_DEFAULT" },
    ]);
    expect(listCloudResources(site, "backendServices")).toMatchObject([
      { backends: [{ group: group.instanceGroup }] },
    ]);
    expect(listCloudResources(site, "targetPools")).toEqual([]);
    expect(listCloudResources(site, "httpHealthChecks")).toEqual([]);
    expect(getOutages()).toEqual([]);
  });

  test("a failed upgrade converges with another image, and a rollback restores no target pool", async () => {
    await openFixture("release-0.1/default");
    const originalYaml = readDeploymentYaml();
    const getOutages = watchSite();
    injectFault(site.cloud, { method: "POST", path: /backendServices$/, fault: "quota", times: 1 });
    await expect(site.apply()).rejects.toThrow(/Quota/);

    site.writeDeployment(originalYaml.replace("server:latest", `server@${makeDigest(7)}`));
    await site.run("wpt-live", "deploy", "--yes", "--allow-downtime");
    await site.synth();
    expect(await site.planChanges()).toEqual([]);

    site.writeDeployment(originalYaml);
    await site.synth();
    const changes = await site.planChanges();
    expect(changes).toContainEqual(expect.stringMatching(/instance_template.*create/));
    expect(changes.filter((change) => /target_pool|forwarding_rule/.test(change))).toEqual([]);
    expect(getOutages()).toEqual([]);
  });

  test("the classic deployment retains its target pool and forwarding rules", async () => {
    await openFixture("release-0.1/classic");
    const getOutages = watchSite();
    const { changes, ...summary } = await applyUpgrade();
    expect(summary).toEqual({ retainedCount: 6, downtime: "brief" });
    expect(getOutages()).toEqual([]);
    expect(
      changes.filter((change) =>
        /forwarding_rule|target_pool|health_check|group_manager.*delete/.test(change),
      ),
    ).toEqual([]);
  });

  test("the fleet retains its data disks and their attachments", async () => {
    await openFixture("release-0.1/fleet");
    expect(await applyUpgrade()).toMatchObject({ retainedCount: 5 });
    const attachedDisks = listCloudResources(site, "instances").map(({ disks }) =>
      disks[1].source.split("/").at(-1),
    );
    expect(attachedDisks.sort()).toEqual([0, 1, 2].map((index) => `my-instance-${index}-data`));
  });
});
