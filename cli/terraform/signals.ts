// Forwards a termination signal to Terraform, so that it saves the state and releases the lock.
import { setTimeout } from "node:timers/promises";
import type { ResultPromise } from "execa";
import { UserError } from "../../lib/user-error";

const TERMINATION_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const ignoreError = (): void => {};

/** Aborted by a termination signal while `trapSignals` is in effect. */
let trappedInterrupt: AbortSignal | undefined;

function addSignalListener(listener: () => void): Disposable {
  for (const signal of TERMINATION_SIGNALS) process.on(signal, listener);
  return {
    [Symbol.dispose]: () => TERMINATION_SIGNALS.forEach((signal) => process.off(signal, listener)),
  };
}

/**
 * Until the result is disposed of, a termination signal between two Terraform processes does not end
 * this process. It makes the current or next `sleepUnlessInterrupted` or Terraform process fail.
 */
export function trapSignals(): Disposable {
  const controller = new AbortController();
  const cleanup = new DisposableStack();
  cleanup.use(addSignalListener(() => controller.abort()));
  trappedInterrupt = controller.signal;
  cleanup.defer(() => (trappedInterrupt = undefined));
  return cleanup;
}

export function throwIfInterrupted(): void {
  if (trappedInterrupt?.aborted) throw new UserError("Interrupted.");
}

export async function sleepUnlessInterrupted(durationMs: number): Promise<void> {
  await setTimeout(durationMs, undefined, { signal: trappedInterrupt }).catch(throwIfInterrupted);
}

/**
 * Waits for `subprocess` to exit, and returns whether this process received a termination signal.
 * Only the first signal is forwarded, as SIGINT. A second SIGINT makes Terraform exit immediately,
 * which can truncate a local state file.
 */
export async function forwardSignalsUntilExit(subprocess: ResultPromise): Promise<boolean> {
  // Ctrl-C also terminates a piped reader such as `tee`. An unhandled EPIPE would then terminate
  // this process, and Terraform with it.
  for (const stream of [process.stdout, process.stderr]) {
    stream.off("error", ignoreError).on("error", ignoreError);
  }
  let isInterrupted = false;
  const forwardSignal = (): void => {
    if (!isInterrupted) subprocess.kill("SIGINT");
    isInterrupted = true;
    console.error("Stopping. Waiting for Terraform to save the state and release the lock.");
  };
  using cleanup = new DisposableStack();
  cleanup.use(addSignalListener(forwardSignal));
  await subprocess;
  return isInterrupted;
}
