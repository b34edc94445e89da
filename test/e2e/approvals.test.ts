// The operator's methods on a real daemon, and what must hold when callers race or the daemon is killed.
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { approvalMethods } from "../../daemon/rpc/methods/approvals.ts";
import { validate } from "../../proto/validate.ts";
import { policyText } from "../support/engine.ts";
import { logOf, RULES, until } from "../support/gate.ts";
import { sendHook, toolPayload } from "../support/hook.ts";
import { connectTo, requestFor } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";

const times = (count, work) => Promise.all(Array.from({ length: count }, (_, n) => work(n)));
const countOf = (list, value) => list.filter((each) => each === value).length;

async function served() {
  const machine = scratch().enrol(policyText(RULES));
  let daemon: Awaited<ReturnType<typeof machine.startDaemon>>;
  let credential = "";
  const start = async () => {
    daemon = await machine.startDaemon(["--operator"]);
    credential = /credential: (\w+)/.exec(String(await once(daemon.stdout, "data")))[1];
  };
  await start();
  const operator = (method, params) => connectTo(machine).call(method, { credential, ...params });
  return {
    machine,
    start,
    operator,
    stop: (signal) => daemon.kill(signal) && once(daemon, "exit"),
    write: (path, method = "shiin.evaluate") =>
      connectTo(machine).call(method, requestFor(machine.project, "fs.write", machine.path(path))),
    hook: (path, options) =>
      sendHook(machine, toolPayload(machine, "Write", { file_path: machine.path(path), content: "" }), options),
    allow: (ticket) => operator("shiin.approve.resolve", { ticket, resolution: "allow_once" }),
    credential: () => credential,
  };
}

describe("the operator's methods", () => {
  test("answer nothing without the credential, which lasts only as long as its daemon", async () => {
    const { machine, write, operator, stop, start, credential } = await served();
    const { ticket } = (await write("held/a")).approval;
    const former = credential();
    await stop("SIGTERM");
    await start();
    const connection = connectTo(machine);
    await connection.call("shiin.pending", { credential: credential() });
    for (const method of Object.keys(approvalMethods)) {
      const given = [undefined, "", null, true, {}, [credential()], former, ticket, credential().slice(1)];
      const calls = given.map((credential) => ({ credential, ticket, id: ticket, resolution: "allow_once" }));
      for (const params of [undefined, [credential()], ...calls]) {
        await expect(connection.call(method, params), method).rejects.toMatchObject({ code: "SHIIN-APR-0001" });
      }
    }
    expect(await operator("shiin.pending")).toMatchObject([{ approval: { ticket, resolution: null } }]);
    expect(machine.run("grep", ["-r", credential(), machine.dir]).status).toBe(1);
  });

  test("fit their schemas, and refuse an answer that makes no sense", async () => {
    const { write, operator } = await served();
    await write("held/a");
    const { approval, similar } = validate("approval-pending", (await operator("shiin.pending"))[0]);
    const resolve = (rest) =>
      operator("shiin.approve.resolve", { ticket: approval.ticket, resolution: "allow_always", ...rest });
    const mistakes = [
      {},
      { scope: similar, resolution: "allow_once" },
      { scope: similar, ttl_seconds: 0 },
      { scope: similar, ttl_seconds: 86_401 },
      { scope: { ...similar, action_types: ["fs.*"] } },
      { scope: { ...similar, signals: ["bulk_delet"] } },
    ];
    for (const mistake of mistakes) await expect(resolve(mistake)).rejects.toMatchObject({ code: "SHIIN-GEN-0003" });
    const { grant } = validate("approval-resolve-result", await resolve({ scope: similar }));
    expect(validate("approval-grants", await operator("shiin.grants"))).toMatchObject([{ grant }]);
    validate("approval-revoke-result", await operator("shiin.revoke", { id: grant.id }));
    expect((await write("held/a")).decision).toBe("pending");
  });
});

describe("a hook that waits for an approver", () => {
  test("carries on when allowed, is withdrawn when killed, and keeps its ticket when the daemon stops", async () => {
    const { machine, hook, operator, allow, stop, start, credential } = await served();
    await connectTo(machine).call("shiin.approve.attach", { credential: credential() });
    const awaited = () =>
      until(async () => (await operator("shiin.pending")).find(({ waiting }) => waiting)?.approval.ticket);

    const first = hook("held/a");
    await allow(await awaited());
    expect((await first).decision).toBe("allow");

    await hook("held/b", { onSpawn: (shim) => awaited().then(() => shim.kill("SIGKILL")) });
    await until(async () => (await operator("shiin.pending")).length === 0);

    const third = hook("held/c", { headless: true });
    const ticket = await awaited();
    await stop("SIGTERM");
    expect((await third).stderr).toContain(ticket);
    await start();
    await allow(ticket);
    expect((await hook("held/c", { headless: true })).decision).toBe("allow");
  });
});

