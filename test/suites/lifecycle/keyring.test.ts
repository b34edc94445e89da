// The key lifecycle against a real Secret Service, on a private D-Bus that the test starts and that activates nothing.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { sendHook, toolPayload } from "../../support/hook.ts";
import { serveProtected } from "../../support/mcp/oauth.ts";
import { startProxy } from "../../support/mcp/proxy.ts";
import { scratch } from "../../support/scratch.ts";

const PATIENT = { timeout: 30_000 };

/** An enrolled machine with evidence on, and a session bus of its own. */
async function desktop() {
  const machine = scratch({ "a.txt": "" }).enrol();
  const runtime = join(machine.dir, "run");
  mkdirSync(runtime, { mode: 0o700 });
  const address = `unix:path=${runtime}/bus`;
  Object.assign(machine.env, { XDG_RUNTIME_DIR: runtime, DBUS_SESSION_BUS_ADDRESS: address });
  const rights = ["send_destination", "receive_sender", "own"].map((right) => `<allow ${right}="*"/>`).join("");
  machine.write({
    "../bus.conf": `<busconfig><listen>${address}</listen><policy context="default">${rights}</policy></busconfig>`,
    [machine.state.config]: "[evidence]\nenabled = true\n",
  });
  const start = (program, args, input = "") => {
    const child = spawn(program, args, { env: machine.env, stdio: ["pipe", "ignore", "ignore"] });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.on("error", () => {}).end(input);
    return child;
  };
  const ask = (service, path, ...call) =>
    machine.run("dbus-send", ["--session", "--print-reply", `--dest=${service}`, path, ...call]).stdout;
  const isServed = () =>
    ask("org.freedesktop.DBus", "/", "org.freedesktop.DBus.NameHasOwner", "string:org.freedesktop.secrets");
  const isLocked = () =>
    ask(
      "org.freedesktop.secrets",
      "/org/freedesktop/secrets/aliases/default",
      "org.freedesktop.DBus.Properties.Get",
      "string:org.freedesktop.Secret.Collection",
      "string:Locked",
    );
  const bus = start("dbus-daemon", ["--nofork", `--config-file=${machine.path("../bus.conf")}`]);
  await expect.poll(isServed, PATIENT).toContain("false");

  let service = null;
  /** Stops the Secret Service, and unless `state` is "absent" starts it again on the same data. */
  async function keyring(state) {
    if (service?.kill("SIGKILL")) await once(service, "exit");
    await expect.poll(isServed, PATIENT).toContain("false");
    service = null;
    if (state === "absent") return;
    const unlock = state === "unlocked" ? ["--unlock"] : [];
    service = start("gnome-keyring-daemon", ["--foreground", "--components=secrets", ...unlock], "password");
    await expect.poll(isLocked, PATIENT).toContain(`boolean ${state === "locked"}`);
  }
  const read = (via) => sendHook(machine, toolPayload(machine, "Read", { file_path: machine.path("a.txt") }), { via });
  const publicKeys = () => JSON.parse(machine.shiin(["key", "public", "--all"]).stdout).map(({ key_id }) => key_id);
  return { machine, bus, keyring, read, publicKeys };
}

test("keys are made, outlast a restart, rotate under a running daemon, and are found again", async () => {
  const { machine, keyring, read, publicKeys } = await desktop();
  await keyring("unlocked");
  expect(machine.shiin(["key", "init"]).stdout).toContain("kept in       the OS keyring");
  expect(machine.shiin(["key", "init"])).toMatchObject({ status: 1, stderr: expect.stringContaining("is already in") });

  await keyring("unlocked");
  const daemon = await machine.startDaemon();
  expect((await read("perl")).decision).toBe("allow");
  expect(machine.shiin(["key", "rotate"]).status).toBe(0);
  expect((await read("perl")).decision).toBe("allow");
  daemon.kill();
  await once(daemon, "exit");

  const keys = publicKeys();
  const evidence = machine.path(".shiin/evidence");
  const signers = readdirSync(evidence)
    .filter((name) => name.endsWith(".receipt.json"))
    .map((name) => JSON.parse(readFileSync(join(evidence, name), "utf8")).signatures[0].keyid);
  expect(new Set(keys).size).toBe(2);
  expect(signers.sort()).toEqual(keys.toSorted());
  expect(machine.shiin(["replay", "--since", "1h"]).stdout).toBe("2 decisions replayed: all reproduced\n");
  expect(existsSync(machine.path("../.shiin/secret-keys.json"))).toBe(false);

  rmSync(machine.path("../.shiin/public-keys.json"));
  expect(machine.shiin(["key", "init"]).stdout).toContain("Found evidence keys from before");
  expect(publicKeys()).toEqual(keys);

  await keyring("absent");
  expect(machine.shiin(["verify", evidence]).stdout).toContain("2 receipts and 2 replay files, signatures verified");
});

