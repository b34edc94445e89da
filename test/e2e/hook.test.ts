// The three hook programs against the real daemon, and `shiin hook` without one.
import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { installedFile } from "../../daemon/base/install.ts";
import { hookCommand } from "../../daemon/hosts/command.ts";
import { HOSTS, hostNamed } from "../../daemon/hosts/registry.ts";
import { Scratch } from "../../ops/scratch.ts";
import { LIMITS } from "../../proto/limits.ts";
import { policyText } from "../support/engine.ts";
import { sendHook, toolPayload } from "../support/hook.ts";
import { DIALECTS, payloadOf } from "../support/hosts.ts";
import { scratch } from "../support/scratch.ts";

const WORK = { effect: "allow", action_types: ["fs.*"], resources: ["./**"] };
const POLICY = policyText([
  WORK,
  { effect: "deny", resources: ["**/.env"] },
  { effect: "pending", resources: ["./held"] },
]);

const writing = (machine, file_path, content = "") => toolPayload(machine, "Write", { file_path, content });
const denial = (why) => ({ decision: "deny", stderr: expect.stringMatching(why) });

const FORWARDERS = [{ via: "perl" }, { via: "node" }, { via: "cli", env: { SHIIN_DAEMON: "1" } }];

describe("with a daemon", () => {
  let machine;
  beforeAll(async () => {
    machine = new Scratch({ ".env": "KEY=1" }, `é "it's"`).enrol(POLICY);
    await machine.startDaemon();
  });
  afterAll(() => machine.remove());

  test.each(HOSTS)("the shim allows and denies for $name", async ({ name: host }) => {
    const send = (path) => sendHook(machine, payloadOf(host, machine.project, DIALECTS[host].write(path)), { host });
    expect([(await send("a")).decision, (await send(".env")).decision]).toEqual(["allow", "deny"]);
  });

  describe.each([...FORWARDERS, { via: "cli" }])("$via $env", (options) => {
    test("allows, denies and asks", async () => {
      const answers = await Promise.all(
        ["é", ".env", "held"].map((path) => sendHook(machine, writing(machine, path), options)),
      );
      expect(answers.map(({ decision }) => decision)).toEqual(["allow", "deny", "ask"]);
    });

    test.each([
      ["empty", "", /payload is empty/],
      ["malformed", '{"tool_name":', /not valid JSON/],
      ["oversized", " ".repeat(LIMITS.payloadBytes + 1), /over the limit of 16 MiB/],
    ])("denies a payload that is %s", async (_, payload, why) => {
      expect(await sendHook(machine, payload, options)).toMatchObject(denial(why));
    });
  });

  test("a write of many megabytes is decided like a small one", async () => {
    const content = 'a "line" of é\n'.repeat(300_000);
    expect((await sendHook(machine, writing(machine, "big", content))).decision).toBe("allow");
  });
});

test("each hook that needs the daemon denies when it is absent, hung, or killed mid-request", async () => {
  const machine = scratch().enrol(POLICY);
  const expectDenials = async (why, meanwhile = async () => {}) => {
    const answers = Promise.all(FORWARDERS.map((options) => sendHook(machine, writing(machine, "a"), options)));
    await meanwhile();
    for (const answer of await answers) expect(answer).toMatchObject(denial(why));
  };
  await expectDenials(/not running.*`shiin daemon start`.*`shiin uninstall --all`/);
  const daemon = await machine.startDaemon();
  daemon.kill("SIGSTOP");
  await expectDenials(/did not answer in time.*`shiin daemon start`/);
  await expectDenials(/(hung up|not running).*`shiin daemon start`/, async () => daemon.kill("SIGKILL"));
});

describe("without a daemon, `shiin hook`", () => {
  test("records its decisions, and starts none", async () => {
    const machine = scratch().enrol(POLICY);
    await sendHook(machine, writing(machine, ".env"), { via: "cli" });
    expect(machine.shiin(["log"]).stdout).toMatch(/deny\.policy .*\.env/);
    expect([machine.shiin(["verify"]).status, existsSync(machine.state.socket)]).toEqual([0, false]);
  });

  test("takes its workspace from SHIIN_WORKSPACE, and denies where there is no policy", async () => {
    const machine = scratch().enrol(POLICY);
    const from = (env) => sendHook(machine, writing(machine, "a"), { via: "cli", cwd: machine.dir, env });
    expect((await from({ SHIIN_WORKSPACE: machine.project })).decision).toBe("allow");
    expect(await from({})).toMatchObject({ decision: "deny", stdout: expect.stringContaining("shiin init") });
  });

  test.each([
    [
      "waits for ever",
      'setImmediate = require("timers/promises").setImmediate = () => new Promise(() => {})',
      /took too long/,
    ],
    [
      "is blocked for ever",
      "fs.statSync = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)",
      /shiin doctor/,
    ],
  ])("denies before the host's timeout when it %s", (_, fault, why) => {
    const machine = scratch({ "policy.toml": POLICY });
    machine.write({
      "fault.cjs": `const fs = require("fs"); process.stdin.on("end", () => { ${fault}; require("module").syncBuiltinESMExports(); });`,
    });
    const shiin = [process.execPath, "--require", machine.path("fault.cjs"), installedFile("dist/shiin.js")];
    const line = hookCommand(hostNamed("gemini"), { runner: { kind: "daemonless", shiin, policy: "policy.toml" } });
    const input = JSON.stringify(payloadOf("gemini", machine.project, DIALECTS.gemini.write("a")));
    const ran = machine.run("/bin/sh", ["-c", line.replace("--timeout=900", "--timeout=5")], {
      input,
      timeout: 30_000,
    });
    expect(ran).toMatchObject({ status: 2, stderr: expect.stringMatching(why) });
  });

  test.each([[["hook"]], [["hook", "claud"]], [["hook", "codex", "--nonsense"]], [["hook", "codex", "--timeout=x"]]])(
    "exits 2 for %j, since most hosts run the tool on 1",
    (args) => {
      expect(scratch().shiin(args, { input: "{}" })).toMatchObject({ status: 2, stderr: expect.stringMatching(/\w/) });
    },
  );
});
