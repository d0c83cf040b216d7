import { dirname, relative } from "node:path";
import { formatCliCommand } from "../../command-line";
import { resolvePackagePath } from "../../package-root";

/** The components that a client's request passes, in order. */
export type Hop = "DNS" | "forwarding rule" | "firewall" | "backend" | "server";

export interface Problem {
  readonly message: string;
  /** Troubleshooting steps: shell commands, documentation links or an API error. */
  readonly hints: readonly string[];
  /** Set if the problem interrupts the request path. */
  readonly hop?: Hop;
}

/** Links relative to the user's directory, as an installed package's docs are in node_modules. */
export function formatDocLink(page: string, anchor: string): string {
  // A rehearsal runs in a copy of the project, inside the rehearsal directory.
  const rehearsalDirectory = process.env.WPT_LIVE_REHEARSAL;
  const userDirectory = rehearsalDirectory ? dirname(rehearsalDirectory) : process.cwd();
  return `${relative(userDirectory, resolvePackagePath("docs", page))}#${anchor}`;
}

export const formatRunbookLink = (anchor: string): string => formatDocLink("runbook.md", anchor);

export const formatServerLogsCommand = (): string =>
  formatCliCommand("logs", "--source", "servers", "--severity", "warning");
