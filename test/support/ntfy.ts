// A real ntfy server on loopback, with its default limits. `.ci/run` installs it from conda-forge.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { onTestFinished } from "vitest";
import { until } from "./gate.ts";

const FOLDERS = [join(homedir(), ".cache/shiin-ntfy/bin"), ...process.env.PATH.split(delimiter)];
export const NTFY = FOLDERS.map((folder) => join(folder, "ntfy")).find(existsSync);

/** With `closed`, it serves only the holder of `token`, as docs/remote.md sets it up. A restart empties its cache. */
export async function startNtfy({ dir }, { closed = false } = {}) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = `127.0.0.1:${probe.address().port}`;
  await once(probe.close(), "close");
  const config = join(dir, "ntfy.yml");
  const access = closed ? `auth-file: ${dir}/ntfy.db\nauth-default-access: deny-all\n` : "";
  writeFileSync(config, `listen-http: "${address}"\n${access}`);
  const env = { HOME: dir, NTFY_CONFIG_FILE: config, NTFY_PASSWORD: "not used" };

  let server;
  const ntfy = {
    url: `http://${address}`,
    token: "",
    async start() {
      server = spawn(NTFY, ["serve"], { env, stdio: "ignore" });
      await until(() => fetch(`${ntfy.url}/v1/health`).catch(() => undefined));
    },
    stop: () => server.kill("SIGKILL") && once(server, "exit"),
    /** What the server holds for a topic. */
    async stored(topic) {
      const headers = ntfy.token ? { authorization: `Bearer ${ntfy.token}` } : {};
      const text = await (await fetch(`${ntfy.url}/${topic}/json?poll=1&since=all`, { headers })).text();
      return text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
    },
  };
  onTestFinished(() => server.kill("SIGKILL"));
  await ntfy.start();
  if (!closed) return ntfy;
  const run = (...args) => execFileSync("sh", ["-c", '"$@" 2>&1', "-", NTFY, ...args], { env, encoding: "utf8" });
  run("user", "add", "shiin");
  run("access", "shiin", "shiin-*", "read-write");
  [ntfy.token] = /tk_\w+/.exec(run("token", "add", "shiin"));
  return ntfy;
}
