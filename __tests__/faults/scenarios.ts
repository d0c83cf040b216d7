// The changes that the sweep injects faults into.
import { parse } from "yaml";
import {
  buildDeploymentYaml,
  DEFAULT_CONFIG,
  SMALL_CONFIG,
  makeDigest,
  readRepoFile,
} from "../support/deployments";

export interface Scenario {
  readonly name: string;
  /** The deployment file before the change. Undefined if nothing is deployed. */
  readonly before?: string;
  /** The deployment file after the change. Undefined if the change is a destroy. */
  readonly after?: string;
  /** The stored deployment to start from, relative to __tests__/fixtures. */
  readonly fixture?: string;
  /** Whether the change needs the `--allow-…` flags. @default false */
  readonly needsConsent?: boolean;
}

const RELEASE = {
  images: { server: `us-central1-docker.pkg.dev/my-wpt-project/wpt-live/server@${makeDigest(3)}` },
};
const NEW_ZONES = { servers: { zones: ["us-central1-a", "us-central1-f"] } };
const MOVED_PORT = {
  ports: DEFAULT_CONFIG.ports.map((entry) =>
    entry.name === "ws" ? { ...entry, port: 9001 } : entry,
  ),
};

const buildRecords = (...records) =>
  records.map(([name, type, ...values]) => ({ name, type, values }));

const DEFAULT_SITE = buildDeploymentYaml({}, DEFAULT_CONFIG);
/** Omits the alerts and most DNS records, which make every plan slower and most edits do not touch. */
const BASE_CONFIG = {
  ...SMALL_CONFIG,
  dns: {
    ...SMALL_CONFIG.dns,
    records: buildRecords(
      ["wpt.example", "TXT", "v=spf1 -all"],
      ["wpt.example", "MX", "10 mx.mail.example."],
    ),
  },
};
const SMALL_SITE = buildDeploymentYaml({}, BASE_CONFIG);
/** Has a local state and a target pool. The other sites have a state bucket and a backend service. */
const PER_PORT_SITE = buildDeploymentYaml(
  { stateBucket: undefined, forwarding: "per-port" },
  BASE_CONFIG,
);

const defineEdit = (name: string, before: string, changes: object, options = {}): Scenario => ({
  name,
  before,
  after: buildDeploymentYaml(changes, parse(before)),
  ...options,
});

/** An upgrade includes a release, so that its revert differs from its retry. */
function defineUpgrade(release: string, options = {}): Scenario {
  const fixture = `release-${release}/default`;
  const before = readRepoFile(`__tests__/fixtures/${fixture}/deployment.yaml`);
  return defineEdit(`upgrade-${release}`, before, RELEASE, { fixture, ...options });
}

export const SCENARIOS: readonly Scenario[] = [
  defineEdit("release", SMALL_SITE, RELEASE),
  defineEdit("new-group", SMALL_SITE, NEW_ZONES, { needsConsent: true }),
  defineEdit("new-group-in-pool", PER_PORT_SITE, NEW_ZONES, { needsConsent: true }),
  defineEdit("firewall-rename", SMALL_SITE, { names: { probeFirewall: "renamed-probes" } }),
  defineEdit("account-rename", SMALL_SITE, {
    names: { serverAccount: "servers", renewerAccount: "renewer", schedulerAccount: "scheduler" },
  }),
  defineEdit("port-edit", DEFAULT_SITE, MOVED_PORT, { needsConsent: true }),
  defineEdit(
    "dns-edit",
    SMALL_SITE,
    {
      dns: {
        records: buildRecords(
          ["wpt.example", "TXT", "v=spf1 -all", "site-verification=abc"],
          ["not-wpt.example", "TXT", "v=spf1 -all"],
        ),
      },
    },
    { needsConsent: true },
  ),
  defineEdit("per-port-to-shared", PER_PORT_SITE, { forwarding: "shared" }, { needsConsent: true }),
  defineUpgrade("0.1", { needsConsent: true }),
  defineUpgrade("0.2"),
  { name: "first-deploy", after: DEFAULT_SITE },
  { name: "destroy", before: DEFAULT_SITE },
];
