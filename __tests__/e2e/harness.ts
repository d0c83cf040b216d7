// Runs Terraform and the Google provider against the emulator, in a temporary project directory.
// The emulator runs in the test process, so a synchronous child process would deadlock.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { App, LocalBackend, TerraformBackend, TerraformStack } from "cdktf";
import { execa, type Options } from "execa";
import { join as shellJoin } from "shlex";
import { parseDeployment } from "../../lib/config/load";
import { GoogleStack } from "../../lib/terraform/google-stack";
import { startEmulator, type EmulatorOptions } from "../../emulator/server";
import { seedPrerequisites } from "../../cli/commands/rehearse/prerequisites";
import { openSandbox } from "../../cli/commands/rehearse/sandbox";
import { findToolchain } from "../../cli/commands/rehearse/toolchain";
import { getTuningEnv } from "../../cli/terraform/runner";
import { findDiscoveryDocuments, findTestTool } from "../../scripts/test-tools";
import { ROOT } from "../support/deployments";
import { DiscoveryValidator } from "./discovery";
import { deployWithCache } from "./deploy-cache";
import { startSharedProvider } from "./shared-provider";

export { ROOT };

export interface ProjectOptions extends EmulatorOptions {
  /** The YAML of the deployment file, or its path relative to the repository root. */
  config?: string;
  /** The app that `cdktf` runs, relative to the repository root. @default "main.ts" */
  app?: string;
  /** Whether to seed existing DNS zones, the state bucket and images. @default !apisDisabled */
  seed?: boolean;
  binary?: "tofu";
  /** Whether to check requests against Google's discovery documents. @default true */
  validateRequests?: boolean;
}

/** Returns the path of the linter `name`, or undefined if that linter is unavailable. */
export const findTestProgram = (name) => findTestTool(ROOT, name);

/** Removes the hash by which the constructs key a resource from `address`. */
export const removeInstanceKey = (address: string) => address.replace(/\["[0-9a-f]{4}"\]$/, "");

/** Returns "ADDRESS: ACTIONS" for each change in `plan`, such as "google_x.y: delete,create". */
export function listChanges(plan): string[] {
  return (plan.resource_changes ?? [])
    .filter(({ change }) => !["no-op", "read"].includes(change.actions.join()))
    .map(({ address, change }) => `${removeInstanceKey(address)}: ${change.actions.join()}`)
    .sort();
}

/** Returns the emulator's resources in `collection`, such as "firewalls". */
export const listCloudResources = (site: Site, collection: string) =>
  [...site.cloud.contents]
    .filter(([key]) => key.split("/").at(-2) === collection)
    .map(([, value]) => value);

/** Creates a temporary directory with a cdktf.json that runs `app`. */
export function createProjectDirectory(app = "main.ts") {
  const projectDirectory = mkdtempSync(join(tmpdir(), "wpt live "));
  const cdktfJson = JSON.parse(readFileSync(join(ROOT, "cdktf.json"), "utf8"));
  cdktfJson.app = shellJoin(["node", join(ROOT, "bin/run.js"), resolve(ROOT, app)]);
  writeFileSync(join(projectDirectory, "cdktf.json"), JSON.stringify(cdktfJson));
  return projectDirectory;
}

export type Site = Awaited<ReturnType<typeof openProject>>;

