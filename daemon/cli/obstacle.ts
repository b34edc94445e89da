// For the commands that answer as the hook would: whether a shell line would be confined here.
import { existsSync } from "node:fs";
import { Connection } from "../../client/connection.ts";
import { readConfig } from "../base/config.ts";
import type { Home } from "../base/home.ts";
import type { Obstacle } from "../confine/backend.ts";
import { probe } from "../confine/probe.ts";
import { machineOf } from "../gate/places.ts";
import { HOSTS } from "../hosts/registry.ts";
import { hindranceToHook } from "../install/confinement.ts";

/** Why it would not be. A running daemon gives the result of its self-test, and without one bubblewrap is tried. */
export async function obstacleHere(home: Home, { sandbox = true }): Promise<string | undefined> {
  if (!sandbox) return "--no-sandbox was given.";
  if (!readConfig(home).confine.enabled) return "Confinement is switched off in config.toml.";
  const answer = existsSync(home.socket) ? await askDaemon(home) : undefined;
  return (answer ?? probe(process.env, { ...machineOf(process.env), root: home.dir }))?.problem;
}

/** Why this agent's lines would not be, on a machine that confines. */
export async function obstacleForAgent(agent: string, home: Home, root: string): Promise<string | undefined> {
  if (agent === "shiin-exec") return undefined;
  const host = HOSTS.find(({ name }) => name === agent);
  if (!host) return "Only a host's hook and `shiin exec` confine, and this agent is neither.";
  if (!host.shell) return `${host.title}'s hook cannot rewrite a command.`;
  const hindrance = await hindranceToHook(host, home, root);
  return hindrance && `${hindrance.message} ${hindrance.remedy}`;
}

function askDaemon({ socket }: Home): Promise<Partial<Obstacle> | undefined> {
  const connection = new Connection(socket);
  return connection
    .call<Partial<Obstacle>>("shiin.confinement", { retest: false })
    .catch(() => undefined)
    .finally(() => connection.close());
}
