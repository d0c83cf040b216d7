import { setTimeout as sleep } from "node:timers/promises";
import { TCP_LISTENER_NAMES, type ListenerName } from "../../../lib/wpt/listeners.js";
import { getValidityPeriod } from "../../common/key-pair.js";
import { log } from "../../common/log.js";
import type { LoadedKeyPair } from "./certificate-store.js";
import { DegradationDetector } from "./degradation.js";
import { createWebTransportSpec, createWptServeSpec } from "./process-specs.js";
import { ProxyController } from "./proxy-controller.js";
import type { Repository, Revision } from "./repository.js";
import { assertMetadataBlocked } from "./sandbox.js";
import type { ServerSettings } from "./settings.js";
import { getOrStartStash, replaceStashLock } from "./stash.js";
import { Mutex, runPeriodically } from "./tasks.js";
import { UpstreamPool } from "./upstream-pool.js";
import { Upstream } from "./upstream.js";

/** Shorter than the container's stop timeout of 60 s, after which Docker sends SIGKILL. */
const SHUTDOWN_TIMEOUT_MS = 55_000;

/** Runs the proxy and its upstreams, and replaces upstreams without closing a public port. */
export class Supervisor {
  servedRevision?: Revision;
  keyPair?: LoadedKeyPair;
  isDraining = false;
  /** True while `wpt serve` is unhealthy and its replacement has failed to start. */
  private hasRestartFailed = false;
  private lastHealthyAt = -Infinity;
  readonly proxy: ProxyController;
  private readonly wptPool: UpstreamPool;
  private readonly webTransportPool: UpstreamPool;
  /** The WebTransport server restarts when either of these values changes. */
  private webTransportInputs?: { wptUpstream: Upstream; keyPair: LoadedKeyPair };
  private readonly degradationDetector: DegradationDetector;
  /** Guards changes to `wptPool` and to the served worktree. */
  private readonly mutex = new Mutex();

  constructor(
    private readonly settings: ServerSettings,
    private readonly repository: Repository,
  ) {
    this.proxy = new ProxyController(settings);
    this.degradationDetector = new DegradationDetector(settings);
    this.wptPool = new UpstreamPool(this.proxy, "tcp");
    this.webTransportPool = new UpstreamPool(this.proxy, "udp");
  }

  get servedCommit(): string | undefined {
    return this.servedRevision?.commit;
  }

  /** Ignores failing listeners, so that the other ports stay in service during a restart. */
  private get isHealthy(): boolean {
    const isWptRunning =
      this.servedCommit !== undefined && this.wptPool.currentUpstream?.hasExited === false;
    return isWptRunning && this.proxy.isRunning && !this.hasRestartFailed;
  }

  get isReady(): boolean {
    return this.isHealthy && !this.isDraining;
  }

  /** Stays true for two restart attempts, so that autohealing does not recreate the VM first. */
  get isLive(): boolean {
    return (
      this.isHealthy || performance.now() - this.lastHealthyAt < 2 * this.settings.startTimeoutMs
    );
  }

  get failingListeners(): ListenerName[] {
    return [
      ...(this.wptPool.currentUpstream?.failingListeners ?? TCP_LISTENER_NAMES),
      ...(this.webTransportPool.currentUpstream?.failingListeners ?? ["webtransport" as const]),
    ];
  }

  async setCertificate(keyPair: LoadedKeyPair): Promise<void> {
    await this.proxy.updateState({ keyPair });
    this.keyPair = keyPair;
    log.info(
      { expires: getValidityPeriod(keyPair).notAfter, source: keyPair.source },
      "certificate loaded",
    );
  }

  /** Serves `revision` without a restart. Its server code must equal that of `servedRevision`. */
  async updateTests(revision: Revision): Promise<void> {
    await this.repository.stageRevision(revision);
    await this.mutex.runExclusive(() => this.repository.swapWorktrees());
    this.servedRevision = revision;
    log.info(revision, "tests updated");
  }