test.each(["locked", "absent"])("while the keyring is %s, actions are denied and no key is replaced", async (state) => {
  const { machine, keyring, read, publicKeys } = await desktop();
  await keyring("unlocked");
  machine.shiin(["key", "init"]);
  const keys = publicKeys();

  await keyring(state);
  const refusal = { status: 1, stderr: expect.stringContaining("The OS keyring is locked or cannot be reached") };
  expect(machine.shiin(["key", "init", "--replace-lost"])).toMatchObject(refusal);
  expect(machine.shiin(["key", "rotate"])).toMatchObject(refusal);
  await expect(machine.startDaemon()).rejects.toThrow("SHIIN-EVD-0001");
  expect(await read("cli")).toMatchObject({ decision: "deny", stdout: expect.stringContaining("Unlock the keyring") });

  await keyring("unlocked");
  expect((await read("cli")).decision).toBe("allow");
  expect(publicKeys()).toEqual(keys);
  expect(machine.shiin(["verify"]).stdout).toMatch(/intact: (\d+) event.*signed at event \1, and matches/s);
});

test("an emptied keyring is reported, and not filled with new keys", async () => {
  const { machine, keyring, read, publicKeys } = await desktop();
  await keyring("unlocked");
  machine.shiin(["key", "init"]);
  const [lost] = publicKeys();
  await keyring("absent");
  rmSync(machine.path("../.local/share/keyrings"), { recursive: true });
  await keyring("unlocked");
  expect(machine.shiin(["key", "init"]).stderr).toContain(`The signing key ${lost} is not in the OS keyring`);
  expect((await read("cli")).decision).toBe("deny");
  expect(machine.shiin(["key", "init", "--replace-lost"]).status).toBe(0);
  expect(publicKeys()).toEqual([lost, expect.any(String)]);
});

test("with no bus, keys are made only after the key file is asked for", async () => {
  const { machine, bus, read } = await desktop();
  bus.kill("SIGKILL");
  await once(bus, "exit");
  expect(machine.shiin(["key", "init"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('key_store = "file"'),
  });
  expect(readdirSync(machine.state.dir).filter((name) => name.includes("keys"))).toEqual([]);
  machine.write({ [machine.state.config]: '[evidence]\nenabled = true\nkey_store = "file"\n' });
  expect(machine.shiin(["key", "init"]).stdout).toContain("secret-keys.json");
  expect((await read("cli")).decision).toBe("allow");
});

test("an MCP login is kept in the keyring alone, where the daemon renews it and a locked one stops nothing else", async () => {
  const { machine, keyring } = await desktop();
  machine.write({ [machine.state.config]: "" });
  const server = await serveProtected({ life: 0.001 });
  const shiin = (...args) => {
    const child = spawn(process.execPath, [installedFile("dist/shiin.js"), "mcp", ...args], {
      env: machine.env,
      cwd: machine.project,
    });
    child.stdout.on("data", (text) =>
      /^ {2}(http\S+)/m
        .exec(text)
        ?.slice(1)
        .map((page) => fetch(page).catch(() => {})),
    );
    return once(child, "close").then(([status]) => status);
  };
  expect(await shiin("login", server.url, "--no-browser")).toBe(1);
  expect(server.seen).toEqual([]);
  await keyring("unlocked");
  expect(await shiin("login", server.url, "--no-browser")).toBe(0);

  await keyring("locked");
  await machine.startDaemon();
  const proxy = startProxy(machine, ["--name", "web", "--http", server.url]);
  expect((await proxy.request("ping")).error.message).toContain("keyring is locked");
  await keyring("unlocked");
  expect((await proxy.request("ping")).result).toEqual({});
  expect(server.grants.map(([grant]) => grant)).toEqual(["code", "refresh"]);
  expect(machine.run("grep", ["-rlF", server.issued.join("\n"), machine.home]).status).toBe(1);
  // It revokes the renewed tokens, so those are what the keyring held.
  expect([await shiin("logout", server.url), server.refresh.size]).toEqual([0, 0]);
});
