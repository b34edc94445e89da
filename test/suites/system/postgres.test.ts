// A real PostgreSQL outside the sandbox, and a project's script that uses it from inside.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../support/gate.ts";
import { confiningMachine } from "../../support/stopped.ts";

/** Where Debian and Ubuntu install each version. */
const VERSIONS = "/usr/lib/postgresql";
/** PostgreSQL refuses to run as root. */
const OWNER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : undefined;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** It trusts every client, and listens both on loopback and on a socket in the shared temporary folder. */
async function startPostgres() {
  const bin = join(VERSIONS, readdirSync(VERSIONS).at(-1), "bin");
  const dir = mkdtempSync("/tmp/shiin-pg-");
  chmodSync(dir, 0o755);
  if (OWNER) chownSync(dir, OWNER.uid, OWNER.gid);
  const [data, port] = [join(dir, "data"), String(await freePort())];
  const options = { ...OWNER, cwd: dir, env: { LANG: "C" }, stdio: "ignore" };
  execFileSync(join(bin, "initdb"), ["-D", data, "-U", "dev", "-A", "trust", "--no-sync"], options);
  const server = spawn(join(bin, "postgres"), ["-D", data, "-h", "127.0.0.1", "-p", port, "-k", dir, "-F"], options);
  const exited = once(server, "exit");
  onTestFinished(async () => {
    server.kill("SIGQUIT");
    await exited;
    rmSync(dir, { recursive: true, force: true });
  });
  const psql = [join(bin, "psql"), "-XAt", "-p", port, "-U", "dev", "-d", "postgres"];
  const query = (sql) => spawnSync(psql[0], [...psql.slice(1), "-h", dir, "-c", sql], { encoding: "utf8" });
  await until(() => query("create table visits (via text)").status === 0);
  return { dir, port, psql: psql.join(" "), visits: () => query("select via from visits").stdout };
}

test("a database outside is refused, and then reached after one answer, by its port only", async () => {
  const { dir, port, psql, visits } = await startPostgres();
  const files = { "seed.sh": `${psql} -h "$1" -c "insert into visits values ('$1')"` };
  const { exec, operator, answer } = await confiningMachine({ files });
  const seed = (host) => exec(["/bin/sh", "seed.sh", host]);

  const refused = await seed("127.0.0.1");
  expect(refused.stderr.trimEnd().split("\n").at(-1)).toMatch(
    `shiin: The sandbox blocked the connection to localhost:${port}.`,
  );
  const { ticket } = await seed("127.0.0.1");
  const [{ sandbox, similar }] = await operator("shiin.pending");
  expect([visits(), sandbox]).toEqual(["", { inside: true, opens: [`localhost:${port}`] }]);

  await answer(ticket, "allow_always", { scope: similar });
  for (const host of ["127.0.0.1", "localhost"]) expect(await seed(host)).toMatchObject({ status: 0, stderr: "" });
  expect((await seed(dir)).stderr).toMatch(/connection to server on socket .* failed/);
  expect(visits()).toBe("127.0.0.1\nlocalhost\n");
}, 120_000);
