// The commands that start wpt's servers. The scripts in ../python adapt them to the proxy.
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { LISTENER_NAMES, LISTENERS, TCP_LISTENER_NAMES } from "../../../lib/wpt/listeners.js";
import type { KeyPair } from "../../common/key-pair.js";
import type { ServerSettings } from "./settings.js";
import type { ProcessSpec, RuntimeContext, Upstream } from "./upstream.js";

export const PYTHON_DIRECTORY = join(__dirname, "python");
/** The packages that the image build installs for wpt's handlers. They override Debian's. */
export const PACKAGES_DIRECTORY = join(__dirname, "packages");

/** Builds wpt's config.json. It sets every port, because wpt picks a random one for any omitted. */
function buildWptConfig({ host, altHost, publicPorts }: ServerSettings): object {
  const portsByKey: Record<string, number[]> = {};
  for (const name of LISTENER_NAMES) {
    (portsByKey[LISTENERS[name].configKey] ??= []).push(publicPorts[name]);
  }
  return {
    browser_host: host,
    alternate_hosts: { alt: altHost },
    ports: {
      ...portsByKey,
      // Older wpt revisions name the "local" ports "private". wpt ignores unknown keys.
      // @see https://github.com/web-platform-tests/wpt/pull/52711
      "http-private": portsByKey["http-local"],
      "https-private": portsByKey["https-local"],
    },
    bind_address: false,
    check_subdomains: false,
  };
}

export const getStashSocketPath = ({ tempDirectory }: RuntimeContext): string =>
  join(tempDirectory, "socket");

export const STASH_SPEC: ProcessSpec = {
  name: "stash",
  user: "handlers",
  listeners: [],
  hasLargeLimits: true,
  prepareCommand: async (context) => ({
    command: ["python3", join(PYTHON_DIRECTORY, "serve_stash.py"), getStashSocketPath(context)],
    env: { PYTHONPATH: context.worktreeLink },
  }),
  isReady: (context) => existsSync(getStashSocketPath(context)),
};

/** Returns the spec of `wpt serve`, which serves all TCP ports and never has the private key. */
export function createWptServeSpec(settings: ServerSettings, stash?: Upstream): ProcessSpec {
  return {
    name: "wpt serve",
    user: "handlers",
    listeners: TCP_LISTENER_NAMES,
    optionalListeners: TCP_LISTENER_NAMES.filter((name) => name !== "http" && name !== "https"),
    sidecar: stash,
    async prepareCommand({ address, runDirectory, tempDirectory, worktreeLink }) {
      const configPath = join(runDirectory, "config.json");
      await writeFile(configPath, JSON.stringify(buildWptConfig(settings)));
      const portMappings = TCP_LISTENER_NAMES.map((name) => [
        settings.publicPorts[name],
        [address, settings.privatePorts[name]],
      ]);
      // The image contains the Python packages, so wpt must not install them with pip.
      const venvArgs = ["--venv", tempDirectory, "--skip-venv-setup"];
      return {
        command: [join(worktreeLink, "wpt"), ...venvArgs, "serve", "--config", configPath],
        env: {
          PYTHONPATH: `${PYTHON_DIRECTORY}:${worktreeLink}:${PACKAGES_DIRECTORY}`,
          PRIVATE_ADDRESSES: JSON.stringify(Object.fromEntries(portMappings)),
          RUNNER_MANIFEST: settings.manifestPath,
          ...(settings.shouldBuildManifest && { TEST_INDEX: settings.testIndexPath }),
          ...(stash && { STASH_SOCKET: getStashSocketPath(stash.context) }),
        },
      };
    },
  };
}

export function createWebTransportSpec(
  { privatePorts }: ServerSettings,
  { chain, key }: KeyPair,
): ProcessSpec {
  const scriptPath = join(PYTHON_DIRECTORY, "serve_webtransport.py");
  return {
    name: "WebTransport",
    user: "webTransport",
    listeners: ["webtransport"],
    prepareCommand: async ({ address, worktreeLink }) => ({
      command: ["python3", scriptPath, worktreeLink, address, String(privatePorts.webtransport)],
      env: { PYTHONPATH: `${worktreeLink}:${PACKAGES_DIRECTORY}` },
      stdin: `${chain.trim()}\n${key}`,
    }),
  };
}
