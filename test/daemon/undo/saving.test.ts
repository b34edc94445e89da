import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { storeUseOf } from "../../../daemon/undo/retention.ts";
import { OPEN_POLICY, storedText, storeFolderOf } from "../../support/undo.ts";
import { project } from "./support.ts";

const KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nPLANTED\n";
const denying = (glob) =>
  `${OPEN_POLICY}[[rule]]\nid = "private"\neffect = "deny"\naction_types = ["fs.read"]\nresources = ["${glob}"]\n`;
const causesOf = ({ outcome }) => outcome.judged.verdict.findings.map(({ cause }) => cause);

/** An action that Shiin cannot read, which does what `line` does. */
async function opaque(agent, line) {
  const call = await agent.begin("npm test");
  expect(agent.sh(line).status, line).toBe(0);
  await call.end();
  return call;
}

function manyFiles(machine, count) {
  for (let index = 0; index < count; index++) {
    if (index % 100 === 0) mkdirSync(machine.path(`many/${index / 100}`), { recursive: true });
    writeFileSync(machine.path(`many/${Math.floor(index / 100)}/${index}.ts`), `export const n = ${index};\n`);
  }
}

test("an action that only reads opens no store", async () => {
  const agent = await project();
  for (const line of [
    "cat README.md | head",
    "git status --short && git diff",
    "git branch -a",
    "echo x > $TMPDIR/x",
  ]) {
    expect((await agent.run(line)).decision, line).toBe("allow");
  }
  await (await agent.begin(["Read", { file_path: agent.machine.path("README.md") }])).end();
  expect(existsSync(join(storeFolderOf(agent.machine), "undo"))).toBe(false);
});

test("an edit saves only its own file, and monitor mode and a pause save too", async () => {
  const agent = await project();
  await agent.shiin("pause");
  await agent.run("echo 1 > src/a.ts");
  expect(storedText(agent.machine)).toContain("export const a");
  expect(storedText(agent.machine)).not.toContain("export const b");
});

describe("no secret enters the store", () => {
  const SECRETS = { ".env": "TOKEN=PLANTED-1\n", "notes.txt": KEY, "infra/terraform.tfstate": '{"p":"PLANTED"}' };

  test.each([
    "echo TOKEN=PLANTED-2 > .env",
    "mv .env settings.ts",
    "mv .env settings.ts && echo more >> settings.ts",
    "cp .env copy.ts; cp notes.txt key.ts",
    "cp .env .env.example",
    "cp .env copy.ts; rm .env",
    String.raw`cp notes.txt $'k\xff'; echo more >> $'k\xff'`,
    "git init -q lib; git -C lib remote add origin https://dev:PLANTED@example.com/lib",
  ])("after `%s`", async (line) => {
    const agent = await project();
    agent.machine.write({ ...SECRETS, "a-copy.md": SECRETS[".env"] });
    await opaque(agent, line);
    await opaque(agent, "test ! -e settings.ts || sed -i s/TOKEN/T/ settings.ts");
    expect(storedText(agent.machine)).toContain("export const b");
    expect(storedText(agent.machine)).not.toContain("PLANTED");
  });

  test("when the policy makes it one, before it is saved or afterwards", async () => {
    const agent = await project({ policy: denying("./customers/**") });
    agent.machine.write({ "customers/list.csv": "PLANTED\n", "payroll/list.csv": "LATER 1\n" });
    await opaque(agent, "mv customers/list.csv list.csv; echo LATER 2 > payroll/list.csv");
    expect(storedText(agent.machine)).not.toContain("PLANTED");
    expect(storedText(agent.machine)).toMatch(/LATER 1/);
    agent.machine.write({ ".shiin/policy.toml": denying("./{customers,payroll}/**") });
    await agent.shiin("trust", "--yes");
    await agent.run("touch new");
    expect(storedText(agent.machine)).not.toMatch(/PLANTED|LATER/);
  });

  test("when a rule reaches it through a link", async () => {
    const agent = await project({ policy: denying("./customers/**"), files: { "real/list.csv": "PLANTED\n" } });
    agent.sh("ln -s real customers");
    await opaque(agent, "true");
    expect(storedText(agent.machine)).not.toContain("PLANTED");
  });

  test("a template stays saved when it is copied to .env, and the store is private", async () => {
    const agent = await project({ files: { ".env.example": "PORT=3000\nAPI_KEY=\n" } });
    await opaque(agent, "cp .env.example .env");
    expect((await agent.run("echo > .env.example")).decision).toBe("allow");
    await agent.shiin("undo", "--yes");
    expect(agent.machine.read(".env.example")).toContain("PORT");
    const folder = join(storeFolderOf(agent.machine), "undo");
    const paths = [folder, ...readdirSync(folder).map((name) => join(folder, name))];
    expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  });
});

