// Installs the Python packages that wpt declares for its handlers.
import { existsSync } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { log } from "../../common/log.js";
import { PACKAGES_DIRECTORY } from "../supervisor/process-specs.js";
import { REQUIREMENTS_PATH } from "../supervisor/requirements.js";

/** Returns whether pip installed every requirement of the file. Otherwise it installs none. */
async function runPipInstall(requirementsPath: string): Promise<boolean> {
  // Installing a source distribution would run its code as root.
  const options = ["--only-binary=:all:", "--no-cache-dir", "--target", PACKAGES_DIRECTORY];
  const args = ["-I", "-m", "pip", "install", ...options, "--requirement", requirementsPath];
  const { failed, stderr } = await execa("python3", args, { reject: false });
  if (failed) log.warn({ reason: stderr }, `pip failed to install ${REQUIREMENTS_PATH}`);
  return !failed;
}

/** A failure affects only the handlers that import that package, so it does not fail the build. */
export async function installRequirements(worktree: string): Promise<void> {
  const requirementsPath = join(worktree, REQUIREMENTS_PATH);
  if (!existsSync(requirementsPath) || (await runPipInstall(requirementsPath))) return;
  const contents = new TextDecoder().decode(await readFile(requirementsPath));
  const lines = contents.replace(/\\\r?\n/g, "").split("\n");
  const isGlobalOption = (line: string): boolean =>
    /^\s*-(?![re]|-requirement|-editable)/.test(line);
  const globalOptions = lines.filter(isGlobalOption);
  // pip resolves a relative path in the file against the file's directory.
  const partPath = `${requirementsPath}.part`;
  for (const line of lines.filter((line) => /^\s*[^\s#]/.test(line) && !isGlobalOption(line))) {
    await writeFile(partPath, [...globalOptions, line].join("\n"));
    await runPipInstall(partPath);
  }
  await rm(partPath, { force: true });
}
