import { globSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { readReattachJson } from "../../cli/terraform/shared-provider";

/**
 * Starts the Google provider from `mirror`, for Terraform processes that get `reattachJson` in
 * TF_REATTACH_PROVIDERS. Otherwise each process starts several providers, which costs a third of
 * its CPU time. The provider holds one configuration, so it cannot serve provider aliases.
 * @see https://developer.hashicorp.com/terraform/plugin/debugging
 */
export async function startSharedProvider(mirror: string, env: Record<string, string>) {
  const [executable] = globSync(join(mirror, "*/hashicorp/google/*/*/terraform-provider-*"));
  const provider = execa(executable, ["-debug"], {
    env: { ...env, PLUGIN_UNIX_SOCKET_DIR: env.HOME },
    extendEnv: false,
    stderr: "ignore",
    reject: false,
  });
  const reattachJson = await readReattachJson(provider.stdout);
  if (!reattachJson)
    throw new Error(`${executable} exited without printing TF_REATTACH_PROVIDERS.`);
  return { reattachJson, [Symbol.dispose]: () => provider.kill("SIGKILL") };
}
