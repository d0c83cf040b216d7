import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { createProjectDirectory, ROOT } from "../e2e/harness";

let projectDirectory: string;
const getProjectPath = (name) => join(projectDirectory, name);
const runRehearsal = (...args: string[]) =>
  execa("node", [join(ROOT, "bin/wpt-live.js"), "rehearse", ...args], {
    cwd: projectDirectory,
    env: { GOOGLE_CREDENTIALS: "not for a rehearsal", WPT_LIVE_CONFIG: "" },
    all: true,
    stdin: "ignore",
    // Start a new process group, as a shell does, so that a test can signal the group.
    detached: true,
  });

beforeEach(() => {
  projectDirectory = createProjectDirectory();
  mkdirSync(join(ROOT, ".tools"), { recursive: true });
  symlinkSync(join(ROOT, ".tools"), getProjectPath(".tools"));
  cpSync(join(ROOT, "examples/classic.yaml"), getProjectPath("deployment.yaml"));
});
afterEach(() => rmSync(projectDirectory, { recursive: true }));

test("rehearse leaves the project's state and files unchanged, and persists the emulator between commands", async () => {
  writeFileSync(getProjectPath("terraform.wpt-tot.wpt-live.tfstate"), "real state");
  expect((await runRehearsal()).stdout).toMatch(/No changes[^]*passed/);

  appendFileSync(getProjectPath("deployment.yaml"), "  sshFirewall: renamed\n");
  const originalYaml = readFileSync(getProjectPath("deployment.yaml"), "utf8");
  expect((await runRehearsal("--", "cdktf", "diff", "--no-color")).stdout).toContain(
    "1 to add, 1 to change, 1 to destroy",
  );
  expect((await runRehearsal("--", "wpt-live", "pin")).stdout).toContain("the rehearsal's copy");
  expect((await runRehearsal("--", "cat", "deployment.yaml")).stdout).toContain(
    "cosImage: cos-129",
  );

  expect(readFileSync(getProjectPath("deployment.yaml"), "utf8")).toBe(originalYaml);
  expect(readFileSync(getProjectPath("terraform.wpt-tot.wpt-live.tfstate"), "utf8")).toBe(
    "real state",
  );
  expect(existsSync(getProjectPath("cdktf.out"))).toBe(false);
});

test("a rehearsed bootstrap creates the repository and the state bucket", async () => {
  cpSync(join(ROOT, "deployment.yaml"), getProjectPath("deployment.yaml"));
  const { stdout } = await runRehearsal("--", "wpt-live", "bootstrap");
  expect(stdout).toMatch(/^APIs and storage: \d+ created \(.* s\)$/m);
  const keys = Object.keys(
    JSON.parse(readFileSync(getProjectPath(".rehearsal/cloud.json"), "utf8")),
  );
  expect(keys).toContainEqual(expect.stringMatching(/\/repositories\/[^/]+$/));
  expect(keys).toContain("storage/b/my-wpt-project-state");
});

test("rehearse rejects HCL with a local backend path outside the working copy", async () => {
  writeFileSync(
    getProjectPath("main.tf"),
    `terraform {\n  backend "local" { path = "${getProjectPath("real.tfstate")}" }\n}`,
  );
  await runRehearsal("--", "terraform", "init");
  await expect(runRehearsal("--", "terraform", "apply", "-auto-approve")).rejects.toThrow(
    "Refused",
  );
  expect(existsSync(getProjectPath("real.tfstate"))).toBe(false);
});

test("rehearse deploys every stack of a custom app, and fails if the next plan is not empty", async () => {
  const appSource = `
    import { ContainerVm, GoogleStack, Identity, Network, synthesize } from ${JSON.stringify(join(ROOT, "lib"))};
    synthesize((app) => {
      const props = { project: "my-project", region: "us-east1", stateBucket: "my-states" };
      const [vmStack, sharedStack] = ["unstable", "shared"].map((id) => new GoogleStack(app, id, props));
      new ContainerVm(vmStack, "vm", {
        name: "vm-" + Date.now(),
        zone: "us-east1-b",
        network: new Network(sharedStack, "network", { name: "network", region: "us-east1" }),
        identity: new Identity(sharedStack, "identity", { name: "unstable" }),
        container: { image: "us-east1-docker.pkg.dev/my-project/images/app:v1" },
      });
    });`;
  writeFileSync(getProjectPath("main.ts"), appSource);
  symlinkSync(join(ROOT, "node_modules"), getProjectPath("node_modules"));
  cpSync(join(ROOT, "cdktf.json"), getProjectPath("cdktf.json"));
  symlinkSync(join(ROOT, "bin"), getProjectPath("bin"));
  await expect(runRehearsal()).rejects.toThrow(
    /replace google_compute_instance[^]*plan after the deploy is not empty/,
  );
});

test("a rehearsed `cdktf deploy` converges after the previous one received SIGINT", async () => {
  const deployProcess = runRehearsal("--", "cdktf", "deploy", "--auto-approve");
  const deployResult = deployProcess.catch((error) => error);
  await new Promise((resolve) =>
    deployProcess.stdout.on(
      "data",
      (chunk) => /google_.*Creation complete/.test(chunk) && resolve(0),
    ),
  );
  process.kill(-deployProcess.pid, "SIGINT");
  expect((await deployResult).all).not.toContain("Done in");

  await runRehearsal("--", "cdktf", "deploy", "--auto-approve");
  expect((await runRehearsal("--", "cdktf", "diff")).stdout).toContain("No changes.");
});
