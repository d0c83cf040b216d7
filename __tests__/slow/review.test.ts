import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openProject, type Site } from "../e2e/harness";
import { createDeployedSite, listResourceKeys, buildSiteYaml } from "../cli/analysis/deployed-site";

let site: Site;
const runReview = (...args) =>
  site.runUnchecked("wpt-live", "review", "--detailed-exitcode", ...args);

describe("review of the default deployment", () => {
  beforeAll(async () => (site = await createDeployedSite()));
  afterAll(() => site.close());

  const ports = [
    { name: "http", port: 80 },
    { name: "https", port: 443 },
    { name: "extra", port: 8005 },
  ];

  test.each([
    {
      description: "removed ports",
      changes: { ports },
      expectedExitCode: 4,
      outputPattern: /^Site down: ports 8000, .* closed[^]*Opens port 8005 to the internet/,
    },
    {
      description: "a renamed address",
      changes: { names: { address: "a" } },
      expectedExitCode: 3,
      outputPattern: /address\S+\n.*prevent_destroy\n +forced by name/,
    },
  ])(
    "exits with $expectedExitCode for $description",
    async ({ changes, expectedExitCode, outputPattern }) => {
      site.writeDeployment(buildSiteYaml(changes));
      const { stdout, exitCode } = await runReview();
      expect({ stdout, exitCode }).toEqual({
        stdout: expect.stringMatching(outputPattern),
        exitCode: expectedExitCode,
      });
      expect(stdout).not.toContain("terraform_data");
      expect(stdout.split("\n").length).toBeLessThanOrEqual(40);
    },
  );

  test("reinitializes when the locked provider version violates the constraint", async () => {
    site.writeDeployment(buildSiteYaml());
    const lockPath = join(site.stackDir, ".terraform.lock.hcl");
    const lockContent = readFileSync(lockPath, "utf8");
    writeFileSync(lockPath, lockContent.replace(/version += "[\d.]+"/, 'version = "5.0.0"'));
    const { stderr, exitCode } = await runReview();
    expect({ stderr, exitCode }).toEqual({ stderr: "Planning…\nInitialising…", exitCode: 0 });
  });
});

describe("review of a fleet under OpenTofu", () => {
  beforeAll(async () => {
    site = await openProject({ app: "__tests__/cli/analysis/fleet-app.ts", binary: "tofu" });
    await site.run("wpt-live", "deploy", "--yes");
  });
  afterAll(() => site.close());

  function reviewWithContext(context) {
    const cdktfJsonPath = join(site.dir, "cdktf.json");
    writeFileSync(
      cdktfJsonPath,
      JSON.stringify({ ...JSON.parse(readFileSync(cdktfJsonPath, "utf8")), context }),
    );
    return runReview();
  }

  test("reports downtime and exits with 4 when a changed env variable replaces the VMs", async () => {
    const { stdout, exitCode } = await reviewWithContext({ mode: "fast" });
    expect(stdout).toContain("vm-0, vm-1, vm-2: down while it is replaced");
    expect(stdout).toMatch(
      /forced by .*\n +COS 129 .*the newest of cos-129-lts\)\n +variable MODE: slow → fast\n/,
    );
    expect(stdout).not.toMatch(/sensitive|# container/);
    expect(exitCode).toBe(4);
  });

  test("exits with 3 when a new construct ID would delete the data disks", async () => {
    const { stdout, exitCode } = await reviewWithContext({ id: "renamed" });
    expect(stdout.match(/renamed to google_compute_disk/g)).toHaveLength(3);
    expect(exitCode).toBe(3);
  });

  test("reports a VM that was deleted outside Terraform as drift", async () => {
    const key = [...site.cloud.contents.keys()].find((key) => key.endsWith("/instances/vm-1"));
    site.cloud.contents.delete(key);
    const { stdout, exitCode } = await reviewWithContext({});
    expect(stdout).toMatch(/Changed outside Terraform:\n +deleted google_compute_instance/);
    expect(exitCode).toBe(2);
  });
});

test("deploy restores a deleted firewall rule without a flag, but drops a manual DNS value only with its own", async () => {
  site = await createDeployedSite();
  try {
    const { contents } = site.cloud;
    const findPublicRule = () =>
      listResourceKeys(site, "/firewalls/").find((key) =>
        JSON.stringify(contents.get(key)).includes("0.0.0.0/0"),
      );
    const apexKey = listResourceKeys(site, "rrsets").find((key) => key.endsWith("/wpt.example./A"));
    const getApexValues = () => contents.get(apexKey).rrdatas as string[];
    contents.delete(findPublicRule());
    getApexValues().push("198.51.100.9");

    const { all, exitCode } = await site.runUnchecked(
      "wpt-live",
      "deploy",
      "--yes",
      "--allow-downtime",
    );
    expect(all).toContain("Reopens 12 ports. The site is unreachable now.");
    expect(all).toContain("wpt.example. A loses 198.51.100.9");
    expect(exitCode).toBe(4);
    await site.run("wpt-live", "deploy", "--yes", "--allow-record-deletion");
    expect(getApexValues()).toHaveLength(1);
    expect(findPublicRule()).toBeDefined();
  } finally {
    await site.close();
  }
});