describe("an action is held, with the reason", () => {
  test("when it would destroy what is neither saved nor remade", async () => {
    const config = 'max_file_megabytes = 0.001\nexclude = ["./media/**"]';
    const agent = await project({ policy: OPEN_POLICY, config });
    agent.sh(
      "mkdir data media build; head -c 5000 /dev/urandom | tee data/big build/big; echo m > media/m; echo K=1 > .env",
    );
    const [large, excluded, secret] = ["undo.max_file_megabytes", "undo.exclude", "holds secrets"];
    for (const [line, why] of [
      ["rm -rf data", large],
      ["find data -type f -delete", large],
      ["echo > data/big", large],
      ["git show HEAD:README.md > data/big", large],
      ["mv README.md data/big", large],
      ["mv data/big x && rm x", large],
      ["rm media/m", excluded],
      ["rm -r media", excluded],
      ["cp README.md .env", secret],
      ["mv data/big data/other"],
      ["echo more >> data/big"],
      ["touch data/big; chmod 600 data/big"],
      ["rm -rf build"],
      ["echo > build/big"],
    ]) {
      const { decision, notice } = await agent.begin(line);
      expect([decision, notice], line).toEqual(why ? ["ask", expect.stringContaining(why)] : ["allow", undefined]);
      expect((await agent.shiin("check", "--command", line)).status, line).toBe(why ? 2 : 0);
    }
    expect((await agent.shiin("why")).stdout).toContain("Secrets are never saved");
  });

  test("when the store is damaged, until it is removed", async () => {
    const agent = await project();
    const folder = join(storeFolderOf(agent.machine), "undo");
    agent.machine.write({ [join(folder, "store.db")]: "damaged ".repeat(1000) });
    const held = await agent.begin("rm src/a.ts");
    expect([held.decision, held.notice]).toEqual(["ask", expect.stringContaining(`Remove ${folder}`)]);
    expect((await agent.begin("cat src/a.ts")).decision).toBe("allow");
    rmSync(folder, { recursive: true });
    expect((await agent.begin("rm src/a.ts")).decision).toBe("allow");
  });

  test("when the first save outlasts the hook, while another caller's edit goes ahead", async () => {
    const agent = await project();
    manyFiles(agent.machine, 3000);
    const held = await agent.begin("npm test", { hook: { timeoutSeconds: 0 } });
    expect([held.decision, causesOf(held)[0]]).toEqual(["ask", "undo.unfinished"]);
    const order = [];
    await Promise.all(
      ["npm run lint", "echo 1 > src/a.ts"].map(async (line) => {
        order.push(`${line}: ${(await agent.begin(line, { session: line })).decision}`);
      }),
    );
    expect(order).toEqual(["echo 1 > src/a.ts: allow", "npm run lint: allow"]);
  });

  test("but never when undo is switched off", async () => {
    const agent = await project({ policy: OPEN_POLICY, config: "enabled = false\nmax_file_megabytes = 0.000001" });
    expect((await agent.run("rm src/a.ts")).decision).toBe("allow");
    expect((await agent.shiin("changes")).stderr).toContain("switches undo off");
  });
});

test("deleting what a build or install remakes needs no approval, unless git tracks it", async () => {
  const agent = await project({ files: { "Cargo.toml": "" } });
  const folders = "build target .venv node_modules/pkg src/__pycache__ dist data";
  agent.sh(`for d in ${folders}; do mkdir -p $d; (cd $d; touch $(seq 30)); done; echo A=1 > node_modules/pkg/.env`);
  agent.sh("echo dist >> .gitignore; git add -f dist .gitignore; git commit -qm dist");
  const decisions = {};
  const allowed = [
    "rm -rf build target .venv",
    "rm -rf node_modules",
    "rm -f build/*",
    "find . -name __pycache__ -type d -prune -exec rm -rf {} +",
  ];
  const held = ["rm -rf dist", "rm -rf data", "mv data build/kept && rm -rf build"];
  for (const line of [...allowed, ...held]) decisions[line] = (await agent.begin(line)).decision;
  expect(decisions).toEqual(
    Object.fromEntries([...allowed.map((line) => [line, "allow"]), ...held.map((line) => [line, "ask"])]),
  );
});

