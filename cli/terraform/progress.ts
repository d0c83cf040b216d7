// Summarizes the messages of `terraform apply -json` in one line per component.
import { styleText } from "node:util";
import { getComponent } from "./components";
import { getUnkeyedAddress, mergeKeyedInstances } from "./instance-keys";
import type { Plan, ResourceChange } from "./plan";
import { isRolloutProgress, isRolloutWait } from "./rollout-wait";
import type { Operation, UiMessage } from "./ui-messages";

/** The interval between two "in progress" lines, so that a long wait does not look like a hang. */
const HEARTBEAT_INTERVAL_MS = 60_000;
const LABEL_WIDTH = "Certificate renewer".length;
const PAST_TENSES: Readonly<Record<string, string>> = {
  create: "created",
  update: "updated",
  replace: "replaced",
  delete: "deleted",
};
const VERBOSE_MESSAGE_TYPES = /^(apply_|provision_|change_summary)/;

interface ComponentProgress {
  readonly name: string;
  /** The cloud resources that the plan changes. */
  readonly resources: ResourceChange[];
  pendingOperationCount: number;
  state: "pending" | "failed" | "done";
}

export function formatDuration(durationMs: number): string {
  const seconds = Math.round(durationMs / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

const formatActionCounts = (resources: readonly ResourceChange[]): string =>
  Object.entries(PAST_TENSES)
    .flatMap(([action, pastTense]) => {
      const count = resources.filter((resource) => resource.action === action).length;
      return count ? `${count} ${pastTense}` : [];
    })
    .join(", ");

export class ProgressReporter {
  private readonly componentsByAddress = new Map<string, ComponentProgress>();
  private readonly components = new Map<string, ComponentProgress>();
  private readonly startTime = Date.now();
  private lastPrintTime = this.startTime;

  /** With `verbose`, prints Terraform's own lines instead. */
  constructor(
    plan: Plan,
    private readonly verbose = false,
  ) {
    for (const resource of mergeKeyedInstances(plan).resources) {
      const isInternal = resource.type === "terraform_data";
      if (!PAST_TENSES[resource.action] || (isInternal && !isRolloutWait(resource))) continue;
      const name = getComponent(resource);
      const component = this.components.getOrInsertComputed(name, () => ({
        name,
        resources: [],
        pendingOperationCount: 0,
        state: "pending",
      }));
      if (!isInternal) component.resources.push(resource);
      component.pendingOperationCount += resource.action === "replace" ? 2 : 1;
      this.componentsByAddress.set(getUnkeyedAddress(resource), component);
    }
  }

  handleMessage({ type, hook, "@message": text }: UiMessage): void {
    if (this.verbose) {
      if (VERBOSE_MESSAGE_TYPES.test(type)) console.log(text);
      return;
    }
    if (!hook) return;
    const { addr: address, resource_type: resourceType } = hook.resource;
    const component = this.componentsByAddress.get(
      getUnkeyedAddress({ address, type: resourceType }),
    );
    if (!component || component.state === "failed") return;
    if (type === "apply_errored") {
      component.state = "failed";
      this.printLine(component.name, `failed at ${hook.resource.addr}`, "red");
    } else if (type === "apply_complete" && --component.pendingOperationCount === 0) {
      this.completeComponent(component);
    } else if (hook.output && isRolloutProgress(hook.output)) {
      this.printStatus(component.name, hook.output);
    } else if (type === "apply_progress") this.printHeartbeat(component, hook);
  }

  /** Prints the state of a slow operation, such as the number of healthy VMs. */
  private printStatus(componentName: string, status: string): void {
    this.printLine(componentName, status, "dim");
  }

  /** Call after the apply has succeeded. */
  printTotal(): void {
    if (this.verbose) return;
    const components = [...this.components.values()];
    for (const component of components) {
      if (component.state !== "done") this.completeComponent(component);
    }
    const counts = formatActionCounts(components.flatMap(({ resources }) => resources));
    const duration = formatDuration(Date.now() - this.startTime);
    console.log(styleText("bold", `Done in ${duration}: ${counts || "only the state changed"}.`));
  }

  private completeComponent(component: ComponentProgress): void {
    component.state = "done";
    this.printLine(component.name, formatActionCounts(component.resources) || "done", "green");
  }

  private printHeartbeat({ name }: ComponentProgress, { resource }: Operation): void {
    if (Date.now() - this.lastPrintTime < HEARTBEAT_INTERVAL_MS) return;
    this.printStatus(name, `waiting for ${resource.addr}`);
  }

  /** `styleText` adds color only if standard output is a terminal. */
  private printLine(label: string, text: string, color: "red" | "green" | "dim"): void {
    this.lastPrintTime = Date.now();
    const elapsed = formatDuration(this.lastPrintTime - this.startTime);
    console.log(`${styleText(color, label.padEnd(LABEL_WIDTH))}  ${text} (${elapsed})`);
  }
}
