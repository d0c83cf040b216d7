import childProcess from "node:child_process";
import { parse } from "yaml";
import { parseDeployment, WptLiveStack } from "../../../lib";
import { buildMetadataFirewallRule } from "../../../lib/wpt/users";
import {
  CLASSIC_CONFIG,
  DEFAULT_CONFIG,
  makeDigest,
  buildDeploymentYaml,
  MINIMAL_CONFIG,
} from "../../support/deployments";
import {
  listAddresses,
  listResources,
  getSingleResource,
  synthSite,
  synthStack,
} from "../../support/synth";

const defaultStack = synthSite(buildDeploymentYaml({}, DEFAULT_CONFIG));
const synthWithChanges = (changes) => synthSite(buildDeploymentYaml(changes, DEFAULT_CONFIG));
const DEFAULT_TCP_PORTS = [
  "80",
  "443",
  "8000",
  "8001",
  "8002",
  "8010",
  "8011",
  "8443",
  "8444",
  "8445",
  "9000",
];
const getServerGroup = (stackJson) =>
  getSingleResource(stackJson, "compute_region_instance_group_manager");
const getJobEnv = (stackJson) =>
  getSingleResource(stackJson, "cloud_run_v2_job").template.template.containers[0].env;

test("WptLiveStack spawns no child process during synthesis", () => {
  const spies = ["execSync", "spawnSync"].map((name) => jest.spyOn(childProcess, name));
  synthWithChanges({ takeover: { imports: { "google_compute_address.balancer": "id" } } });
  expect(spies.flatMap((spy) => spy.mock.calls)).toEqual([]);
  jest.restoreAllMocks();
});

test("WptLiveStack exposes its constructs for a program to extend", () => {
  const extendedStack = synthStack((app) => {
    const { network, servers, balancer, certificates, renewer, domains, alerts } = new WptLiveStack(
      app,
      parseDeployment(buildDeploymentYaml({}, DEFAULT_CONFIG)),
    );
    network.allow("office", {
      name: "office",
      from: ["10.0.0.0/8"],
      toTag: servers.tags,
      ports: [{ port: 9 }],
    });
    balancer.service.connectionDrainingTimeoutSec = 9;
    expect([certificates, renewer, domains, alerts].map(({ node }) => node.id)).toEqual([
      "certificates",
      "renewer",
      "domains",
      "alerts",
    ]);
  });
  expect(listResources(extendedStack, "compute_firewall").network_office.target_tags).toContain(
    "wpt-live-server",
  );
  expect(
    getSingleResource(extendedStack, "compute_region_backend_service")
      .connection_draining_timeout_sec,
  ).toBe(9);
});

