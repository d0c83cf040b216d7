import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { App, TerraformStack } from "cdktf";
import { loadDeployment } from "../../lib/config/load";
import type { Deployment } from "../../lib/config/schema";
import {
  LEGACY_OBJECT_OWNER_ROLE,
  LEGACY_OBJECT_READER_ROLE,
} from "../../lib/constructs/private-bucket";
import {
  BootstrapStack,
  listRepositories,
  type ExistingResources,
  type Repository,
} from "../../lib/site/bootstrap-stack";
import { getCiAccountName, CiStack, getCiStackId } from "../../lib/site/ci-stack";
import { createApp } from "../../lib/terraform/app";
import { getStatePrefix } from "../../lib/terraform/state-location";
import { UserError } from "../../lib/user-error";
import { createGoogleClient, type GoogleClient, type GoogleApiError } from "../google/client";
import { formatDuration } from "../terraform/progress";
import { runTerraform, runTerraformUnchecked } from "../terraform/runner";
import { retryTransientErrors } from "../terraform/transient-errors";
import type { UiMessage } from "../terraform/ui-messages";

interface Bucket {
  readonly name: string;
  readonly projectNumber: string;
  readonly versioning?: { readonly enabled: boolean };
  readonly iamConfiguration?: { readonly uniformBucketLevelAccess?: { readonly enabled: boolean } };
}

interface IamPolicy {
  readonly bindings?: readonly { role: string; members: string[]; condition?: object }[];
}

async function hasRepository(
  google: GoogleClient,
  project: string,
  { location, repository: name }: Repository,
): Promise<boolean> {
  const path = `projects/${project}/locations/${location}/repositories/${name}`;
  const repository = await google
    .get<{ format: string }>("ARTIFACT_REGISTRY", path)
    .catch((error: GoogleApiError) => {
      if (!error.isApiDisabled) throw error;
    });
  if (repository && repository.format !== "DOCKER") {
    throw new UserError(
      `${path} has format ${repository.format}, not DOCKER. Name another repository in images.`,
    );
  }
  return Boolean(repository);
}

async function findStateBucket(
  google: GoogleClient,
  { project, stateBucket: name }: Deployment,
): Promise<ExistingResources["stateBucket"]> {
  if (!name) return undefined;
  const bucket = await google.get<Bucket>("STORAGE", `b/${name}`).catch((error: Error) => {
    const hint = "If someone else owns that bucket name, choose another stateBucket.";
    throw new UserError(`${error.message}\n${hint}`);
  });
  if (!bucket) return undefined;

  // Resource Manager, which has the project's number, may not be enabled yet.
  const bucketList = await google.get<{ items?: Bucket[] }>(
    "STORAGE",
    `b?project=${project}&prefix=${name}`,
  );
  if (!bucketList?.items?.some((item) => item.name === name)) {
    throw new UserError(
      `The bucket ${name} belongs to project number ${bucket.projectNumber}, not to ${project}. ` +
        "Its owner could read and change the state, so choose another stateBucket.",
    );
  }
  // The bucket may be shared, so bootstrap reports these settings instead of changing them.
  const createBucketError = (reason: string, ...commands: string[]): UserError =>
    new UserError(
      `The bucket ${name} exists, but ${reason}. Choose another stateBucket, or run:` +
        commands.map((command) => `\n  gcloud storage buckets ${command}`).join(""),
    );
  if (!bucket.versioning?.enabled) {
    throw createBucketError("has versioning disabled", `update gs://${name} --versioning`);
  }
  if (!bucket.iamConfiguration?.uniformBucketLevelAccess?.enabled) {
    throw createBucketError(
      "lacks uniform bucket-level access, so its object ACLs may let project Viewers read the state",
      // Uniform access disables the ACLs through which project Owners read the objects.
      `add-iam-policy-binding gs://${name} --member projectOwner:${project} --role ${LEGACY_OBJECT_OWNER_ROLE}`,
      `update gs://${name} --uniform-bucket-level-access`,
    );
  }

  const path = `b/${name}/iam?optionsRequestedPolicyVersion=3`;
  const { bindings = [] } = (await google.get<IamPolicy>("STORAGE", path)) ?? {};
  const binding = bindings.find(
    ({ role, condition }) => role === LEGACY_OBJECT_READER_ROLE && !condition,
  );
  return { readers: binding?.members ?? [] };
}

