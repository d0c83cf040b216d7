// Waits for an instance group's VMs outside the group's own resource. The provider's wait ignores
// SIGINT, keeps a new group out of the state until it ends, and cannot report why VMs fail.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { App, dependable, TerraformStack, type TerraformResource } from "cdktf";
import { addCustomSynthesis } from "cdktf/lib/synthesize/synthesizer";
import type { Construct } from "constructs";
import { ROLLING_UPDATE_TIMEOUT_MINUTES } from "../schemas/rules";
import { findDefaultProvider } from "../terraform/project";
import { getOutputDirectory } from "../terraform/stack-output";
import { TerraformData } from "../terraform/terraform-data";

const SCRIPT_NAME = "wait-for-rollout.cjs";

/** The provider's credential arguments, by the environment variable that sets the same thing. */
const CREDENTIAL_ARGUMENTS = {
  GOOGLE_CREDENTIALS: "credentials",
  GOOGLE_OAUTH_ACCESS_TOKEN: "accessToken",
  GOOGLE_IMPERSONATE_SERVICE_ACCOUNT: "impersonateServiceAccount",
};

/** Writes the provisioner's script next to the configuration, which then has no local path in it. */
function writeScript(stack: TerraformStack): void {
  const packageRoot = dirname(require.resolve("wpt-live/package.json"));
  const entryPath = join(packageRoot, "cli/rollout/main.ts");
  const scriptPath = join(getOutputDirectory(stack), SCRIPT_NAME);
  mkdirSync(dirname(scriptPath), { recursive: true });
  if (App.of(stack).hclOutput) {
    // Exported HCL must work without this package. Loading esbuild would slow every other synthesis.
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    const { buildSync } = require("esbuild") as typeof import("esbuild");
    buildSync({ entryPoints: [entryPath], outfile: scriptPath, bundle: true, platform: "node" });
  } else {
    const runnerPath = JSON.stringify(join(packageRoot, "bin/run.js"));
    writeFileSync(scriptPath, `require(${runnerPath}).run(${JSON.stringify(entryPath)}, []);\n`);
  }
}

/**
 * Returns a resource that completes when all VMs of `group` are healthy and use `templateLink`. It
 * waits only after the group or the template is replaced, so a VM under repair blocks no other
 * change. A failed or interrupted wait is tainted, and the next apply repeats it.
 */
export function addRolloutWait(
  scope: Construct,
  group: TerraformResource,
  templateLink: string,
  autoscalingMax?: number,
): TerraformResource {
  const provider = findDefaultProvider(scope) ?? {};
  const groupLink = group.getStringAttribute("self_link");
  const environment = {
    ...Object.fromEntries(
      Object.entries(CREDENTIAL_ARGUMENTS).map(([name, key]) => [name, Reflect.get(provider, key)]),
    ),
    INSTANCE_GROUP: groupLink,
    ...(autoscalingMax && { AUTOSCALING_MAX: String(autoscalingMax) }),
    TIMEOUT_SECONDS: String(ROLLING_UPDATE_TIMEOUT_MINUTES * 60),
  };
  const createWait = (id: string, dependsOn?: string[]): TerraformResource => {
    const wait = new TerraformData(scope, id, {
      value: { rollout: groupLink },
      triggersReplace: [groupLink, group.getStringAttribute("creation_timestamp"), templateLink],
    });
    wait.dependsOn = dependsOn;
    wait.lifecycle = { createBeforeDestroy: true };
    // With this interpreter, Terraform's cancellation signals the script, not a parent shell.
    wait.provisioners = [
      { type: "local-exec", interpreter: ["node"], command: SCRIPT_NAME, environment },
    ];
    return wait;
  };
  const wait = createWait("rollout");
  addCustomSynthesis(wait, { onSynthesize: () => writeScript(TerraformStack.of(scope)) });
  // Terraform can save a resource as complete while its provisioner runs. After a SIGKILL at that
  // point, the second wait is still pending.
  return createWait("rollout-check", [dependable(wait)]);
}