describe("what opaque code changed", () => {
  test.each([true, false])("counts toward the task, and is logged (after-event: %s)", async (hasEnd) => {
    const agent = await project();
    await agent.shiin("task", "start", "Tidy", "--max-writes", "3");
    const call = await agent.begin("npm test > out.txt");
    agent.sh("touch out.txt new.ts; echo 2 > src/a.ts; rm src/b.ts; mkdir build; touch build/x");
    if (hasEnd) await call.end();
    expect((await agent.begin("touch more")).outcome.decision.reason).toBe("deny.intent");
    await call.end();
    expect((await agent.shiin("task", "show")).stdout).toMatch(/3 of 3/);
    expect((await agent.shiin("log", "--events")).stdout).toMatch(
      /files.changed +2 written, 1 deleted: new.ts, src\/a.ts, src\/b.ts/,
    );
  });

  test.each([
    ["a write to a file that stays open", "exec 3>> src/a.ts; echo x >&3; sleep 3 > /dev/null 2>&1 &"],
    ["a write through a new hard link", "ln src/a.ts twin; echo x >> twin"],
    [
      "a write that keeps the size and the time",
      "cp -p src/a.ts ../t; sed s/1/2/ ../t > src/a.ts; touch -r ../t src/a.ts",
    ],
    ["a folder that is swapped for another", "mv src old; cp -r old src; echo x > src/a.ts; echo y > old/b.ts"],
    ["more events than the kernel queues", "for i in $(seq 9000); do : > x; : > y; done; echo x > src/a.ts"],
  ])("is seen after %s", async (_, line) => {
    const agent = await project();
    const before = agent.tree();
    await opaque(agent, "true");
    await opaque(agent, line);
    await agent.shiin("undo", "--yes");
    expect(agent.tree()).toEqual(before);
  });

  test("is saved in a build folder once git tracks it", async () => {
    const agent = await project({ files: { "build/script.sh": "mine\n" } });
    await opaque(agent, "git add -f build");
    await opaque(agent, "rm -rf build");
    await agent.shiin("undo", "--yes");
    expect(agent.machine.read("build/script.sh")).toBe("mine\n");
  });
});

describe("the store", () => {
  const bytesOf = ({ machine }) => storeUseOf(storeFolderOf(machine)).bytes;
  const later = (ms) => {
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
  };
  /** A command that has ended leaves no write-ahead log behind. */
  const settledBytes = async (agent) => {
    await agent.close();
    await agent.shiin("changes");
    return bytesOf(agent);
  };

  test("grows with what changed, not with the project or the file", async () => {
    const agent = await project();
    agent.sh("mkdir data; head -c 8000000 /dev/urandom > data/app.db");
    await opaque(agent, "true");
    const first = await settledBytes(agent);
    for (const round of [1, 2, 3])
      await opaque(agent, `echo ${round} | dd of=data/app.db conv=notrunc; cp data/app.db data/${round}`);
    expect(first).toBeGreaterThan(8e6);
    expect((await settledBytes(agent)) - first).toBeLessThan(1e6);
  });

  test("drops the oldest changes when it is too large, and says what did not fit", async () => {
    const agent = await project({ config: "max_megabytes = 2" });
    for (let round = 0; round < 8; round++) {
      await opaque(agent, "head -c 500000 /dev/urandom > blob");
      await settledBytes(agent);
    }
    const kept = await agent.changes();
    expect(kept.length).toBeGreaterThan(0);
    expect(kept.length).toBeLessThan(4);
    expect(bytesOf(agent)).toBeLessThan(2e6);
    expect((await agent.shiin("undo", "--yes")).status).toBe(0);
    agent.sh("head -c 900000 /dev/urandom > second");
    expect((await agent.begin("npm test")).notice).toContain("1 file did not fit");
  });

  test("drops what is older than the limit, idle projects' stores too, and doctor shows its size", async () => {
    const agent = await project({ config: "retention_days = 2" });
    const { machine } = agent;
    await agent.run("rm src/a.ts");
    const idle = join(machine.state.projects, "zzz/undo/store.db");
    machine.write({ [idle]: "idle" });
    utimesSync(idle, 1, 1);
    expect((await agent.shiin("doctor")).stdout).toMatch(/undo .*[\d.]+ of 2,000 MB.*2 days/);
    await agent.close();
    later(3 * 24 * 3600_000);
    await agent.run("rm src/b.ts");
    await settledBytes(agent);
    expect((await agent.changes()).map(({ files }) => files[0].path)).toEqual(["src/b.ts"]);
    expect([storedText(machine).includes("export const a"), existsSync(idle)]).toEqual([false, false]);
  });
});