function formatChanges(messages: readonly UiMessage[]): string {
  const { add, change, remove } = messages.findLast(({ changes }) => changes)?.changes ?? {};
  const counts = [
    add && `${add} created`,
    change && `${change} updated`,
    remove && `${remove} deleted`,
  ];
  return counts.filter(Boolean).join(", ") || "no changes";
}

/** Synthesizes and applies a stack in a temporary directory, and returns its outputs. */
async function applyStack(
  label: string,
  createStack: (app: App) => TerraformStack,
): Promise<UiMessage["outputs"]> {
  const startTime = Date.now();
  mkdirSync("cdktf.out", { recursive: true });
  const temporaryDirectory = mkdtempSync(join("cdktf.out", "bootstrap-"));
  const app = createApp(join(temporaryDirectory, "out"));
  const stack = createStack(app);
  app.synth();
  const cwd = join(app.outdir, app.manifest.forStack(stack).workingDirectory);
  await runTerraform(cwd, ["init"]);
  const { exitCode, errorText, messages } = await retryTransientErrors(() =>
    runTerraformUnchecked(cwd, ["apply", "-auto-approve"], { onMessage: () => {} }),
  );
  // On failure, keep temporaryDirectory: it may contain a state that Terraform could not upload.
  if (exitCode !== 0) {
    throw new UserError(
      `${errorText}\n\nThe bootstrap failed. Fix the error above and run it again.`,
    );
  }
  rmSync(temporaryDirectory, { recursive: true });
  console.log(`${label}: ${formatChanges(messages)} (${formatDuration(Date.now() - startTime)})`);
  return messages.findLast(({ outputs }) => outputs)?.outputs;
}

/** Creates, updates or deletes the CI service accounts, and returns the summary's CI entry. */
async function updateCiIdentities(
  google: GoogleClient,
  deployment: Deployment,
  bucket: string,
): Promise<string> {
  const { name, project, ci } = deployment;
  const stateObjectName = `${getStatePrefix(getCiStackId(name), project)}/default.tfstate`;
  const stateObject = await google.get(
    "STORAGE",
    `b/${bucket}/o/${encodeURIComponent(stateObjectName)}`,
  );
  if (!stateObject && !ci.github) return "none; set ci.github to plan and deploy without keys";

  const deployerEmail = `${getCiAccountName(name, "deploy")}@${project}.iam.gserviceaccount.com`;
  if (
    !stateObject &&
    (await google.get("IAM", `projects/${project}/serviceAccounts/${deployerEmail}`))
  ) {
    throw new UserError(
      `${deployerEmail} exists, but gs://${bucket} has no CI state. If stateBucket has changed, run:\n` +
        `  gcloud storage cp gs://OLD_BUCKET/${stateObjectName} gs://${bucket}/${stateObjectName}`,
    );
  }
  const outputs = await applyStack("CI identities", (app) => new CiStack(app, deployment, bucket));
  if (!ci.github)
    return "none; the planner and deployer are deleted, so delete GitHub's WPT_LIVE_ variables";
  const { repository } = ci.github;
  const commands = Object.entries(outputs ?? {}).map(
    ([variable, { value }]) => `gh variable set ${variable} --repo ${repository} --body ${value}`,
  );
  return `${repository}; set its variables with:\n\n${commands.join("\n")}`;
}

export async function runBootstrap(): Promise<void> {
  const deployment = loadDeployment();
  const { project, stateBucket } = deployment;
  console.log(`Bootstrapping the project ${project}. Enabling its APIs can take minutes.`);
  const google = await createGoogleClient();
  // Validate existing resources first, so that a failed check leaves the project unchanged.
  const repositories = listRepositories(deployment);
  const missingRepositories: Repository[] = [];
  for (const repository of repositories) {
    if (!(await hasRepository(google, project, repository))) missingRepositories.push(repository);
  }
  const existingResources = {
    missingRepositories,
    stateBucket: await findStateBucket(google, deployment),
  };
  await applyStack(
    "APIs and storage",
    (app) => new BootstrapStack(app, deployment, existingResources),
  );
  const ciSummary = stateBucket
    ? await updateCiIdentities(google, deployment, stateBucket)
    : "none";
  console.log(`
The project is ready for \`wpt-live images\` and \`wpt-live deploy\`.
  Images  ${repositories.map(({ location, repository }) => `${location}-docker.pkg.dev/${project}/${repository}`).join(", ")}
  State   ${stateBucket ? `gs://${stateBucket}` : "a local file; set stateBucket and run this again to share and lock it"}
  CI      ${ciSummary}`);
}