  /** Starts `wpt serve` at `revision`. On failure, the current upstream stays in service. */
  async updateServer(revision: Revision): Promise<void> {
    const worktree = await this.repository.stageRevision(revision);
    await this.mutex.runExclusive(async () => {
      const upstream = await this.startWpt(worktree, this.wptPool.currentUpstream?.spec.sidecar);
      await this.repository.swapWorktrees();
      await upstream.setWorktree(this.repository.servedWorktreeLink);
      this.servedRevision = revision;
    });
    log.info(revision, "serving");
  }

  /** Runs indefinitely: replaces unhealthy upstreams, and stops drained ones. */
  monitorUpstreams(): Promise<unknown> {
    const { probeIntervalMs } = this.settings;
    return Promise.all([
      runPeriodically(probeIntervalMs, "wpt restart failed", () =>
        this.mutex.runExclusive(() => this.restartWptIfUnhealthy()),
      ),
      runPeriodically(probeIntervalMs, "WebTransport failed to start", () =>
        this.reconcileWebTransport(),
      ),
      runPeriodically(probeIntervalMs, "proxy poll failed", async () => {
        if (this.isHealthy) this.lastHealthyAt = performance.now();
        await this.wptPool.stopDrainedUpstreams();
        await this.webTransportPool.stopDrainedUpstreams();
      }),
    ]);
  }

  /** Fails the readiness check, then waits for the load balancer and for open connections. */
  async drainConnections(): Promise<void> {
    this.isDraining = true;
    if (!this.isHealthy) return;
    log.info("draining");
    const deadline = performance.now() + SHUTDOWN_TIMEOUT_MS;
    await sleep(this.settings.drainDelayMs);
    while (performance.now() < deadline && (await this.proxy.pollActiveUpstreams()).size) {
      await sleep(500);
    }
  }

  private async startWpt(worktree: string, runningStash?: Upstream): Promise<Upstream> {
    const stash = await getOrStartStash(this.settings, worktree, runningStash);
    const spec = createWptServeSpec(this.settings, stash);
    const upstream = await Upstream.start(this.settings, spec, worktree);
    await this.wptPool.promoteUpstream(upstream);
    return upstream;
  }

  private async restartWptIfUnhealthy(): Promise<void> {
    const wptUpstream = this.wptPool.currentUpstream;
    const stash = wptUpstream?.spec.sidecar;
    const stashError = await stash?.checkHealth();
    const healthError = stashError ?? (await wptUpstream?.checkHealth());
    const degradation =
      healthError || !wptUpstream
        ? undefined
        : await this.degradationDetector.checkUpstream(wptUpstream, this.proxy.traffic);
    if (healthError || degradation) {
      log.error({ reason: healthError ?? degradation }, "replacing wpt");
      const isStashBroken =
        stashError || (degradation && stash && !(await replaceStashLock(stash)));
      const reusableStash = isStashBroken ? undefined : stash;
      await this.startWpt(this.repository.servedWorktreeLink, reusableStash).catch((error) => {
        // A degraded upstream still serves, and overload can degrade every VM at once.
        this.hasRestartFailed = Boolean(healthError);
        throw error;
      });
    }
    this.hasRestartFailed = false;
  }

  /**
   * Restarts the WebTransport server if it is unhealthy or `webTransportInputs` is outdated. Few
   * tests use WebTransport, so a failure affects neither readiness nor updates.
   */
  private async reconcileWebTransport(): Promise<void> {
    const { settings, repository, keyPair } = this;
    const wptUpstream = await this.mutex.runExclusive(async () => this.wptPool.currentUpstream);
    if (!wptUpstream || !keyPair) return;
    const healthError = await this.webTransportPool.currentUpstream?.checkHealth();
    const isUpToDate =
      this.webTransportInputs?.wptUpstream === wptUpstream &&
      this.webTransportInputs.keyPair === keyPair;
    if (healthError) log.error({ reason: healthError }, "replacing WebTransport");
    else if (isUpToDate) return;
    try {
      await assertMetadataBlocked(settings, "webTransport");
      const spec = createWebTransportSpec(settings, keyPair);
      const upstream = await Upstream.start(settings, spec, repository.servedWorktreeLink);
      await this.webTransportPool.promoteUpstream(upstream);
      this.webTransportInputs = { wptUpstream, keyPair };
    } catch (error) {
      this.webTransportInputs = undefined;
      await sleep(settings.pollIntervalMs);
      throw error;
    }
  }
}
