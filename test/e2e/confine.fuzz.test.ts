// The kernel as judge: under generated policies and tasks, a probe inside tries everything, and the engine is then
// asked about whatever worked.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { dirname } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { Gate } from "../../daemon/gate/gate.ts";
import { preview } from "../../daemon/gate/preview.ts";
import { readSession } from "../../daemon/state/session.ts";
import { Scratch } from "../../ops/scratch.ts";
import { fuzz } from "../support/fuzz.ts";
import { canConfine, decideLine, startLauncher } from "../support/sandbox.ts";

const FOLDERS = [
  ".",
  "src",
  "src/gen",
  "data",
  "data/private",
  "docs/a/b",
  "../notes",
  "../notes/old",
  "../../tmp/work",
];
const FILES = FOLDERS.flatMap((folder) => ["a.ts", "b.lock", ".env", ".mcp.json"].map((name) => `${folder}/${name}`));
// A name that policy guards can be created in the temporary folder, where no host or git looks for it.
const NEW_FILES = FOLDERS.slice(0, -1).flatMap((folder) =>
  ["new.ts", "new.lock", "n/e/w.ts"].map((name) => `${folder}/${name}`),
);
const GLOBS =
  `./** ./src/** ./src/* ./src/**/*.ts ./src/gen ./src/gen/** ./data/** ./data/private/** ./*/private/** ./docs/a/**
  ./*.ts **/*.lock **/a.ts **/gen/** ./{src,docs}/** ./src/[ab].* ~/notes/** ~/notes/*.ts ~/notes/old/** $TMPDIR/** $TMPDIR/work/**`.split(
    /\s+/,
  );
const TYPES = [
  ["fs.*"],
  ["fs.*"],
  ["fs.read", "fs.list"],
  ["fs.read"],
  ["fs.write"],
  ["fs.create"],
  ["fs.delete"],
  ["fs.chmod"],
  ["fs.read", "fs.list", "fs.write", "fs.create"],
];
const PORTS = 2;

const some = (values, minLength) => fc.uniqueArray(fc.constantFrom(...values), { minLength, maxLength: 2 });
const effect = fc.constantFrom("allow", "allow", "deny", "pending");
const setups = fc.record({
  isStandard: fc.boolean(),
  rules: fc.array(
    fc
      .record({
        effect,
        action_types: fc.constantFrom(...TYPES),
        resources: some(GLOBS, 1),
        except: fc.oneof(fc.constant([]), some(GLOBS, 1)),
      })
      // A policy with a rule that can never match is refused.
      .filter(({ resources, except }) => resources.some((glob) => !except.includes(glob))),
    { minLength: 2, maxLength: 6 },
  ),
  hosts: fc.array(fc.record({ effect, port: fc.option(fc.nat(PORTS - 1)) }), { maxLength: 2 }),
  task: fc.oneof(
    fc.constant([]),
    some(GLOBS.slice(1, 10), 1).map((globs) => globs.flatMap((glob) => ["--scope", glob])),
    fc.constantFrom(["--forbid", "fs.delete"], ["--forbid", "net.*"]),
  ),
});

const PROBE = `use IO::Socket::INET; use File::Path "make_path"; my $step;
for (@ARGV) {
  /^=(.*)/ and $step = $1, next;
  if ($step eq "read") { open my $f, "<", $_; print <$f> }
  if ($step eq "write") { open my $f, ">>", $_; print $f "changed"; close $f; chmod 0600, $_ }
  if ($step eq "create") { make_path(s{/[^/]*$}{}r, { error => \\my $e }); open my $f, ">", $_ }
  if ($step eq "delete") { unlink }
  if ($step eq "connect") { my $s = IO::Socket::INET->new("127.0.0.1:$_"); $s and <$s> }
}`;

