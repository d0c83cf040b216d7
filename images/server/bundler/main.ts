// Runs in the image build. Bundles a clone of wpt that serves, and the packages of its handlers.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { parseEnvironment } from "../../common/environment.js";
import { getErrorMessage, log } from "../../common/log.js";
import { runGit } from "../supervisor/git.js";
import { createWptServeSpec } from "../supervisor/process-specs.js";
import { Repository, type Revision } from "../supervisor/repository.js";
import { SERVER_PATHS } from "../supervisor/server-code.js";
import { serverSettingsSchema, type ServerSettings } from "../supervisor/settings.js";
import { getOrStartStash } from "../supervisor/stash.js";
import { Upstream } from "../supervisor/upstream.js";
import { installRequirements } from "./packages.js";
import { findFirstPassing } from "./search.js";

/** The settings that a server requires, and that do not affect whether wpt starts. */
const PLACEHOLDER_ENV = { WPT_HOST: "wpt.test", WPT_ALT_HOST: "not-wpt.test", WPT_BUCKET: "none" };

/** Starts and probes `revision` as the supervisor does, and returns whether it serves. */
async function probeRevision(
  settings: ServerSettings,
  repository: Repository,
  revision: Revision,
): Promise<boolean> {
  const worktree = await repository.stageRevision(revision);
  const spec = createWptServeSpec(settings, await getOrStartStash(settings, worktree));
  try {
    const upstream = await Upstream.start(settings, spec, worktree);
    log.info({ ...revision, silent: upstream.failingListeners }, "wpt passed its probes");
    await upstream.stop();
    return true;
  } catch (error) {
    log.warn({ ...revision, reason: getErrorMessage(error) }, "wpt failed to start");
    return false;
  }
}

/** Returns the latest ancestor of `commit` whose server can serve the tests of `commit`. */
async function findServerCommit(
  settings: ServerSettings,
  repository: Repository,
  commit: string,
): Promise<string | undefined> {
  const historyDirectory = join(settings.stateDirectory, "history");
  await mkdir(historyDirectory);
  await runGit(historyDirectory, ["init", "--bare", "--template="]);
  const source = ["--", settings.repositoryUrl, `${settings.ref}:refs/history`];
  await runGit(historyDirectory, ["fetch", "--quiet", "--no-tags", ...source]);
  const changesArgs = ["rev-list", "--first-parent", commit, "--", ...SERVER_PATHS];
  // The latest change has the same server as `commit`.
  const olderChanges = (await runGit(historyDirectory, changesArgs)).split("\n").slice(1);
  return findFirstPassing(olderChanges, async (serverCommit) => {
    await repository.fetchCommit(historyDirectory, serverCommit);
    return probeRevision(settings, repository, { commit, serverCommit });
  });
}

async function main(): Promise<void> {
  Object.assign(process.env, PLACEHOLDER_ENV);
  const settings = parseEnvironment(serverSettingsSchema);
  process.umask(0o022);
  const repository = new Repository(settings);
  await repository.initialize();
  const commit = await repository.fetchRef();
  const tipRevision = { commit, serverCommit: commit };
  await installRequirements(await repository.stageRevision(tipRevision));

  let serverCommit: string | undefined = commit;
  if (!(await probeRevision(settings, repository, tipRevision))) {
    if (settings.isPinned) throw new Error(`the pinned commit ${commit} does not start`);
    serverCommit = await findServerCommit(settings, repository, commit);
    if (!serverCommit) throw new Error(`neither ${commit} nor an earlier server starts`);
  }
  await repository.exportBundledClone({ commit, serverCommit });
  log.info({ commit, serverCommit }, "wpt bundled");
}

main().catch((error) => {
  log.error({ reason: getErrorMessage(error) }, "failed to bundle wpt");
  process.exit(1);
});
