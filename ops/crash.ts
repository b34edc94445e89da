// Kills the daemon with SIGKILL under load, again and again, and checks what each caller was promised.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { realpathSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { Connection } from "../client/connection.ts";
import { readEvents } from "../daemon/audit/read.ts";
import { ACTION_REQUEST_SCHEMA, type Decision } from "../proto/action.ts";
import { ZERO_DIGEST } from "../proto/canonical.ts";
import type { Scratch } from "./scratch.ts";

const CLIENTS = 8;

export interface CrashReport {
  /** Writes that a caller was allowed. */
  allowed: number;
  /** Those that the log does not hold. */
  missing: number;
  /** Other answers: a daemon that needed help after a crash would give these. */
  refused: number;
  /** Last lines that a crash tore, and the next daemon repaired. */
  repaired: number;
  verifies: boolean;
}

/** `machine` must allow writing in its project. */
export async function crashRepeatedly(machine: Scratch, rounds: number): Promise<CrashReport> {
  // Small segments, so that some kills land in a rotation or a compression.
  machine.write({ [machine.state.config]: "[log]\nsegment_megabytes = 0.03\n" });
  const promised = new Set<string>();
  let refused = 0;
  for (let round = 0; round < rounds; round++) {
    const daemon = await machine.startDaemon();
    const record = ({ decision, request_id }: Decision) =>
      decision === "allow" ? promised.add(request_id) : refused++;
    const first = new Connection(machine.state.socket, { silenceMs: 60_000 });
    record(await write(machine, first));
    const load = Array.from({ length: CLIENTS }, async () => {
      const connection = new Connection(machine.state.socket, { silenceMs: 60_000 });
      for (;;) record(await write(machine, connection));
    });
    const ended = Promise.allSettled([...load, once(daemon, "exit")]);
    await setTimeout((round * 37) % 100);
    daemon.kill("SIGKILL");
    await ended;
  }

  await machine.startDaemon();
  if ((await write(machine, new Connection(machine.state.socket, { silenceMs: 60_000 }))).decision !== "allow")
    refused++;
  const allowed = promised.size;
  let repaired = 0;
  for (const event of readEvents(realpathSync(machine.path(".shiin/audit.jsonl")))) {
    if (event.kind === "decision.made" && event.decision === "allow") promised.delete(event.request_id);
    if ("action_type" in event.payload && event.payload.action_type === "shiin.audit.recover") repaired++;
  }
  return { allowed, missing: promised.size, refused, repaired, verifies: machine.shiin(["verify"]).status === 0 };
}

function write(machine: Scratch, connection: Connection): Promise<Decision> {
  return connection.call("shiin.evaluate", {
    schema: ACTION_REQUEST_SCHEMA,
    id: randomUUID(),
    session: "crash",
    agent: { id: "crash", assurance: "asserted" },
    action_type: "fs.write",
    effects: [{ kind: "path", value: machine.path("a.ts"), confidence: "exact" }],
    workspace: { root: machine.project },
    policy_snapshot: ZERO_DIGEST,
    host: { name: "crash" },
  });
}
