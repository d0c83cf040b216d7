import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "yaml";
import { parseDeployment } from "../../lib/config/load";
import { seedZone } from "../../emulator/seed";
import { createUpstreamSiteBuilder } from "../../cli/commands/rehearse/upstream-site";
import { getVerdict } from "../support/verdict";
import {
  listChanges,
  listCloudResources,
  openProject,
  type ProjectOptions,
  type Site,
} from "../e2e/harness";
import { watchForOutages } from "../e2e/oracle";
import { makeDigest } from "../support/deployments";
import { failNewVms, injectFault } from "../support/faults";
import {
  toTerraformConfig,
  HOSTS_BY_ZONE,
  buildUpstreamSite,
  PROJECT,
  REGION,
} from "../cli/adopt/upstream-site";

const REFERENCE_DIRECTORY = process.env.WPT_LIVE_REFERENCE;

/** Calls `runTest` with a separate project, so that tests can run concurrently. */
async function runInProject(options: ProjectOptions, runTest: (site: Site) => Promise<void>) {
  const site = await openProject(options);
  await runTest(site).finally(site.close);
}

const readDeploymentYaml = (site) => readFileSync(join(site.dir, "deployment.yaml"), "utf8");

async function runAdopt(site, statePath: string) {
  await site.run("wpt-live", "adopt", statePath, "--out", "adopted");
  site.writeDeployment(readFileSync(join(site.dir, "adopted/deployment.yaml"), "utf8"));
  await site.synth();
  site.cloud.requests.length = 0;
}

async function applyUpstreamConfig(site, resources) {
  mkdirSync(join(site.dir, "old"), { recursive: true });
  writeFileSync(join(site.dir, "old/main.tf.json"), JSON.stringify(toTerraformConfig(resources)));
  await site.run("terraform", "-chdir=old", "init");
  await site.run("terraform", "-chdir=old", "apply", "-no-color", "-auto-approve");
}

async function deployUpstreamSite(site, resources) {
  for (const [zone, host] of Object.entries(HOSTS_BY_ZONE))
    seedZone(site.cloud, PROJECT, zone, host);
  await applyUpstreamConfig(site, resources);
}

/** Applies `resources` with plain Terraform, and runs `wpt-live adopt` on the resulting state. */
async function adoptUpstreamSite(site, resources) {
  await deployUpstreamSite(site, resources);
  await runAdopt(site, "old/terraform.tfstate");
}

/** Sets the dotted paths in `changes` (undefined deletes a key), and synthesizes the deployment. */
async function synthEdit(site, changes) {
  const document = parseDocument(readDeploymentYaml(site));
  for (const [path, value] of Object.entries(changes)) {
    if (value === undefined) document.deleteIn(path.split("."));
    else document.setIn(path.split("."), value);
  }
  site.writeDeployment(document.toString());
  site.cloud.requests.length = 0;
  await site.synth();
}

/** Returns "METHOD path body" for each write request, except writes to the state bucket. */
const listWriteRequests = (site): string[] =>
  site.cloud.requests
    .filter(({ method, path }) => method !== "GET" && !/:getIamPolicy$|-state\/o/.test(path))
    .map(({ method, path, body }) => `${method} ${path} ${JSON.stringify(body)}`);
const listDeleteRequests = (site) =>
  listWriteRequests(site).filter((line) => line.startsWith("DELETE"));

/** Asserts that each pattern matches a write request, and that the first matches are in order. */
function expectOrder(site, ...patterns: RegExp[]) {
  const indexes = patterns.map((pattern) =>
    listWriteRequests(site).findIndex((line) => pattern.test(line)),
  );
  expect(indexes).not.toContain(-1);
  expect(indexes).toEqual(indexes.toSorted((a, b) => a - b));
}

const findResource = (site, keySuffix) =>
  [...site.cloud.contents].find(([key]) => key.endsWith(keySuffix))[1];

