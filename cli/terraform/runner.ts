// Runs Terraform as a subprocess. All commands start Terraform through this module.
import { execa } from "execa";
import { createInterface } from "node:readline";
import { UserError } from "../../lib/user-error";
import { forwardSignalsUntilExit, throwIfInterrupted } from "./signals";
import { formatErrors, type UiMessage } from "./ui-messages";

/** The same executable that the `cdktf` command runs. */
export const TERRAFORM_BINARY = process.env.TERRAFORM_BINARY_NAME || "terraform";

/** Limits Terraform's output, and therefore a plan's size. A V8 string is limited to 512 MiB. */
export const MAX_OUTPUT_MIB = 256;

/** Terraform's advice after a lock error. It names a flag that `wpt-live` does not have. */
const LOCK_HINT_PATTERN = /Terraform acquires a state lock.*?not recommended\./s;
const LOCK_HINT =
  "If another command is running, wait for it. If it was killed, run `wpt-live recover`.\n" +
  "To plan without the lock, run `wpt-live review --no-lock`.";

export interface TerraformResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly messages: readonly UiMessage[];
  /** The error diagnostics and standard error, formatted for the user. */
  readonly errorText: string;
}

export interface TerraformOptions {
  /** Adds `-json`, and receives each message as it is printed. For `plan` and `apply` only. */
  readonly onMessage?: (message: UiMessage) => void;
  /** Additional environment variables. */
  readonly env?: Readonly<Record<string, string>>;
  /** If false, Terraform does not inherit this process's environment and its credentials. */
  readonly extendEnv?: boolean;
  /** @default TERRAFORM_BINARY */
  readonly binary?: string;
}

export const isLoggingEnabled = (): boolean =>
  Object.entries(process.env).some(([name, value]) => name.startsWith("TF_LOG") && value);

/** Returns the environment variables that reduce the CPU time of Terraform and the provider. */
export function getTuningEnv(): Record<string, string> {
  return {
    GOGC: process.env.GOGC ?? "400",
    // By default, the provider formats thousands of trace messages, which Terraform then discards.
    ...(!isLoggingEnabled() && { TF_LOG_SDK: "off" }),
  };
}

/** Runs Terraform in `directory`. Rejects on a termination signal, but not on a non-zero exit code. */
export async function runTerraformUnchecked(
  directory: string,
  args: readonly string[],
  { onMessage, env, extendEnv = true, binary = TERRAFORM_BINARY }: TerraformOptions = {},
): Promise<TerraformResult> {
  throwIfInterrupted();
  // Flags follow the subcommand, which is two words for `state` and `providers`.
  const subcommandLength = args[0] === "state" || args[0] === "providers" ? 2 : 1;
  const outputFlags = ["-no-color", ...(onMessage ? ["-json"] : [])];
  const subprocess = execa(
    binary,
    [`-chdir=${directory}`, ...args.toSpliced(subcommandLength, 0, ...outputFlags)],
    {
      env: { CHECKPOINT_DISABLE: "1", TF_INPUT: "0", ...getTuningEnv(), ...env },
      extendEnv,
      stdin: "ignore",
      // In a separate process group, Terraform receives only the forwarded signals.
      detached: true,
      maxBuffer: MAX_OUTPUT_MIB * 2 ** 20,
      reject: false,
    },
  );
  const messages: UiMessage[] = [];
  if (onMessage && subprocess.stdout) {
    createInterface(subprocess.stdout).on("line", (line) => {
      // Even with `-json`, Terraform prints some notices and an unsaved state as plain text.
      if (!/^\{"@level".*\}$/.test(line)) return console.error(line);
      const message: UiMessage = JSON.parse(line);
      messages.push(message);
      onMessage(message);
    });
  }
  const isInterrupted = await forwardSignalsUntilExit(subprocess);
  const result = await subprocess;
  if ("code" in result && result.code === "ENOENT") {
    throw new UserError(
      `${TERRAFORM_BINARY} was not found. Install Terraform, or set TERRAFORM_BINARY_NAME.`,
    );
  }
  const { exitCode = 1, stdout, stderr } = result;
  const errorText = [...formatErrors(messages), stderr.trim()]
    .filter(Boolean)
    .join("\n\n")
    .replace(LOCK_HINT_PATTERN, LOCK_HINT);
  if (isInterrupted) throw new UserError(`${errorText}\n\nInterrupted.`.trim());
  const subcommand = args.slice(0, subcommandLength).join(" ");
  const fallbackErrorText = `${TERRAFORM_BINARY} ${subcommand} failed without an error message. It may have been killed, or printed more than ${MAX_OUTPUT_MIB} MiB.`;
  return { exitCode, stdout, messages, errorText: errorText || fallbackErrorText };
}

/** Runs Terraform in `directory`, and rejects with `errorText` on a non-zero exit code. */
export async function runTerraform(
  directory: string,
  args: readonly string[],
  options?: TerraformOptions,
): Promise<TerraformResult> {
  const result = await runTerraformUnchecked(directory, args, options);
  if (result.exitCode !== 0) throw new UserError(result.errorText);
  return result;
}
