// The constructs work in any `TerraformStack`. This module adds what they need from their stack.
import { Aspects, type TerraformStack } from "cdktf";
import type { Construct } from "constructs";
import { isGoogleProvider } from "./project";
import { PROVIDER_VERSION } from "./provider-version";
import { useHclWriter } from "./stack-output";
import { addUniqueNameValidation } from "./unique-names";

const configuredStacks = new WeakSet<TerraformStack>();

/** Makes versions comparable as strings. A numeric `localeCompare` takes 10 ms to load ICU. */
const padVersion = (version: string): string =>
  version.replace(/\d+/g, (digits) => digits.padStart(6, "0"));

/**
 * CDKTF requires the provider version of the bindings, and the last prebuilt ones are older than the
 * constructs need. Newer bindings, and a stack's `addOverride`, keep their version.
 */
function raiseProviderVersion(construct: Construct): void {
  const metadata = isGoogleProvider(construct) ? construct.terraformGeneratorMetadata : undefined;
  if (!metadata?.providerVersion) return;
  if (padVersion(metadata.providerVersion) < padVersion(PROVIDER_VERSION)) {
    Object.assign(metadata, { providerVersion: PROVIDER_VERSION });
  }
}

export function configureStack(stack: TerraformStack): void {
  if (configuredStacks.has(stack)) return;
  configuredStacks.add(stack);
  useHclWriter(stack);
  addUniqueNameValidation(stack);
  Aspects.of(stack).add({ visit: raiseProviderVersion });
}