describe("availability", () => {
  test("the instance group has no condition, which would crash the retry of a killed deploy", () => {
    const { lifecycle } = getSingleResource(defaultStack, "compute_region_instance_group_manager");
    expect(Object.keys(lifecycle).sort()).toEqual(["create_before_destroy", "ignore_changes"]);
  });

  test("the regional instance group updates by replacement, with surge and no unavailable VMs", () => {
    expect(getServerGroup(defaultStack)).toMatchObject({
      target_size: 2,
      update_policy: { minimal_action: "REPLACE", max_surge_fixed: 3, max_unavailable_fixed: 0 },
    });
  });

  test("the wait times out before autohealing can recreate an unhealthy VM", () => {
    const [{ "local-exec": wait }] =
      defaultStack.resource.terraform_data.servers_rollout.provisioner;
    expect(getServerGroup(defaultStack).auto_healing_policies.initial_delay_sec).toBeGreaterThan(
      Number(wait.environment.TIMEOUT_SECONDS),
    );
  });

  test("the DNS records and the renewer depend on healthy servers", () => {
    expect(listResources(defaultStack, "dns_record_set").domains_host_wildcard.depends_on).toEqual(
      expect.arrayContaining([
        "terraform_data.balancer_serving",
        "google_compute_firewall.network_public",
      ]),
    );
    expect(getSingleResource(defaultStack, "cloud_run_v2_job").depends_on).toContain(
      "terraform_data.servers_rollout-check",
    );
  });

  test("the load balancer marks a new VM healthy in at most half the time that autohealing does", () => {
    const getSecondsUntilHealthy = (type) =>
      getSingleResource(defaultStack, type).check_interval_sec *
      getSingleResource(defaultStack, type).healthy_threshold;
    expect(getSecondsUntilHealthy("compute_health_check")).toBeGreaterThanOrEqual(
      2 * getSecondsUntilHealthy("compute_region_health_check"),
    );
  });

  test("servers.regional creates a regional instance group in one zone", () => {
    expect(
      getServerGroup(synthWithChanges({ servers: { zones: ["us-central1-c"], regional: true } })),
    ).toMatchObject({
      distribution_policy_zones: ["us-central1-c"],
      update_policy: { max_surge_fixed: 1 },
    });
  });

  test("one zone creates a zonal instance group, and two a regional one with a surge of two", () => {
    const zonalStack = synthWithChanges({ servers: { zones: ["us-central1-c"] } });
    expect(getSingleResource(zonalStack, "compute_instance_group_manager").zone).toBe(
      "us-central1-c",
    );
    expect(
      getServerGroup(synthWithChanges({ servers: { zones: ["us-central1-f", "us-central1-a"] } })),
    ).toMatchObject({
      distribution_policy_zones: ["us-central1-a", "us-central1-f"],
      update_policy: { max_surge_fixed: 2 },
    });
  });

  test("VMs boot a COS LTS family on a 30 GB disk, or vms.cosImage if set", () => {
    const getBootDisk = (stackJson) =>
      getSingleResource(stackJson, "compute_instance_template").disk[0];
    expect(getBootDisk(defaultStack)).toMatchObject({
      source_image: "projects/cos-cloud/global/images/family/cos-129-lts",
      disk_size_gb: 30,
    });
    expect(getBootDisk(synthWithChanges({ vms: { cosImage: "cos-129-1-2-3" } })).source_image).toBe(
      "projects/cos-cloud/global/images/cos-129-1-2-3",
    );
  });

  test("the load balancer checks /ready, and autohealing checks /live", () => {
    expect(
      getSingleResource(defaultStack, "compute_region_health_check").http_health_check,
    ).toEqual({
      port: 8090,
      request_path: "/ready",
    });
    expect(getSingleResource(defaultStack, "compute_health_check").http_health_check).toEqual({
      port: 8090,
      request_path: "/live",
    });
    expect(listResources(defaultStack, "compute_firewall").network_probes).toMatchObject({
      allow: [{ protocol: "tcp", ports: ["8090"] }],
      source_ranges: ["130.211.0.0/22", "209.85.152.0/22", "209.85.204.0/22", "35.191.0.0/16"],
    });
  });

  test("each vms and servers setting is applied to the template or instance group", () => {
    const customStack = synthWithChanges({
      vms: {
        cosFamily: "cos-125-lts",
        diskGb: 44,
        diskType: "pd-ssd",
        labels: { team: "wpt" },
        externalAddress: false,
      },
      servers: {
        count: 7,
        maxSurge: 4,
        maxUnavailable: 5,
        machineType: "n2-standard-2",
        minCpuPlatform: "Intel Ice Lake",
        automaticRestart: false,
      },
    });
    const template = getSingleResource(customStack, "compute_instance_template");
    expect(template).toMatchObject({
      disk: [
        {
          source_image: expect.stringMatching(/cos-125-lts$/),
          disk_size_gb: 44,
          disk_type: "pd-ssd",
        },
      ],
      labels: { team: "wpt" },
      machine_type: "n2-standard-2",
      min_cpu_platform: "Intel Ice Lake",
      scheduling: { automatic_restart: false },
    });
    expect(template.network_interface[0].access_config ?? []).toEqual([]);
    expect(getServerGroup(customStack)).toMatchObject({
      target_size: 7,
      update_policy: { max_surge_fixed: 4, max_unavailable_fixed: 5 },
      depends_on: expect.arrayContaining(["google_compute_router_nat.network_nat"]),
    });
    expect(listResources(defaultStack, "compute_router_nat")).toEqual({});
    const spotTemplate = getSingleResource(
      synthWithChanges({ servers: { spot: true } }),
      "compute_instance_template",
    );
    expect(spotTemplate.scheduling.provisioning_model).toBe("SPOT");
  });

  test("the health check rule opens the health endpoint's port with probes: pages", () => {
    const pageProbeStack = synthWithChanges({ servers: { probes: "pages" } });
    expect(listResources(pageProbeStack, "compute_firewall").network_probes.allow).toEqual([
      { protocol: "tcp", ports: ["80", "443", "8090"] },
    ]);
  });
});

