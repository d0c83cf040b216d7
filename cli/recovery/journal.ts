// A write-ahead journal, stored next to the state, lists the resources that an apply is about to
// create. After a crash it proves which unrecorded resources are the stack's own, even if the
// configuration no longer declares them.
import { randomUUID } from "node:crypto";
import { trapSignals } from "../terraform/signals";
import { getLockHolder, HEARTBEAT_INTERVAL_MS } from "./lock";
import type { Declaration } from "./state-file";
import type { StateStore } from "./store-types";

export interface Journal {
  readonly id: string;
  readonly modifiedAt: Date;
  /** The lock holder. Undefined once Terraform has exited. */
  readonly holder?: string;
  readonly creations: readonly Declaration[];
}

export async function readJournals(store: StateStore): Promise<Journal[]> {
  return Promise.all(
    (await store.listJournals()).map(async ({ id, modifiedAt, read }) => ({
      ...JSON.parse(await read()),
      id,
      modifiedAt,
    })),
  );
}

/** Ignores errors: a journal whose resources are all recorded has no effect. */
export async function deleteJournals(
  store: StateStore,
  journals: readonly { id: string }[],
): Promise<void> {
  await Promise.allSettled(journals.map(({ id }) => store.deleteJournal(id)));
}

/** Runs `apply` with a journal of `creations`. The journal remains unless `apply` succeeds. */
export async function runWithJournal(
  store: StateStore,
  creations: readonly Declaration[],
  apply: () => Promise<void>,
): Promise<void> {
  // A journal that still has a holder after this process has ended means that Terraform was killed.
  using cleanup = new DisposableStack();
  cleanup.use(trapSignals());
  const id = `${randomUUID()}.json`;
  const writeJournal = (holder?: string): Promise<void> =>
    store.writeJournal(id, JSON.stringify({ holder, creations }));
  let lastWrite = writeJournal(getLockHolder());
  await lastWrite;
  // A failed update must not fail the apply, or hide its error.
  const updateJournal = (holder?: string): Promise<void> =>
    (lastWrite = lastWrite.then(() => writeJournal(holder)).catch(() => {}));
  const heartbeatTimer = setInterval(() => updateJournal(getLockHolder()), HEARTBEAT_INTERVAL_MS);
  try {
    await apply().finally(() => clearInterval(heartbeatTimer));
  } catch (error) {
    await updateJournal();
    throw error;
  }
  await lastWrite;
  await deleteJournals(store, [{ id }]);
}

/** Marks `journals` as finished, and keeps their resources. */
export async function closeJournals(
  store: StateStore,
  journals: readonly Journal[],
): Promise<void> {
  for (const { id, creations } of journals)
    await store.writeJournal(id, JSON.stringify({ creations }));
}