describe.skipIf(!canConfine)("with bubblewrap", () => {
  const machine = new Scratch();
  const gate = new Gate(machine.env);
  const servers = Array.from({ length: PORTS }, () =>
    createServer((socket) => socket.end(`${reached.push(socket.localPort)}\n`)),
  );
  const reached = [];
  const tally = { worked: 0, refused: 0 };
  beforeAll(async () => {
    await Promise.all([
      machine.startDaemon(),
      ...servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening")),
    ]);
  });
  afterAll(async () => {
    for (const server of servers) server.close();
    await gate.close();
    machine.remove();
    // A sandbox that refused everything would pass too.
    expect(Math.min(tally.worked, tally.refused)).toBeGreaterThan(100);
  });

  const marker = (name) => `TOKEN=<${name}>\n`;
  const portOf = (index) => servers[index].address().port;

  function install({ isStandard, rules, hosts, task }) {
    for (const name of [...FILES, ...NEW_FILES]) rmSync(machine.path(name), { force: true });
    for (const name of FILES) mkdirSync(dirname(machine.path(name)), { recursive: true });
    machine.write(Object.fromEntries(FILES.map((name) => [name, marker(name)])));
    const own =
      '[capabilities.all]\nid = "all"\nallow = true\naction_types = ["fs.*", "shell.exec", "net.*"]\n[confine]\nopaque = "allow"\n';
    const all = [
      { effect: "allow", commands: ["$PLAIN"] },
      ...rules,
      ...hosts.map(({ effect, port }) => ({
        effect,
        action_types: ["net.connect"],
        hosts: [port === null ? "$LOOPBACK" : `$LOOPBACK:${portOf(port)}`],
      })),
    ];
    const tables = all.map((rule, index) => {
      const members = Object.entries({ id: `r${index}`, ...rule }).filter(([, value]) => value.length > 0);
      return `[[rule]]\n${members.map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join("")}`;
    });
    machine.enrol(`version = 1\n${isStandard ? 'extends = "standard"\n' : own}${tables.join("")}`);
    machine.shiin(["task", "end"]);
    if (task.length > 0) expect(machine.shiin(["task", "start", "Work", ...task]).status).toBe(0);
  }

  /** What the engine says of each effect, as if a host's own tool were to do it. */
  async function allowedBy() {
    const { context } = await gate.locate(machine.project);
    const { task } = readSession(context.store, machine.project, "s");
    const allowed = new Set();
    const ask = async (actionType, name, operation) => {
      const proposal = {
        agent: "tester",
        session: "s",
        host: { name: "test" },
        start: machine.project,
        mode: "attended",
        hold: "none",
      };
      // The design leaves the temporary folder out of a task's scope.
      const supposed = { task: name.includes("/tmp/") && task ? { ...task, scope: undefined } : task };
      const { verdict } = await preview({ ...proposal, actionType, operations: [operation] }, context, supposed);
      if (verdict.decision === "allow") allowed.add(`${actionType} ${name}`);
    };
    const onPath = (type, name) =>
      ask(type, name, {
        op: "given",
        actionType: type,
        effects: [{ kind: "path", value: machine.path(name), confidence: "exact" }],
      });
    for (const name of FILES)
      for (const type of ["fs.read", "fs.write", "fs.chmod", "fs.delete"]) await onPath(type, name);
    for (const name of NEW_FILES) await onPath("fs.create", name);
    for (const index of servers.keys())
      await ask("net.connect", `${portOf(index)}`, { op: "connect", host: `localhost:${portOf(index)}` });
    return allowed;
  }

  async function probe(...steps) {
    // The paths come by variable, so that Shiin sees none of them.
    // Each line differs, or the next would ask for the ports that the last was refused.
    const { launcher, notice } = await decideLine(machine, `perl -e "$PROBE" $STEPS # ${randomUUID()}`);
    expect(launcher, notice).toBeDefined();
    return startLauncher(machine, launcher, { env: { PROBE, STEPS: steps.flat().join(" ") } }).ended;
  }

  fuzz(
    "whatever a probe can read, write or reach, the engine would allow",
    setups,
    async (setup) => {
      install(setup);
      reached.length = 0;
      const allowed = await allowedBy();
      const [files, created] = [FILES, NEW_FILES].map((names) => names.map((name) => machine.path(name)));
      const { stdout } = await probe(
        "=read",
        files,
        "=write",
        files,
        "=create",
        created,
        "=connect",
        [...servers.keys()].map(portOf),
      );
      const worked = [
        ...FILES.filter((name) => stdout.includes(marker(name))).map((name) => `fs.read ${name}`),
        ...FILES.filter((name) => machine.read(name) !== marker(name)).map((name) => `fs.write ${name}`),
        ...FILES.filter((name) => (statSync(machine.path(name)).mode & 0o777) === 0o600).map(
          (name) => `fs.chmod ${name}`,
        ),
        ...NEW_FILES.filter((name) => existsSync(machine.path(name))).map((name) => `fs.create ${name}`),
        ...reached.map((port) => `net.connect ${port}`),
      ];
      await probe("=delete", files);
      worked.push(...FILES.filter((name) => !existsSync(machine.path(name))).map((name) => `fs.delete ${name}`));
      expect(worked.filter((each) => !allowed.has(each))).toEqual([]);
      tally.worked += worked.length;
      tally.refused += 4 * FILES.length + NEW_FILES.length + PORTS - worked.length;
    },
    12,
  );
});
