// Repeats an apply that failed only with errors that do not recur.
import { createPlan, type PlanOptions } from "./planner";
import type { TerraformResult } from "./runner";
import { sleepUnlessInterrupted } from "./signals";
import type { Stack } from "./synthesize";
import type { UiMessage } from "./ui-messages";
import { getValue, getValues } from "./values";

/** The errors that the provider does not retry, keyed by their cause. */
const TRANSIENT_ERRORS = {
  "a new service account has not propagated": /Error 400: Service account \S+ does not exist/,
  "a new custom role has not propagated": /Error 400: Role \(projects\/\S+ does not exist in the/,
  "an API is not enabled yet": /Error 403: .* has not been used in project \S+ before/,
  "a new log-based metric has not propagated": /Error 404: Cannot find metric\(s\) that match/,
  // @see https://github.com/GoogleCloudPlatform/magic-modules/pull/17750
  "Cloud Scheduler is still updating the job": /Error 409: .*sync mutate calls cannot be queued/,
  // Terraform ignores the dependencies of a deposed group, which an interrupted upgrade leaves.
  "a target pool was still in use":
    /Error 400: The resource '\S+\/targetPools\/\S+' is already being used/,
};

/** The sum exceeds the 7 minutes that an IAM change may take to propagate. */
const RETRY_DELAYS_SECONDS = [5, 10, 20, 40, 80, 140, 140];

/** Returns the distinct causes of the errors in `messages`, or `[]` if any error is not transient. */
export function findTransientCauses(messages: readonly UiMessage[]): string[] {
  const causes = messages.flatMap(({ diagnostic }) => {
    if (diagnostic?.severity !== "error") return [];
    const text = `${diagnostic.summary} ${diagnostic.detail}`;
    return [Object.entries(TRANSIENT_ERRORS).find(([, pattern]) => pattern.test(text))?.[0]];
  });
  return causes.every((cause) => cause !== undefined) ? [...new Set(causes)] : [];
}

/**
 * Calls `apply`, and then `retry` with backoff while all errors are transient. Returns the last
 * result. `retry` returns undefined if it cannot safely apply.
 */
export async function retryTransientErrors(
  apply: () => Promise<TerraformResult>,
  retry: () => Promise<TerraformResult | undefined> = apply,
): Promise<TerraformResult> {
  let result = await apply();
  for (const delaySeconds of RETRY_DELAYS_SECONDS) {
    const causes = findTransientCauses(result.messages);
    if (causes.length === 0) break;
    console.error(`Retrying in ${delaySeconds} s: ${causes.join("; ")}.`);
    await sleepUnlessInterrupted(delaySeconds * 1000);
    const nextResult = await retry();
    if (!nextResult) break;
    result = nextResult;
  }
  return result;
}

/** Whether `actual` has each known value of `approved`. A plan has null or nothing for an unknown. */
function hasApprovedValues(approved: unknown, actual: unknown): boolean {
  if (typeof approved !== "object") return approved === undefined || approved === actual;
  if (Array.isArray(approved) && approved.length !== Object(actual).length) return false;
  return Object.entries(approved ?? {}).every(([key, value]) =>
    hasApprovedValues(value, Object(actual)[key]),
  );
}

/** Whether each change in `planJson` completes a change in `approvedPlanJson`. */
export function isRemainderOf(approvedPlanJson: unknown, planJson: unknown): boolean {
  const approvedChanges = getValues(approvedPlanJson, "resource_changes");
  return getValues(planJson, "resource_changes").every((resource) => {
    const actions = getValues(resource, "change.actions");
    if (actions.includes("no-op") || actions.includes("read")) return true;
    // A creation that failed midway leaves a tainted object, which Terraform replaces.
    const isTainted = getValue(resource, "action_reason") === "replace_because_tainted";
    return approvedChanges.some(
      (approved) =>
        getValue(approved, "address") === getValue(resource, "address") &&
        (isTainted ? ["create"] : actions).every((action) =>
          getValues(approved, "change.actions").includes(action),
        ) &&
        (actions.join() === "delete" ||
          hasApprovedValues(
            getValue(approved, "change", "after"),
            getValue(resource, "change", "after"),
          )),
    );
  });
}

/** Applies an approved plan. After transient errors, plans again and applies the remainder. */
export function applyWithRetries(
  stack: Stack,
  approvedPlan: { readonly planFile: string; readonly planJson: unknown } & PlanOptions,
  apply: (planFile: string) => Promise<TerraformResult>,
): Promise<TerraformResult> {
  return retryTransientErrors(
    () => apply(approvedPlan.planFile),
    async () => {
      using plan = await createPlan(stack, { destroy: approvedPlan.destroy });
      if (plan.planFile && isRemainderOf(approvedPlan.planJson, plan.planJson)) {
        return await apply(plan.planFile);
      }
      console.error("Not retrying: the new plan has changes that were not approved.");
    },
  );
}
