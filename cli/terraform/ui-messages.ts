// The messages that `terraform plan -json` and `terraform apply -json` print, one per line.
// @see https://developer.hashicorp.com/terraform/internals/machine-readable-ui
import { getRolloutError } from "./rollout-wait";

/** An action that Terraform performs on one resource. */
export interface Operation {
  readonly resource: { readonly addr: string; readonly resource_type: string };
  readonly action?: string;
  /** One line of a provisioner's output. */
  readonly output?: string;
}

export interface UiMessage {
  readonly type: string;
  readonly "@message": string;
  readonly hook?: Operation;
  readonly diagnostic?: {
    readonly severity: "error" | "warning";
    readonly summary: string;
    readonly detail: string;
    readonly address?: string;
    readonly snippet?: { readonly context?: string | null };
  };
  /** The resource counts of a `change_summary`. */
  readonly changes?: Readonly<Record<"add" | "change" | "remove", number>>;
  /** `value` is absent for a sensitive output. */
  readonly outputs?: Readonly<Record<string, { readonly value?: unknown }>>;
}

/** Formats each distinct error diagnostic in `messages`. */
export function formatErrors(messages: readonly UiMessage[]): string[] {
  const errors = messages.flatMap(({ diagnostic }) => {
    if (diagnostic?.severity !== "error") return [];
    const { summary, detail, address, snippet } = diagnostic;
    const rolloutError = getRolloutError(detail);
    if (rolloutError) return rolloutError;
    const location = address ?? snippet?.context;
    return [`Error: ${summary}`, location && `  in ${location}`, detail].filter(Boolean).join("\n");
  });
  return [...new Set(errors)];
}
