import { TerraformOutput } from "cdktf";
import type { Construct } from "constructs";
import { getLoadedFile } from "../config/load";
import { getHosts, getResourceNames, SSH_TAG } from "../config/names";
import type { Deployment } from "../config/schema";
import { LoadBalancer } from "../constructs/load-balancer";
import { Network } from "../constructs/network";
import { PrivateBucket } from "../constructs/private-bucket";
import { SOURCES } from "../schemas/source-ranges";
import { GoogleStack } from "../terraform/google-stack";
import { preserveGuards } from "../terraform/guards";
import { SERVER_READABLE_OBJECTS } from "../wpt/renewal";
import { Alerts } from "./alerts";
import { Domains } from "./domains";
import { buildRenewerEnvironment, buildServerEnvironment } from "./environment";
import { getHealthChecks } from "./health-checks";
import { Renewer } from "./renewer";
import { addDenyRule, Servers } from "./servers";
import { addStateOwnershipChecks } from "./state-ownership";
import { addTakeover } from "./takeover";

/** The complete site. The stack's ID is the deployment's `name`, so each site has its own state. */
export class WptLiveStack extends GoogleStack {
  /** The servers' network. Its `allow` method adds a firewall rule. */
  readonly network: Network;
  /** The bucket in which the renewer stores the certificate for the servers. */
  readonly certificates: PrivateBucket;
  /** The site's IP address and load balancer. */
  readonly balancer: LoadBalancer;
  /** The VMs that run wpt, with their `identity`, `template` and `group`. */
  readonly servers: Servers;
  /** The `zones` of `host` and `altHost`. */
  readonly domains: Domains;
  /** The certificate renewer, with its `identity`. */
  readonly renewer: Renewer;
  /** The uptime checks and alert policies. Undefined without `alerts.emails` and `alerts.channels`. */
  readonly alerts?: Alerts;

  constructor(scope: Construct, deployment: Deployment) {
    const { name: siteName, project, region, stateBucket, protect } = deployment;
    const { images, ports, vms, servers, renewer, alerts } = deployment;
    super(scope, siteName, { project, region, stateBucket });
    // Terraform ignores "//". The `wpt-live` command reads it to name the site in reviews and prompts.
    this.addOverride("//.site", { host: deployment.host, file: getLoadedFile(deployment.host) });
    const names = getResourceNames(deployment);
    const healthChecks = getHealthChecks(servers.probes, ports);

    this.network = new Network(this, "network", {
      name: names.network,
      subnetworkName: names.subnetwork,
      region,
      cidr: deployment.cidr,
      nat: !vms.externalAddress,
      protect,
    });
    this.certificates = new PrivateBucket(this, "certificates", {
      name: names.bucket,
      location: deployment.bucketLocation ?? region,
      protect,
    });
    this.balancer = new LoadBalancer(this, "balancer", {
      name: names.pool,
      addressName: names.address,
      healthCheckName: names.balancerCheck,
      region,
      ports,
      forwarding: deployment.forwarding,
      probe: healthChecks.loadBalancer,
      protect,
    });
    const { network, certificates, balancer } = this;
    const { address } = balancer.address;

    this.servers = new Servers(this, "servers", {
      siteName,
      names,
      servers,
      vms,
      ports,
      container: { image: images.server, env: buildServerEnvironment(deployment) },
      healthChecks,
      network,
      balancer,
    });
    this.domains = new Domains(this, "domains", {
      siteName,
      project,
      hosts: getHosts(deployment),
      dns: deployment.dns,
      renewerAccountName: names.renewerAccount,
      protect,
      address,
      addressName: names.address,
      region,
      after: [balancer.serving, this.servers.publicRule],
    });
    this.renewer = new Renewer(this, "renewer", {
      region,
      names,
      renewer,
      vms,
      serverZones: servers.zones,
      container: { image: images.renewer, env: buildRenewerEnvironment(deployment) },
      network,
      after: [this.servers.group.healthy],
    });
    if (alerts.emails.length + alerts.channels.length > 0) {
      this.alerts = new Alerts(this, "alerts", {
        siteName,
        project,
        region,
        host: deployment.host,
        altHost: deployment.altHost,
        ports,
        emails: alerts.emails,
        channels: alerts.channels,
        runbookUrl: alerts.runbook,
        bucketName: names.bucket,
        renewerJobName: renewer.runsOn === "job" ? names.renewer : undefined,
      });
    }

    network.allow("ssh", {
      name: names.sshFirewall,
      from: SOURCES.iap,
      toTag: SSH_TAG,
      ports: [{ port: 22 }],
    });
    addDenyRule(this, "blocked", {
      name: `${siteName}-blocked`,
      network,
      sourceRanges: deployment.blocked,
      targetTags: this.servers.tags,
    });

    certificates.grantRead(this.servers.identity, SERVER_READABLE_OBJECTS);
    certificates.grantList(this.servers.identity);
    certificates.grantWrite(this.renewer.identity);
    this.domains.grantRecordChanges(this.renewer.identity);

    new TerraformOutput(this, "wpt-live-address", { value: address });
    const networkName = names.network;
    addStateOwnershipChecks(this, { siteName, project, region, networkName, network, balancer });
    addTakeover(this, deployment.takeover, certificates);
    preserveGuards(this);
  }
}
