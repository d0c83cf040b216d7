import { GoogleProvider } from "@cdktf/provider-google/lib/provider";
import { TerraformElement, TerraformResource, TerraformStack, type TerraformBackend } from "cdktf";
import type { Construct, Node } from "constructs";
import { createObjectSchema } from "../schemas/builders";
import { bucketNameSchema, regionSchema, scopedProjectIdSchema } from "../schemas/fields";
import { validateProps, type Props } from "../schemas/props";
import { allowToken } from "../schemas/tokens";
import { UserError } from "../user-error";
import { addBackend, clearStaleBackendCache, type StateLocation } from "./backend";
import { configureStack } from "./configure-stack";
import { PROVIDER_VERSION } from "./provider-version";
import { getOutputDirectory } from "./stack-output";

const googleStackSchema = createObjectSchema({
  /** The project ID. It is part of the state's path, so each project has a separate state. */
  project: scopedProjectIdSchema,
  /** The provider's default region. */
  region: allowToken(regionSchema),
  /** The bucket that stores and locks the state. @default terraform.STACK.PROJECT.tfstate, next to cdktf.json */
  stateBucket: bucketNameSchema.optional(),
});
export type GoogleStackProps = Props<typeof googleStackSchema>;

/** Terraform 1.9 added provisioners in `removed` blocks. */
const REQUIRED_TERRAFORM_VERSION = ">= 1.9";

/** A stack with the Google provider, a backend, and logical IDs derived from construct paths. */
export class GoogleStack extends TerraformStack {
  /** @internal */
  protected readonly _provider: GoogleProvider;
  private readonly nodesByAddress = new Map<string, Node>();
  private readonly stateProps: GoogleStackProps;
  private backendSettings?: { readonly location?: StateLocation };

  constructor(scope: Construct, id: string, props: GoogleStackProps) {
    super(scope, id);
    validateProps(this, googleStackSchema, props);
    const { project, region } = props;
    this.stateProps = { ...props };
    this._provider = new GoogleProvider(this, "google", {
      project,
      region,
      // Changing this option later would replace every instance template.
      addTerraformAttributionLabel: false,
      // On SIGINT, the provider abandons a batched IAM change that takes effect, and never records it.
      batching: [{ enableBatching: false }],
    });
    this.addOverride("terraform.required_providers.google.version", PROVIDER_VERSION);
    this.addOverride("terraform.required_version", REQUIRED_TERRAFORM_VERSION);
    configureStack(this);
  }

  /** Joins the construct IDs with `_`. As in CDKTF, the ID "Default" is omitted. */
  protected override allocateLogicalId(element: TerraformElement | Node): string {
    const node = element instanceof TerraformElement ? element.node : element;
    const id = node.scopes
      .slice(this.node.scopes.length)
      .map((scope) => scope.node.id.replace(/[^-\w]/g, "-"))
      .filter((part) => part !== "Default")
      .join("_");
    // CDKTF would silently merge two elements of one type and ID.
    const type = "terraformResourceType" in element ? element.terraformResourceType : "";
    const address = `${TerraformResource.isTerraformResource(element) ? "" : "data."}${type}.${id}`;
    const existingNode = this.nodesByAddress.get(address) ?? node;
    if (existingNode !== node) {
      throw new UserError(
        `${existingNode.path} and ${node.path} both have the ID ${id}; rename one`,
      );
    }
    this.nodesByAddress.set(address, node);
    return id;
  }

  /** The default backend is added at synthesis, so that the user can add another one first. */
  override ensureBackendExists(): TerraformBackend {
    const { project, stateBucket } = this.stateProps;
    this.backendSettings ??= { location: addBackend(this, project, stateBucket) };
    return super.ensureBackendExists();
  }

  /** `Testing.synth` calls this without `prepareStack`. */
  override toTerraform(): ReturnType<TerraformStack["toTerraform"]> {
    this.ensureBackendExists();
    return super.toTerraform();
  }

  override prepareStack(): void {
    // CDKTF resolves every token an extra time, only to find references to other stacks.
    const stackCount = this.node.root.node.findAll().filter(TerraformStack.isStack).length;
    if (stackCount > 1) super.prepareStack();
    else this.ensureBackendExists();
    const location = this.backendSettings?.location;
    if (location) clearStaleBackendCache(getOutputDirectory(this), location);
  }
}
