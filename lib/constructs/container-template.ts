import { ComputeInstanceTemplate } from "@cdktf/provider-google/lib/compute-instance-template";
import { dependable, Fn, Token } from "cdktf";
import { Construct } from "constructs";
import type * as z from "zod";
import { LAUNCHERS } from "../container/launchers";
import { createObjectSchema, mergeObjectSchemas } from "../schemas/builders";
import { validateProps, type Props } from "../schemas/props";
import { normalizeCpuPlatform } from "../schemas/rules";
import { preserveGuards } from "../terraform/guards";
import { getAppliedKey, InstanceKey } from "../terraform/instance-key";
import { literal } from "../terraform/literal";
import { TerraformData } from "../terraform/terraform-data";
import { nameOrTokenSchema } from "./common-props";
import type { Identity } from "./identity";
import { buildInstanceConfig } from "./instance-config";
import { machinePropsSchema, type MachineProps } from "./machine-props";
import type { Network } from "./network";
import { buildTokenPreconditions } from "./token-preconditions";

const templateOptionsSchema = createObjectSchema({
  /** The prefix of the template's name. Every change creates a new template with a new suffix. */
  name: nameOrTokenSchema,
});
export type ContainerTemplateProps = MachineProps & Props<typeof templateOptionsSchema>;
const containerTemplatePropsSchema: z.ZodType<ContainerTemplateProps> = mergeObjectSchemas(
  machinePropsSchema,
  templateOptionsSchema,
);

/** With a longer `name_prefix`, the provider shortens the unique suffix. */
const MAX_NAME_PREFIX_LENGTH = 36;

/** An instance template for VMs that run one container. */
export class ContainerTemplate extends Construct {
  /** The network of the VMs. */
  readonly network: Network;
  /** The service account of the VMs. */
  readonly identity: Identity;
  /** The machine type, with the default applied. */
  readonly machineType: string;
  /** The resource path of the boot image or image family. */
  readonly bootImage: string;
  /** The instance template. */
  readonly resource: ComputeInstanceTemplate;

  constructor(scope: Construct, id: string, props: ContainerTemplateProps) {
    super(scope, id);
    validateProps(this, containerTemplatePropsSchema, props);
    const { name } = props;
    const { attributes, bootDisk, pinnedImage } = buildInstanceConfig(this, props);
    this.network = props.network;
    this.identity = props.identity;
    this.machineType = attributes.machineType;
    this.bootImage = bootDisk.image;
    const namePrefix = Token.isUnresolved(name)
      ? Fn.substr(name, 0, MAX_NAME_PREFIX_LENGTH)
      : name.slice(0, MAX_NAME_PREFIX_LENGTH);
    const scriptMetadata = props.startupScript && {
      "startup-script": literal(props.startupScript),
    };
    this.resource = new ComputeInstanceTemplate(this, "Default", {
      ...attributes,
      namePrefix: `${namePrefix}-`,
      region: props.network.region,
      metadata: { ...attributes.metadata, ...scriptMetadata },
      minCpuPlatform: normalizeCpuPlatform(props.minCpuPlatform),
      disk: [
        {
          boot: true,
          sourceImage: bootDisk.image,
          diskSizeGb: bootDisk.size,
          diskType: bootDisk.type,
        },
      ],
    });
    const preconditions = buildTokenPreconditions(props.container);
    if (preconditions.length > 0) {
      // On the template, a precondition would crash an apply after a deposed one has been deleted.
      const tokenCheck = new TerraformData(this, "token-check", { value: "" });
      tokenCheck.lifecycle = { precondition: preconditions };
      this.resource.dependsOn = [dependable(tokenCheck)];
    }
    // With the key, a rollback reuses the previous template, so the VMs that still run it stay.
    // A change to any other attribute replaces the template under the same key.
    const { machineType, tags, labels, scheduling } = attributes;
    const { container, launcher = "cloud-init" } = props;
    const key = new InstanceKey(this, "key", {
      name,
      declaration: literal(LAUNCHERS[launcher].render({ ...container, image: "image" })),
      machineType,
      tags,
      labels,
      scheduling,
      bootDisk,
      ...scriptMetadata,
      minCpuPlatform: normalizeCpuPlatform(props.minCpuPlatform),
      identityKey: getAppliedKey(props.identity.resource)?.key,
      hasExternalAddress: props.externalAddress ?? true,
    });
    // A tag and its digest give the same key. The user's own token may be unknown until the apply.
    key.applyWithValue(this.resource, Token.isUnresolved(container.image) ? "" : pinnedImage);
    preserveGuards(this);
  }
}