describe("ports", () => {
  test("all 12 default ports are open, named, and served by one forwarding rule", () => {
    expect(listResources(defaultStack, "compute_firewall").network_public.allow).toEqual([
      { protocol: "tcp", ports: DEFAULT_TCP_PORTS },
      { protocol: "udp", ports: ["11000"] },
    ]);
    expect(getServerGroup(defaultStack).named_port).toHaveLength(12);
    expect(getSingleResource(defaultStack, "compute_forwarding_rule")).toMatchObject({
      ip_protocol: "L3_DEFAULT",
      all_ports: true,
    });
  });

  test("the ports in deployment.yaml are the defaults", () => {
    expect(synthWithChanges({ ports: undefined })).toEqual(defaultStack);
  });

  test("adding a port changes neither the forwarding rule nor the instance template", () => {
    const extraPortStack = synthWithChanges({
      ports: [...DEFAULT_CONFIG.ports, { name: "quic", port: 443, protocol: "udp" }],
    });
    expect(listResources(extraPortStack, "compute_firewall").network_public.allow[1]).toEqual({
      protocol: "udp",
      ports: ["443", "11000"],
    });
    expect(listResources(extraPortStack, "compute_forwarding_rule")).toEqual(
      listResources(defaultStack, "compute_forwarding_rule"),
    );
    expect(listResources(extraPortStack, "compute_instance_template")).toEqual(
      listResources(defaultStack, "compute_instance_template"),
    );
  });

  test("a listener's new port applies to the firewall, container, health check and uptime check", () => {
    const ports = DEFAULT_CONFIG.ports.map((entry) =>
      entry.name === "https" ? { ...entry, port: 4443 } : entry,
    );
    const movedPortStack = synthWithChanges({ ports, servers: { probes: "pages" } });
    expect(
      listResources(movedPortStack, "compute_firewall").network_public.allow[0].ports,
    ).toContain("4443");
    expect(
      getSingleResource(movedPortStack, "compute_instance_template").metadata["user-data"],
    ).toContain(",https=4443,");
    expect(getSingleResource(movedPortStack, "compute_health_check").https_health_check.port).toBe(
      4443,
    );
    expect(
      listResources(movedPortStack, "monitoring_uptime_check_config").alerts_https.http_check.port,
    ).toBe(4443);
  });
});

describe("the renewer", () => {
  test("is a job scheduled twice an hour with OAuth and no retries", () => {
    expect(getSingleResource(defaultStack, "cloud_run_v2_job").template.template.max_retries).toBe(
      0,
    );
    expect(getSingleResource(defaultStack, "cloud_scheduler_job")).toMatchObject({
      schedule: "17,47 * * * *",
      http_target: {
        uri: "https://run.googleapis.com/v2/projects/my-wpt-project/locations/us-central1/jobs/wpt-live-cert-renewers:run",
        oauth_token: {
          service_account_email: '${google_service_account.renewer_scheduler["2b20"].email}',
        },
      },
    });
  });

  test("has the default environment variables and the file's ACME settings", () => {
    expect(getJobEnv(defaultStack).map(({ name }) => name)).toEqual([
      "WPT_ACME_DIRECTORY",
      "WPT_ALT_HOST",
      "WPT_BUCKET",
      "WPT_HOST",
    ]);
    const renewer = { email: "a@wpt.test", acmeDirectory: "https://ca.test/directory" };
    expect(getJobEnv(synthWithChanges({ renewer })).slice(0, 2)).toEqual([
      { name: "WPT_ACME_DIRECTORY", value: renewer.acmeDirectory },
      { name: "WPT_ACME_EMAIL", value: renewer.email },
    ]);
  });

  test("on a VM, runs twice an hour with no surge and without the public rule's tags", () => {
    const vmRenewerStack = synthWithChanges({ renewer: { runsOn: "vm" } });
    const template = listResources(vmRenewerStack, "compute_instance_template").renewer_template;
    expect(template.tags).toEqual(["allow-ssh"]);
    expect(template.metadata["user-data"]).toContain("WPT_RENEW_EVERY_HOURS=0.5");
    expect(
      getSingleResource(vmRenewerStack, "compute_instance_group_manager").update_policy
        .max_surge_fixed,
    ).toBe(0);
    expect(listAddresses(vmRenewerStack).join()).not.toMatch(/scheduler|cloud_run/);
  });
});