describe("50 callers at once", () => {
  test("spend a single-use grant exactly once", async () => {
    const { machine, write, allow } = await served();
    await allow((await write("held/a")).approval.ticket);
    const reasons = await times(50, async () => (await write("held/a")).reason);
    expect([countOf(reasons, "allow.grant"), countOf(reasons, "pending.grantable")]).toEqual([1, 49]);
    const kinds = logOf(machine).map(({ kind }) => kind);
    expect([countOf(kinds, "grant.used"), countOf(kinds, "approval.requested")]).toEqual([1, 2]);
  });

  test("get exactly 20 writes under a limit of 20", async () => {
    const { machine, hook } = await served();
    machine.shiin(["task", "start", "race", "--max-writes", "20"]);
    const decisions = await times(50, async (n) => (await hook(`file-${n}`)).decision);
    expect([countOf(decisions, "allow"), countOf(decisions, "deny")]).toEqual([20, 30]);
    expect(machine.shiin(["task", "show"]).stdout).toMatch(/^writes +20 of 20$/m);
  });
});

test("killing the daemon while grants are being spent revives none", { timeout: 120_000 }, async () => {
  const { machine, write, allow, stop, start } = await served();
  const paths = Array.from({ length: 60 }, (_, n) => `held/${n}`);
  for (const path of paths) await allow((await write(path)).approval.ticket);
  const allowed = [];
  const retry = async (path) => (await write(path)).decision === "allow" && allowed.push(path);

  // Each kill lands a little later in the flow, while the next grants are on their way through the gate.
  for (let round = 0; round < 5; round++) {
    const batch = paths.slice(round * 12, round * 12 + 12);
    const retries = batch.map((path, n) =>
      setTimeout(n * 2)
        .then(() => retry(path))
        .catch(() => {}),
    );
    await Promise.race(retries);
    await setTimeout(round);
    await stop("SIGKILL");
    await Promise.all(retries);
    await start();
  }
  expect(allowed.length).toBeGreaterThanOrEqual(5);
  await Promise.all(paths.map(retry));
  expect(allowed).toEqual([...new Set(allowed)]);
  const used = logOf(machine).flatMap(({ kind, payload }) => (kind === "grant.used" ? payload.grant : []));
  expect(used).toEqual([...new Set(used)]);
  expect(used.length).toBeGreaterThanOrEqual(allowed.length);
  expect(machine.shiin(["verify"]).status).toBe(0);
});

describe("the switches", () => {
  const PROTECTED = ".shiin/policy.toml";
  const ALLOWING = { flags: ["--timeout=900", "--allow"] };

  test("a pause records without enforcing or approving, across a restart, until it is ended", async () => {
    const { machine, hook, stop, start, operator } = await served();
    expect(machine.shiin(["pause", "5"]).stdout).toContain("Paused for 5 minutes");
    await stop("SIGKILL");
    await start();
    for (const path of ["a", ".env", "held/a"])
      expect(await hook(path, ALLOWING)).toMatchObject({ status: 0, stdout: "" });
    expect((await hook(PROTECTED)).decision).toBe("deny");
    const decisions = logOf(machine).filter(({ kind }) => kind === "decision.made");
    expect(decisions.map(({ decision, payload }) => [decision, payload.monitored])).toEqual([
      ["allow", true],
      ["deny", true],
      ["pending", true],
      ["deny", undefined],
    ]);
    expect(await operator("shiin.pending")).toEqual([]);
    machine.shiin(["resume"]);
    expect((await hook(".env")).decision).toBe("deny");
  });

  test("only the user's configuration sets monitor mode, and panic overrides it until lifted", async () => {
    const { machine, hook, write, allow, stop, start } = await served();
    await allow((await write("held/a")).approval.ticket);
    machine.write({ ".shiin/config.toml": 'mode = "monitor"' });
    expect((await hook(".env")).decision).toBe("deny");
    machine.write({ "../.shiin/config.toml": 'mode = "monitor"' });
    expect((await hook(".env")).decision).toBe("allow");

    expect(machine.shiin(["panic"]).stdout).toContain("Revoked");
    await stop("SIGKILL");
    await start();
    expect([(await hook("a")).decision, (await hook("a", { via: "cli" })).decision]).toEqual(["deny", "deny"]);
    machine.write({ "../.shiin/config.toml": "" });
    machine.shiin(["panic", "--lift"]);
    expect([(await write("a")).decision, (await write("held/a")).decision]).toEqual(["allow", "pending"]);
  });
});