export async function openProject(options: ProjectOptions = {}) {
  const { config, app, binary, seed = !options.apisDisabled, validateRequests = true } = options;
  const toolchain = await findToolchain(ROOT, binary);
  const discoveryDirectory = validateRequests && (await findDiscoveryDocuments(ROOT));
  const cloud = await startEmulator(options);
  const violations = discoveryDirectory
    ? new DiscoveryValidator(discoveryDirectory).watchEmulator(cloud)
    : new Set();
  const projectDirectory = createProjectDirectory(app);
  const { cwd: dir, env } = openSandbox(projectDirectory, toolchain, cloud);
  Object.assign(env, { NO_COLOR: "1" }, getTuningEnv());
  const deploymentPath = join(dir, "deployment.yaml");
  const outdir = join(dir, "cdktf.out");
  let initializedSettings: string;
  let canShareProvider = false;
  let sharedProvider: ReturnType<typeof startSharedProvider> | undefined;

  const spawnCommand = (command: string, args: string[], execOptions: Options = {}) =>
    execa(command, args, {
      cwd: dir,
      env,
      extendEnv: false,
      all: true,
      stdin: "ignore",
      ...execOptions,
    });

  const savePlan = (args: string[]) =>
    site.runTerraform("plan", "-no-color", "-out=test.tfplan", ...args);
  const showPlan = async () =>
    JSON.parse((await site.runTerraform("show", "-json", "test.tfplan")).stdout);

  const site = {
    cloud,
    /** The working directory of commands: contains deployment.yaml, cdktf.out and local state. */
    dir,
    /** The complete environment for commands. Pass it to execa with `extendEnv: false`. */
    env,

    /** The directory of the first synthesized stack. */
    get stackDir(): string {
      const { stacks } = JSON.parse(readFileSync(join(outdir, "manifest.json"), "utf8"));
      return join(outdir, "stacks", Object.keys(stacks)[0]);
    },

    /** Overwrites deployment.yaml. `deploymentYaml` must be valid unless `seed` is false. */
    writeDeployment(deploymentYaml: string) {
      writeFileSync(deploymentPath, deploymentYaml);
      if (seed) seedPrerequisites(cloud, parseDeployment(deploymentYaml));
    },

    /** Runs `command` in `dir`, and rejects with the command's output on a non-zero exit code. */
    run: (command: string, ...args: string[]) => spawnCommand(command, args),
    /** Like `run`, but resolves for any exit code. */
    runUnchecked: (command: string, ...args: string[]) =>
      spawnCommand(command, args, { reject: false }),
    runCdktf: (...args: string[]) => spawnCommand("cdktf", args),
    /** Runs Terraform in `stackDir`, which `synth` or a cdktf command must have created. */
    async runTerraform(...args: string[]) {
      // With a shared provider, `init` would not install the provider for other commands.
      const provider =
        canShareProvider &&
        args[0] !== "init" &&
        (await (sharedProvider ??= startSharedProvider(toolchain.mirror, env)));
      return spawnCommand("terraform", args, {
        cwd: site.stackDir,
        env: { ...env, ...(provider && { TF_REATTACH_PROVIDERS: provider.reattachJson }) },
      });
    },

    /** Synthesizes `build` (default: deployment.yaml), and runs `init` if the `terraform` block changed. */
    async synth(build?: (app: App) => unknown) {
      const cdktfApp = new App({ outdir });
      if (build) build(cdktfApp);
      else {
        const { WptLiveStack } = await import("../../lib/site/wpt-live-stack");
        new WptLiveStack(cdktfApp, parseDeployment(readFileSync(deploymentPath, "utf8")));
      }
      for (const stack of cdktfApp.node.children.filter(TerraformStack.isStack)) {
        if (stack instanceof GoogleStack) continue;
        if (stack.node.findAll().some(TerraformBackend.isBackend)) continue;
        new LocalBackend(stack, { path: "../../../terraform.tfstate" });
      }
      cdktfApp.synth();
      const { terraform, provider } = JSON.parse(
        readFileSync(join(site.stackDir, "cdk.tf.json"), "utf8"),
      );
      canShareProvider = binary !== "tofu" && provider?.google?.length === 1;
      const settings = JSON.stringify([site.stackDir, terraform]);
      if (settings !== initializedSettings)
        await site.runTerraform("init", "-no-color", "-reconfigure");
      initializedSettings = settings;
    },

    apply: (...args: string[]) => site.runTerraform("apply", "-no-color", "-auto-approve", ...args),

    /** Runs `synth` and the initial `apply`, or restores that apply's result from the cache. */
    async deploy(build?: (app: App) => unknown) {
      await site.synth(build);
      const configuration = readFileSync(join(site.stackDir, "cdk.tf.json"), "utf8");
      await deployWithCache(cloud, dir, toolchain.binary + configuration, site.apply);
    },

    /** Saves a plan to test.tfplan, and returns the output of `terraform show -json`. */
    async plan(...args: string[]) {
      await savePlan(args);
      return showPlan();
    },

    /** Returns `listChanges` of a new plan: `[]` for an empty plan. */
    async planChanges(...args: string[]) {
      const { stdout } = await savePlan(args);
      return /^No changes\./m.test(stdout) ? [] : listChanges(await showPlan());
    },

    /** Returns the parsed state from the local or gcs backend. */
    pullState: async () => JSON.parse((await site.runTerraform("state", "pull")).stdout),

    /** Deletes the project. Throws if a request had no emulator route or violated a discovery document. */
    async close() {
      (await sharedProvider)?.[Symbol.dispose]();
      await cloud.close();
      rmSync(projectDirectory, { recursive: true, force: true });
      if (cloud.unknownRoutes.length > 0) {
        throw new Error(`Requests with no emulator route:\n${cloud.unknownRoutes.join("\n")}`);
      }
      if (violations.size > 0) {
        throw new Error(`Discovery document violations:\n${[...violations].join("\n")}`);
      }
    },
  };

  if (config) {
    const path = resolve(ROOT, config);
    site.writeDeployment(
      !config.includes("\n") && existsSync(path) ? readFileSync(path, "utf8") : config,
    );
  }
  return site;
}