describe("least privilege", () => {
  const listGrants = (account) =>
    listAddresses(defaultStack)
      .map((address) => [address, ...address.split(".")])
      .map(([address, type, id]) => ({ address, ...defaultStack.resource[type][id] }))
      .filter(
        ({ member }) =>
          member?.replace(/\["\w+"\]/, "") === `\${google_service_account.${account}.member}`,
      );
  const listRoles = (account) =>
    listGrants(account)
      .map(({ role }) => role)
      .sort();

  test("each service account has only its expected roles", () => {
    expect(listRoles("servers_identity")).toEqual([
      "roles/artifactregistry.reader",
      "roles/logging.logWriter",
      "roles/storage.legacyBucketReader",
      "roles/storage.objectViewer",
    ]);
    expect(listRoles("renewer_scheduler")).toEqual(["roles/run.invoker"]);
    const getCustomRole = (id) =>
      `\${google_project_iam_custom_role.renewer_identity_${id}-role.name}`;
    expect(listRoles("renewer_identity")).toEqual([
      getCustomRole("change-records"),
      getCustomRole("change-records"),
      getCustomRole("find-zones"),
      "roles/storage.objectUser",
    ]);
    expect(
      Object.values(listResources(defaultStack, "project_iam_member")).map(({ role }) => role),
    ).toEqual([getCustomRole("find-zones"), "roles/logging.logWriter"]);
  });

  test.each([
    ["servers_identity", "compute_region_instance_group_manager"],
    ["renewer_identity", "cloud_run_v2_job"],
    ["renewer_scheduler", "cloud_scheduler_job"],
  ])("all grants of %s are dependencies of its %s", (account, type) => {
    expect(getSingleResource(defaultStack, type).depends_on).toEqual(
      expect.arrayContaining(listGrants(account).map(({ address }) => address)),
    );
  });

  test("servers can read only the key pair, the legacy PEM files and the issued marker", () => {
    const objectsPath = "projects/_/buckets/my-wpt-project-wpt-live-certificates/objects";
    expect(
      listGrants("servers_identity").find(({ condition }) => condition).condition.expression,
    ).toBe(
      ["fullchain.pem", "issued", "pair.pem", "privkey.pem"]
        .map((name) => `resource.name == "${objectsPath}/${name}"`)
        .join(" || "),
    );
  });

  test("every firewall rule has target tags, and SSH requires IAP and OS Login on Shielded VMs", () => {
    const rules = listResources(defaultStack, "compute_firewall");
    expect(Object.values(rules).map((rule) => rule.target_tags)).toEqual([
      ["wpt-live-allow", "wpt-live-server"],
      ["wpt-live-allow", "wpt-live-server"],
      ["allow-ssh"],
    ]);
    expect(rules.network_ssh.source_ranges).toEqual(["35.235.240.0/20", "35.235.240.0/32"]);
    expect(getSingleResource(defaultStack, "compute_instance_template")).toMatchObject({
      metadata: {
        "enable-oslogin": "TRUE",
        "startup-script": expect.stringContaining(buildMetadataFirewallRule()),
      },
      shielded_instance_config: { enable_secure_boot: true, enable_vtpm: true },
    });
  });
});

describe("images", () => {
  const synthRenewerImage = (renewer) => {
    const stackJson = synthSite(buildDeploymentYaml({ images: { renewer } }));
    const lookup = Object.values(stackJson.data.google_artifact_registry_docker_image ?? {})[0];
    return {
      lookup,
      image: getSingleResource(stackJson, "cloud_run_v2_job").template.template.containers[0].image,
    };
  };

  test("a digest reference is used without a lookup, and its tag is dropped", () => {
    expect(synthRenewerImage(MINIMAL_CONFIG.images.renewer)).toEqual({
      image: MINIMAL_CONFIG.images.renewer,
    });
    expect(synthRenewerImage(`r.test/a:v1@${makeDigest(3)}`)).toEqual({
      image: `r.test/a@${makeDigest(3)}`,
    });
  });

  test.each([
    [
      "europe-docker.pkg.dev/p/r/a/b:v1",
      { location: "europe", repository_id: "r", image_name: "a/b:v1" },
    ],
    ["gcr.io/p/a", { location: "us", repository_id: "gcr.io", image_name: "a:latest" }],
  ])("the tag %s is resolved to a digest at plan time", (reference, lookup) => {
    expect(synthRenewerImage(reference)).toMatchObject({
      lookup: { project: "p", ...lookup },
      image: expect.stringMatching(/^[^:]+@\$\{.*self_link/),
    });
  });

  test("servers.repository and servers.ref are passed to the server container", () => {
    const servers = { repository: "https://git.test/wpt.git", ref: "stable" };
    const { metadata } = listResources(
      synthSite(buildDeploymentYaml({ servers }, CLASSIC_CONFIG)),
      "compute_instance_template",
    ).servers_template;
    expect(parse(metadata["gce-container-declaration"]).spec.containers[0].env).toEqual(
      expect.arrayContaining([
        { name: "WPT_REPOSITORY", value: servers.repository },
        { name: "WPT_REF", value: "stable" },
      ]),
    );
  });
});

describe("protection", () => {
  test("the address, network, zones and bucket have prevent_destroy unless protect is false", () => {
    const listProtectedAddresses = (stackJson) =>
      listAddresses(stackJson).filter((address) => {
        const [type, id] = address.split(".");
        return stackJson.resource[type][id].lifecycle?.prevent_destroy;
      });
    expect(
      listProtectedAddresses(defaultStack).filter(
        (address) => !/record_set|record-guard/.test(address),
      ),
    ).toEqual([
      "google_compute_address.balancer",
      "google_compute_network.network",
      "google_compute_subnetwork.network_subnetwork",
      "google_dns_managed_zone.domains_alt-host",
      "google_dns_managed_zone.domains_host",
      "google_storage_bucket.certificates",
    ]);
    expect(listProtectedAddresses(synthWithChanges({ protect: false }))).toEqual([]);
  });
});
