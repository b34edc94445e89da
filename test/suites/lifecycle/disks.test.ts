// Full and read-only disks, mounted in a namespace of the test's own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { sendHook, toolPayload } from "../../support/hook.ts";
import { scratch } from "../../support/scratch.ts";

/** A machine whose Shiin folder is a small disk, with a daemon running. `sh` runs a line where that disk is seen. */
async function onSmallDisk() {
  const machine = scratch();
  const socket = `${machine.dir}/shiind.sock`;
  const env = { SHIIN_SOCKET: socket, NODE: process.execPath, CLI: installedFile("dist/shiin.js") };
  mkdirSync(machine.state.dir);
  const mount = `mount -t tmpfs -o size=2m,mode=700 small "$0" && echo mounted && exec cat`;
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", mount, machine.state.dir]);
  await once(holder.stdout, "data");
  const inside = ["-t", String(holder.pid), "--user", "--mount", "--preserve-credentials"];
  const sh = (line) =>
    machine.run("nsenter", [...inside, "sh", "-c", `cd ~/project; shiin() { "$NODE" "$CLI" "$@"; }; ${line}`], { env });
  onTestFinished(() => {
    sh("shiin daemon stop");
    holder.kill();
  });
  expect(sh("shiin init && shiin daemon start")).toMatchObject({ status: 0 });
  const write = (name) =>
    sendHook(machine, toolPayload(machine, "Write", { file_path: machine.path(name), content: "" }), { socket });
  return { sh, write };
}

test("on a full disk no write is allowed without its record, and making room is the whole remedy", async () => {
  const { sh, write } = await onSmallDisk();
  expect((await write("first.ts")).decision).toBe("allow");
  expect(sh("cat /dev/zero > ~/.shiin/filler").stderr).toContain("No space left");

  // The log's last block may have room for an event or two.
  const answers = [];
  for (let index = 0; index < 8; index++) answers.push(await write(`full-${index}.ts`));
  expect(answers.at(-1)).toMatchObject({ decision: "deny", stdout: expect.stringMatching(/room|not full/) });
  expect(sh("shiin doctor").stdout).toMatch(/disk +problem: .* full disk.*\n +Make room/);

  sh("rm ~/.shiin/filler");
  expect(sh("shiin doctor").stdout).not.toContain("full disk");
  expect((await write("last.ts")).decision).toBe("allow");
  expect(sh("shiin verify").status).toBe(0);
  const log = sh("shiin log --decision allow").stdout;
  expect(answers.map((_, index) => log.includes(`full-${index}.ts`))).toEqual(
    answers.map(({ decision }) => decision === "allow"),
  );
});

test("a read-only workspace can be trusted, and is governed as usual", async () => {
  const { sh, write } = await onSmallDisk();
  const remount = "mount --bind . . && mount -o remount,bind,ro ~/project";
  expect(sh(`rm .shiin/audit.jsonl && echo '# edited' >> .shiin/policy.toml && ${remount}`).status).toBe(0);
  expect(sh("touch a").stderr).toContain("Read-only");
  expect(sh("shiin trust --yes")).toMatchObject({ status: 0, stdout: expect.stringContaining("Trusted") });
  expect([(await write("a.ts")).decision, (await write(".env")).decision]).toEqual(["allow", "deny"]);
  expect(sh("shiin verify").status).toBe(0);
});

test("on a full disk a panic succeeds, and an `allow` that fails leaves no rule", async () => {
  const { sh, write } = await onSmallDisk();
  expect((await write("../notes.txt")).decision).toBe("ask");
  const policy = sh("cat .shiin/policy.toml").stdout;
  sh("cat /dev/zero > ~/.shiin/filler");
  expect(sh("shiin allow --yes")).toMatchObject({ status: 1, stderr: expect.stringMatching(/room|not full/) });
  expect(sh("cat .shiin/policy.toml").stdout).toBe(policy);
  expect(sh("shiin panic")).toMatchObject({ status: 0, stdout: expect.stringContaining("now denied") });

  sh("rm ~/.shiin/filler");
  expect((await write("a.ts")).decision).toBe("deny");
  expect(sh("shiin panic --lift").status).toBe(0);
  expect([(await write("a.ts")).decision, (await write("../notes.txt")).decision]).toEqual(["allow", "ask"]);
  expect(sh("shiin verify").status).toBe(0);
});
