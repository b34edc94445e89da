// For the commands that answer as the hook would: whether a shell line would be confined here.
import { existsSync } from "node:fs";
import { Connection } from "../../client/connection.ts";
import { readConfig } from "../base/config.ts";
import type { Home } from "../base/home.ts";
import type { Obstacle } from "../confine/backend.ts";
import { probe } from "../confine/probe.ts";
import { machineOf } from "../gate/places.ts";

/** Why it would not be. A running daemon gives the result of its self-test, and without one bubblewrap is tried. */
export async function obstacleHere(home: Home, { sandbox = true }): Promise<string | undefined> {
  if (!sandbox) return "--no-sandbox was given.";
  if (!readConfig(home).confine.enabled) return "Confinement is switched off in config.toml.";
  const answer = existsSync(home.socket) ? await askDaemon(home) : undefined;
  return (answer ?? probe(process.env, { ...machineOf(process.env), root: home.dir }))?.problem;
}

function askDaemon({ socket }: Home): Promise<Partial<Obstacle> | undefined> {
  const connection = new Connection(socket);
  return connection
    .call<Partial<Obstacle>>("shiin.confinement", { retest: false })
    .catch(() => undefined)
    .finally(() => connection.close());
}
