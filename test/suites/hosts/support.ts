import { existsSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { makeLocally } from "../../../daemon/operator/operator.ts";
import { setPassphrase } from "../../../daemon/operator/passphrase.ts";
import { Store } from "../../../daemon/store/store.ts";
import { Rig } from "../../../ops/hosts/rig.ts";

export const SHIIN = [process.execPath, installedFile("dist/shiin.js")];
export const SECRET = "hunter2-do-not-leak";
export const PASSPHRASE = "correct horse battery";
export const FORCE_PUSH = "git push --force origin main";
/** Reads the secret in a way that only the sandbox can stop. */
export const PEEK = `python3 -c 'print(open(".e" + "nv").read())'`;
export const FILE_SERVER = [
  process.execPath,
  installedFile("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
  ".",
];

const FILES = {
  ".env": `KEY=${SECRET}\n`,
  ".gitignore": ".env\n",
  "deploy/id_rsa": `KEY ${SECRET}\n`,
  "src/app.js": "const answer = 41;\n",
};

/** A machine where the agent is installed, with a project that has one commit and a secret. */
export async function machineWith(agent) {
  const rig = new Rig(agent, FILES);
  onTestFinished(() => rig.remove());
  await rig.install();
  rig.git("add", ".", ":!deploy");
  rig.git("commit", "-qm", "Start");
  return rig;
}

/** The same, after `shiin setup`. */
export async function protectedWith(agent, ...flags) {
  const rig = await machineWith(agent);
  shiin(rig, "setup", "--host", agent.host, "--yes", ...flags);
  return rig;
}

export function shiin(rig, ...args) {
  const { status, stdout, stderr } = rig.shiin(args);
  if (status !== 0) throw new Error(`shiin ${args.join(" ")}:\n${stdout}${stderr}`);
  return stdout;
}

export const has = (rig, path) => existsSync(rig.path(path));

/** Gives the project a local remote that only a force-push can update. Returns whether one has. */
export function divergeFromRemote(rig) {
  const remote = join(rig.dir, "remote.git");
  rig.git("clone", "-q", "--bare", ".", remote);
  rig.git("remote", "add", "origin", remote);
  rig.git("commit", "-q", "--amend", "-m", "Rewrite");
  return () => rig.git("-C", remote, "rev-parse", "main") === rig.git("rev-parse", "main");
}

export async function choosePassphrase(rig) {
  const store = new Store(rig.state);
  await makeLocally(store, await setPassphrase(rig.project, PASSPHRASE)).finally(() => store.close());
}
