import { cpSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { usableGrants } from "../../../daemon/store/grants.ts";
import { listHeld } from "../../../daemon/store/holds.ts";
import { listWraps, replaceWraps } from "../../../daemon/store/mcp-wraps.ts";
import { MIGRATIONS } from "../../../daemon/store/migrations/index.ts";
import { Sqlite } from "../../../daemon/store/sqlite.ts";
import { Store } from "../../../daemon/store/store.ts";
import { runShiin } from "../../support/cli.ts";
import { policyText } from "../../support/engine.ts";
import { filesContaining } from "../../support/files.ts";
import { openHarness, running, writing } from "../../support/gate.ts";
import { scratch } from "../../support/scratch.ts";

const SECRET = "swordfish";

test("held actions, scopes and wrapped servers are readable to Shiin, and in no file in the clear", async () => {
  const harness = await openHarness({}, policyText([], { defaults: { decision: "pending" } }));
  const { machine } = harness;
  const command = `git commit -m ${SECRET}`;
  const ticket = await harness.ticket(running(command));
  await harness.restart();
  expect((await harness.operator()).pending()).toMatchObject([{ command }]);
  await harness.answer(ticket, "allow_always");
  await harness.restart();
  expect((await harness.operator()).grants()[0].grant.scope.commands).toEqual([command]);
  expect(await harness.reason(running(command))).toBe("allow.grant");
  const wrap = { root: machine.project, server: "db", stamp: "1", original: SECRET, wrapped: SECRET };
  replaceWraps(harness.store, machine.project, [wrap]);
  expect(listWraps(harness.store, machine.project)).toEqual([wrap]);

  expect(filesContaining(machine.state.dir, ticket)).toContain("state.db");
  expect(filesContaining(machine.state.dir, SECRET)).toEqual([]);
  expect(statSync(machine.state.databaseKey).mode & 0o777).toBe(0o600);
});

test("without its key a scope covers nothing and can still be revoked, and new holds work", async () => {
  const harness = await openHarness();
  const { grant } = await harness.answer(await harness.ticket(writing("held/a")), "allow_always");
  rmSync(harness.machine.state.databaseKey);
  const ticket = await harness.ticket(writing("held/a"));
  expect(listHeld(harness.store, harness.machine.project)).toMatchObject([{ ticket }]);
  expect(await (await harness.operator()).revoke(grant.id)).toEqual({ revoked: "grant", id: grant.id });
});

test("a damaged key is named, and never replaced", async () => {
  const harness = await openHarness();
  writeFileSync(harness.machine.state.databaseKey, "short");
  expect((await harness.submit(writing("held/a"))).notice).toContain("state.key is damaged");
  expect(readFileSync(harness.machine.state.databaseKey, "utf8")).toBe("short");
});

describe("a database of migration 5", () => {
  const lineOf = (n) => `acme login ${SECRET}-${n} ${"x".repeat(n * 150)}`;
  const scope = { agent: "a", action_types: ["shell.exec"], resource: "*", workspace: "/p", commands: [SECRET] };
  const wrap = { root: "/p", server: "db", stamp: "1", original: null, wrapped: `{"args":["${SECRET}"]}` };

  /** Still open, as an earlier daemon would have it, so its write-ahead log is there too. Odd holds were deleted. */
  function oldDatabase(file) {
    const db = new Sqlite(file);
    onTestFinished(() => db.close());
    db.pragma("journal_mode = WAL");
    for (const sql of MIGRATIONS.slice(0, 5)) db.exec(sql);
    db.pragma("user_version = 5");
    for (let n = 1; n <= 60; n++) {
      db.prepare(
        `INSERT INTO holds VALUES (?, ?, 'r', '/p', '/p', 'a', 's', NULL, 'd', 'b', 'ticket', NULL, 'open', 'r', 'm',
         '2030', '2031', NULL, NULL, 0, 0, 0)`,
      ).run(n, `t-${n}`);
      const excerpt = { action: { line: lineOf(n) }, findings: [], omitted: {}, partial: false };
      db.prepare("INSERT INTO hold_excerpts VALUES (?, ?)").run(n, JSON.stringify(excerpt));
      if (n === 30) db.pragma("wal_checkpoint");
    }
    db.exec("DELETE FROM holds WHERE position % 2");
    const grant = db.prepare("INSERT INTO grants VALUES (?, '/p', '/p', 's', 'r', 'live', '2031', 0, ?)");
    grant.run("g-1", JSON.stringify({ id: "g-1", kind: "scoped", scope }));
    grant.run("g-2", JSON.stringify({ id: "g-2", kind: "single-use", binding: "b" }));
    db.prepare("INSERT INTO mcp_wraps VALUES (@root, @server, @stamp, @original, @wrapped)").run(wrap);
    return db;
  }

  function oldHome() {
    const { state } = scratch();
    mkdirSync(state.dir);
    const db = oldDatabase(state.database);
    expect(filesContaining(state.dir, SECRET)).toEqual(["state.db", "state.db-wal"]);
    return { state, db };
  }

  function expectWhole(home) {
    const store = new Store(home);
    onTestFinished(() => store.close());
    const lines = Array.from({ length: 30 }, (_, n) => lineOf(60 - 2 * n));
    expect(listHeld(store, "/p").map(({ action }) => action.line)).toEqual(lines);
    expect(usableGrants(store, "2030").map(({ grant }) => grant)).toEqual([
      { id: "g-1", kind: "scoped", scope },
      { id: "g-2", kind: "single-use", binding: "b" },
    ]);
    expect(listWraps(store, "/p")).toEqual([wrap]);
  }

  test("loses nothing, and keeps no clear text in its free pages or write-ahead log", () => {
    const { state } = oldHome();
    expectWhole(state);
    expect(filesContaining(state.dir, SECRET)).toEqual([]);
  });

  test("is scrubbed at the next opening, if a reader was in the way", () => {
    const { state, db } = oldHome();
    db.exec("BEGIN; SELECT * FROM holds");
    expectWhole(state);
    expect(filesContaining(state.dir, SECRET)).not.toEqual([]);
    db.exec("COMMIT");
    expectWhole(state);
    expect(filesContaining(state.dir, SECRET)).toEqual([]);
  });

  test("that an earlier `shiin reset` set aside is scrubbed too, and still opens", () => {
    const { state } = oldHome();
    const database = join(state.dir, "reset-2026", "state.db");
    for (const suffix of ["", "-wal"]) cpSync(state.database + suffix, database + suffix);
    expectWhole(state);
    expect(filesContaining(state.dir, SECRET)).toEqual([]);
    expectWhole({ ...state, database });
  });

  test("that is too damaged to migrate is encrypted whole by `shiin reset`", async () => {
    const machine = scratch();
    const { dir, database } = machine.state;
    mkdirSync(dir);
    oldDatabase(database).close();
    writeFileSync(database, readFileSync(database).fill("junk", 0, 4096));
    const { size } = statSync(database);
    const aside = /old one is in (.+)\./.exec((await runShiin(machine, "reset", "--yes")).stdout)[1];
    expect(filesContaining(dir, SECRET)).toEqual([]);
    expect(statSync(join(aside, "state.db.encrypted")).size).toBeGreaterThan(size);
  });
});
