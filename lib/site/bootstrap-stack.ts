import { ArtifactRegistryRepository } from "@cdktf/provider-google/lib/artifact-registry-repository";
import { ProjectService } from "@cdktf/provider-google/lib/project-service";
import { dependable, LocalBackend } from "cdktf";
import type { Construct } from "constructs";
import { IMAGE_REPOSITORY } from "../config/names";
import type { Deployment } from "../config/schema";
import { restrictObjectReaders, PrivateBucket } from "../constructs/private-bucket";
import { parseImageReference, type RegistryPath } from "../schemas/image-reference";
import { GoogleStack } from "../terraform/google-stack";

const REQUIRED_APIS = [
  "artifactregistry",
  "cloudscheduler",
  "compute",
  "dns",
  "iam",
  "iamcredentials",
  "iap",
  "logging",
  "monitoring",
  "oslogin",
  "run",
  "serviceusage",
  "storage",
  "sts",
];

export type Repository = Pick<RegistryPath, "location" | "repository">;

/** Returns the project's repositories that `images` names, or the default one if it names none. */
export function listRepositories({ project, region, images }: Deployment): Repository[] {
  const repositories = Object.values(images)
    .filter((image) => image.includes("-docker.pkg.dev/"))
    .flatMap((image) => parseImageReference(image).registry ?? [])
    .filter((registry) => registry.project === project)
    .map(
      ({ location, repository }) =>
        [`${location}/${repository}`, { location, repository }] as const,
    );
  if (repositories.length === 0) return [{ location: region, repository: IMAGE_REPOSITORY }];
  return [...new Map(repositories).values()];
}

/** Which bootstrap resources already exist in the project. */
export interface ExistingResources {
  readonly missingRepositories: readonly Repository[];
  /** Set if the state bucket exists. `readers` are the members of its legacy object reader role. */
  readonly stateBucket?: { readonly readers: readonly string[] };
}

/**
 * The prerequisites of a site's first plan. All sites in a project share these resources, so no
 * state manages them: each run starts with an empty state and creates only the missing ones.
 */
export class BootstrapStack extends GoogleStack {
  constructor(
    scope: Construct,
    { project, region, stateBucket }: Pick<Deployment, "project" | "region" | "stateBucket">,
    existingResources: ExistingResources,
  ) {
    super(scope, "bootstrap", { project, region });
    // One request enables all APIs. An abandoned batch loses nothing, because no state is kept.
    this._provider.batching = [{ sendAfter: "200ms", enableBatching: true }];
    new LocalBackend(this, { path: "terraform.tfstate" });
    const enableApi = (api: string, dependsOn?: ProjectService[]): ProjectService =>
      new ProjectService(this, api, { service: `${api}.googleapis.com`, dependsOn });
    // After it enables any API, the provider reads the project through Resource Manager.
    const resourceManager = enableApi("cloudresourcemanager");
    const dependsOn = REQUIRED_APIS.map((api) => enableApi(api, [resourceManager]));
    for (const { location, repository } of existingResources.missingRepositories) {
      new ArtifactRegistryRepository(this, `${location}-${repository}`, {
        repositoryId: repository,
        location,
        format: "DOCKER",
        dependsOn,
      });
    }
    if (!stateBucket) return;
    if (!existingResources.stateBucket) {
      const { resource } = new PrivateBucket(this, "state", {
        name: stateBucket,
        location: region,
        keepVersionsDays: 90,
      });
      resource.dependsOn = dependsOn.map(dependable);
      return;
    }
    const { readers } = existingResources.stateBucket;
    const members = readers.filter((member) => !member.startsWith("projectViewer:"));
    if (members.length < readers.length) restrictObjectReaders(this, "state", stateBucket, members);
  }
}