async function expectTakeover(site, resourceCount: number) {
  const retainedKeys = [...site.cloud.contents.keys()].filter(
    (key) => !/\/(instanceTemplates|managedInstances)\/|\/nonexistent\./.test(key),
  );
  const upstreamTemplates = listCloudResources(site, "instanceTemplates");
  const plan = await site.plan();
  expect(plan.resource_changes.filter(({ change }) => change.importing)).toHaveLength(
    resourceCount,
  );
  expect(listChanges(plan).filter((change) => change.includes("delete"))).toEqual(
    upstreamTemplates.map(() => expect.stringMatching(/instance_template\..*: create,delete/)),
  );

  await site.run("wpt-live", "deploy", "--yes", "--allow-downtime");
  expect(retainedKeys.filter((key) => !site.cloud.contents.has(key))).toEqual([]);
  expect(listDeleteRequests(site)).toHaveLength(upstreamTemplates.length);
  const writtenPaths = listWriteRequests(site).map((line) => line.split(" ")[1]);
  expect(
    writtenPaths.filter((path) => /forwardingRules|addresses|targetPools\//.test(path)),
  ).toEqual([]);
  expect(JSON.stringify(listCloudResources(site, "instanceTemplates"))).toContain(
    "/wpt-live/server@sha256",
  );
  expect(await site.planChanges()).toEqual([]);
}

const ROLLING_UPDATE = /^PATCH \S+Managers\/(\S+servers|\S+cloud-init|web) /;
const SERVER_GRANT = /^PUT \S+\/iam .*pair\.pem/;
const RENEWER_GRANTS = [/^PUT \S+\/iam .*objectUser/, /managedZones\/\S+:setIamPolicy/];

function expectOrderWithVm(site) {
  const uniformAccessUpdate = /^PATCH \S+\/b\/.*"uniformBucketLevelAccess":\{"enabled":true/;
  const renewerUpdate = /^PATCH \S+Managers\/\S*cert/;
  expectOrder(
    site,
    /^PUT \S+\/iam .*-compute@/,
    uniformAccessUpdate,
    SERVER_GRANT,
    ROLLING_UPDATE,
    renewerUpdate,
  );
  for (const grant of RENEWER_GRANTS) expectOrder(site, grant, renewerUpdate);
}

function expectOrderWithJob(site) {
  const jobUpdate = /^PATCH \/run\//;
  expectOrder(
    site,
    SERVER_GRANT,
    ROLLING_UPDATE,
    jobUpdate,
    /run\.invoker/,
    /^PATCH \/scheduler\//,
  );
  expectOrder(
    site,
    /repositories\/\S+:setIamPolicy/,
    ROLLING_UPDATE,
    /firewalls\/\S+ .*"0\.0\.0\.0\/0"/,
  );
  expectOrder(site, ROLLING_UPDATE, /^DELETE \S+instanceTemplates/);
  for (const grant of RENEWER_GRANTS) expectOrder(site, grant, jobUpdate);
}

const FORMER_READER_DELETION =
  "google_storage_bucket_iam_member.certificates_former-reader: delete";

/** The keys of the imported resources exist only in the state, and only with `takeover.imports`. */
const listImportKeyDeletions = (...extraIds) =>
  ["balancer_pool", "balancer_probe", "network_public", "servers", "servers_probe", ...extraIds]
    .map((id) => `terraform_data.${id}_import-key: delete`)
    .sort();

(REFERENCE_DIRECTORY ? describe : describe.skip)("upstream wpt.live", () => {
  const getStatePath = (year) => join(REFERENCE_DIRECTORY, year, "terraform.tfstate.json");
  const readCloudContents = (year) =>
    JSON.parse(readFileSync(join(REFERENCE_DIRECTORY, year, "cloud.json"), "utf8"));

  test.concurrent.each([
    {
      year: "2022",
      resourceCount: 27,
      expectWriteOrder: expectOrderWithVm,
      cleanupChanges: [
        FORMER_READER_DELETION,
        "google_storage_bucket_iam_member.certificates_owners: forget",
        ...listImportKeyDeletions("network_probes", "network_ssh", "renewer"),
      ],
    },
    {
      year: "2026",
      resourceCount: 26,
      expectWriteOrder: expectOrderWithJob,
      cleanupChanges: listImportKeyDeletions("network_probes"),
    },
  ])(
    "adopt and deploy take over the $year state without an outage",
    ({ year, resourceCount, expectWriteOrder, cleanupChanges }) =>
      runInProject({ contents: readCloudContents(year) }, async (site) => {
        await runAdopt(site, getStatePath(year));
        const getOutages = watchForOutages(site.cloud, parseDeployment(readDeploymentYaml(site)));
        // The verdict is brief because a target pool does not drain the connections of a replaced VM.
        expect(getVerdict(await site.plan())).toEqual({
          level: "brief",
          causes: [expect.stringMatching(/open connections/)],
        });
        await expectTakeover(site, resourceCount);
        expectWriteOrder(site);
        await synthEdit(site, { takeover: undefined });
        expect(await site.planChanges()).toEqual(cleanupChanges);
        await synthEdit(site, { "servers.probes": undefined });
        await site.apply();
        expect(await site.planChanges()).toEqual([]);
        expect(getOutages()).toEqual([]);
      }),
  );

  test.concurrent(
    "resources rebuilt from the 2025 state produce the same plan as the reference cloud.json",
    async () => {
      const year = "2025";
      const plans = [];
      for (const contents of [readCloudContents(year), undefined]) {
        await runInProject({ contents }, async (site) => {
          const sandbox = { cwd: site.dir, env: site.env };
          if (!contents)
            await createUpstreamSiteBuilder(getStatePath(year))({ emulator: site.cloud, sandbox });
          await runAdopt(site, getStatePath(year));
          plans.push(await site.planChanges());
        });
      }
      expect(plans[1]).toEqual(plans[0]);
    },
  );
});

test.concurrent(
  "createUpstreamSiteBuilder ignores unrelated resources and needs no service account in the state",
  async () => {
    let state;
    await runInProject({}, async (site) => {
      await deployUpstreamSite(site, buildUpstreamSite());
      state = JSON.parse(readFileSync(join(site.dir, "old/terraform.tfstate"), "utf8"));
    });
    const rebuildSite = (site) => {
      writeFileSync(join(site.dir, "old.json"), JSON.stringify(state));
      const sandbox = { cwd: site.dir, env: site.env };
      return createUpstreamSiteBuilder(join(site.dir, "old.json"))({
        emulator: site.cloud,
        sandbox,
      });
    };
    const template = state.resources.find(({ type }) => type.endsWith("_template"));
    const [{ attributes }] = template.instances;
    attributes.service_account[0].email = `by-hand@${PROJECT}.iam.gserviceaccount.com`;
    attributes.metadata.token = "hunter2";
    const disk = [{ source_image: "an-image-that-the-emulator-lacks" }];
    const unrelatedAttributes = {
      ...attributes,
      name: "other",
      self_link: "projects/p/other",
      disk,
    };
    state.resources.push({
      ...template,
      name: "other",
      instances: [{ attributes: unrelatedAttributes }],
    });
    await runInProject({}, async (site) => {
      await rebuildSite(site);
      expect(listCloudResources(site, "instanceTemplates")).toMatchObject([
        { name: attributes.name },
      ]);
      expect(listCloudResources(site, "instanceGroupManagers")).toMatchObject([
        { name: "web", targetSize: 3 },
      ]);
    });

    // The error for an invalid resource must not contain the state's secret values.
    attributes.machine_type = "no-such-type";
    await runInProject({}, async (site) => {
      const { message } = await rebuildSite(site).catch((error) => error);
      expect(message).toMatch(/cannot build this site[^]*no-such-type/);
      expect(message).not.toContain("hunter2");
    });
  },
);

test.concurrent("a takeover of a site with a Cloud Run renewer can be rolled back", () =>
  runInProject({}, async (site) => {
    const resources = buildUpstreamSite();
    await adoptUpstreamSite(site, resources);
    const { address } = findResource(site, "/front-door");
    await expectTakeover(site, Object.keys(resources).length);
    expectOrderWithJob(site);
    expect(findResource(site, "/up").port).toBe(8080);
    expect(findResource(site, "/alive").httpsHealthCheck.port).toBe(9443);

    site.cloud.requests.length = 0;
    await applyUpstreamConfig(site, resources);
    expect(listDeleteRequests(site)).toEqual([]);
    expect(findResource(site, "Managers/web").instanceTemplate).toContain("/old-");
    expect(findResource(site, "/all-in").targetTags ?? []).toEqual([]);
    expect(findResource(site, "/front-door").address).toBe(address);
  }),
);

test.concurrent(
  "a regional site with a UDP port and a VM renewer is taken over and migrated to the defaults",
  () =>
    runInProject({}, async (site) => {
      const { "compute_instance_group_manager.web": group, ...resources } = buildUpstreamSite("vm");
      resources["compute_region_instance_group_manager.web"] = {
        ...group,
        zone: undefined,
        update_policy: undefined,
        distribution_policy_zones: [`${REGION}-b`, `${REGION}-a`],
      };
      resources["compute_forwarding_rule.quic"] = {
        ...resources["compute_forwarding_rule.rule1"],
        name: "quic",
        ip_protocol: "UDP",
      };
      resources["compute_firewall.b"].allow.push({ protocol: "udp" });
      await adoptUpstreamSite(site, resources);
      await expectTakeover(site, Object.keys(resources).length);
      expectOrderWithVm(site);

      // Apply the two follow-up deploys in docs/takeover.md.
      const adoptedDeployment = parseDeployment(readDeploymentYaml(site));
      const tcpPorts = adoptedDeployment.ports.filter(({ protocol }) => protocol === "tcp");
      const getOutages = watchForOutages(site.cloud, { ...adoptedDeployment, ports: tcpPorts });
      await synthEdit(site, {
        takeover: undefined,
        renewer: undefined,
        "names.renewerVms": undefined,
        "servers.probes": undefined,
        "servers.zones": undefined,
      });
      await site.apply();
      expect(getOutages()).toEqual([]);
      await synthEdit(site, {
        forwarding: undefined,
        ports: tcpPorts.map(({ name, port }) => ({ name, port })),
      });
      await site.apply();
      expect(listCloudResources(site, "forwardingRules")).toMatchObject([
        { IPProtocol: "L3_DEFAULT" },
      ]);
      expect(getOutages()).toEqual([]);
      expect(await site.planChanges()).toEqual([]);
    }),
);

test.concurrent("OpenTofu resumes a takeover that failed before its rolling updates", () =>
  runInProject({ binary: "tofu" }, async (site) => {
    await adoptUpstreamSite(site, buildUpstreamSite("vm"));
    const removeFault = injectFault(site.cloud, { method: "PATCH", path: /Managers/, fault: 403 });
    await expect(site.apply()).rejects.toThrow(/does not have permission/);
    expect(listDeleteRequests(site)).toEqual([]);

    removeFault();
    await site.apply();
    expect(await site.planChanges()).toEqual([]);
  }),
);

test.concurrent(
  "upstream VMs keep receiving traffic after a failed rolling update, until a later apply succeeds",
  () =>
    runInProject({}, async (site) => {
      await adoptUpstreamSite(site, buildUpstreamSite());
      const restoreHealth = failNewVms(site.cloud);
      await expect(site.apply()).rejects.toThrow(/Quota 'CPUS' exceeded/);
      await expect(site.apply()).rejects.toThrow(/Quota 'CPUS' exceeded/);
      expect(findResource(site, "/all-in").targetTags ?? []).toEqual([]);

      const image = `${REGION}-docker.pkg.dev/${PROJECT}/wpt-live/server@${makeDigest(3)}`;
      await synthEdit(site, { "images.server": image });
      site.cloud.addInterceptor({
        method: "PATCH",
        path: /Managers\/web$/,
        phase: "after",
        handler: restoreHealth,
      });
      await site.apply();
      expectOrder(site, ROLLING_UPDATE, /firewalls\/all-in /);
      expect(await site.planChanges()).toEqual([]);
      expect(listCloudResources(site, "instanceTemplates")).toHaveLength(1);
    }),
);
