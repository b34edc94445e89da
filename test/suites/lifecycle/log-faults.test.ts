// What happens to a running daemon's hook calls when the audit log is harmed, and whether the remedy works.
import { once } from "node:events";
import {
  appendFileSync,
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readDecisions, readEvents } from "../../../daemon/audit/read.ts";
import { sha256 } from "../../../proto/canonical.ts";
import { withEvidence } from "../../support/evidence.ts";
import { sendHook, toolPayload } from "../../support/hook.ts";

async function running() {
  const { machine, project } = await withEvidence();
  const daemon = await machine.startDaemon();
  const payload = toolPayload(machine, "Write", { file_path: machine.path("src/a.ts"), content: "" });
  const write = (via) => sendHook(machine, payload, { via });
  /** Two decisions, and then their checkpoint, after which the daemon leaves the files alone. */
  const record = async () => {
    for (const _ of [1, 2]) expect((await write()).decision).toBe("allow");
    const checkpoint = join(project.evidence, "checkpoint.json");
    const signed = () => atob(JSON.parse(readFileSync(checkpoint, "utf8")).payload);
    await expect.poll(signed, { timeout: 30_000 }).toContain([...readEvents(project.log)].at(-1).self);
  };
  await record();
  return { machine, project, log: project.log, daemon, write, record };
}

const rewrite = (log, change) => writeFileSync(log, change(readFileSync(log, "utf8")));

const BREAKS = {
  "was altered": (log) => rewrite(log, (text) => text.replace("src/a.ts", "src/b.ts")),
  "the log was cut short": (log) => rewrite(log, (text) => text.replace(/.*\n$/, "")),
  "is missing": (log) => truncateSync(log, readFileSync(log).length - 20),
  "the log was removed": (log) => rmSync(log),
  "is not valid JSON": (log) => {
    writeFileSync(`${log}.new`, "another file\n");
    renameSync(`${log}.new`, log);
  },
  "not a regular file": (log) => {
    rmSync(log);
    mkdirSync(log);
  },
};

test("each kind of break denies, and `shiin audit repair` ends it with no restart and nothing lost", async () => {
  const { machine, project, log, write, record } = await running();
  for (const [problem, damage] of Object.entries(BREAKS)) {
    damage(log);
    const left = existsSync(log) && problem !== "not a regular file" ? readFileSync(log) : undefined;
    const { decision, output } = await write();
    expect(decision, problem).toBe("deny");
    expect(output.systemMessage).toContain(problem);
    expect(output.systemMessage).toContain("shiin audit repair");

    expect(machine.shiin(["audit", "repair"]).stdout).toContain(problem);
    const [{ payload }] = readEvents(log);
    expect(payload).toMatchObject({ action_type: "shiin.audit.repair", set_aside_digest: left ? sha256(left) : null });
    if (left) expect(readFileSync(join(project.dir, payload.set_aside))).toEqual(left);
    await record();
  }
  expect(machine.shiin(["verify"]).stdout).toContain("the audit log is intact: 5 event(s)");
  expect(machine.shiin(["audit", "repair"]).stdout).toContain("nothing was changed");
});

test("a broken log is named by every command and entrance, and a good copy ends it too", async () => {
  const { machine, log, write } = await running();
  copyFileSync(log, `${log}.copy`);
  BREAKS["was altered"](log);
  expect((await write("cli")).stdout).toContain("event 1 was altered");
  expect(JSON.parse(machine.shiin(["verify", "--json"]).stdout)).toMatchObject({ ok: false, first_bad_event: 1 });
  expect(machine.shiin(["why"]).stderr).toContain("Actions are denied because of the audit log. Event 1 was altered");
  const listed = machine.shiin(["log"]);
  expect(listed.stderr).toContain("Run `shiin verify`");
  expect(listed.stdout).not.toContain("src/b.ts");
  renameSync(`${log}.copy`, log);
  expect((await write()).decision).toBe("allow");
});

test("a project's folder that was removed whole is repaired too", async () => {
  const { machine, project, write, record } = await running();
  rmSync(project.dir, { recursive: true });
  expect((await write()).decision).toBe("deny");
  expect(machine.shiin(["audit", "repair"]).stdout).toContain("there was none to keep");
  await record();
});

// Permissions do not bind root.
test.skipIf(process.getuid() === 0)("a read-only log denies until it can be written, or is set aside", async () => {
  const { machine, log, write } = await running();
  chmodSync(log, 0o400);
  expect((await write()).output.systemMessage).toContain("could not be written: EACCES");
  chmodSync(log, 0o600);
  expect((await write()).decision).toBe("allow");
  chmodSync(log, 0o400);
  expect(machine.shiin(["audit", "repair"]).stdout).toContain("It cannot be written");
  expect((await write()).decision).toBe("allow");
});

test("the part of a line that a crash left needs no help", async () => {
  const { machine, log, daemon, write } = await running();
  daemon.kill("SIGKILL");
  await once(daemon, "exit");
  appendFileSync(log, '{"id":"12');
  expect(machine.shiin(["verify"]).stdout).toContain("9 byte(s) of an interrupted write follow");
  await machine.startDaemon();
  expect((await write()).decision).toBe("allow");
  expect(machine.shiin(["log", "3"]).stdout).toContain("dropped 9 byte(s) of an interrupted write");
});

test("the daemon and daemonless hooks, all at once, keep one chain that holds every decision", async () => {
  const { machine, project, log, write } = await running();
  let finished = false;
  const daemonless = Promise.all([1, 2, 3].map(() => write("cli"))).finally(() => {
    finished = true;
  });
  const answers = [];
  while (!finished) answers.push(await write());
  answers.push(...(await daemonless));
  expect(new Set(answers.map(({ decision }) => decision))).toEqual(new Set(["allow"]));
  expect([...readDecisions(log)]).toHaveLength(2 + answers.length);
  expect(machine.shiin(["verify", project.evidence, "--log", log]).stdout).toContain(`${2 + answers.length} receipts`);
  expect(readdirSync(project.dir).sort()).toEqual(["audit.jsonl", "evidence", "undo"]);
});
