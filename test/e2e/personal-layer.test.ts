// The person's own layer for a project, as `shiin allow` writes it.
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { describe, expect, test } from "vitest";
import { personalFileOf } from "../../daemon/policy/load.ts";
import { projectOf } from "../../daemon/workspace/workspace.ts";
import { validate } from "../../proto/validate.ts";
import { enrolled, runShiin } from "../support/cli.ts";
import { policyText } from "../support/engine.ts";
import { replayAll, withEvidence } from "../support/evidence.ts";
import { logOf, openHarness, RULES, running } from "../support/gate.ts";
import { gateOf } from "../support/requests.ts";
import { scratch } from "../support/scratch.ts";

const STANDARD = 'version = 1\nextends = "standard"\n';

async function committed(policy = STANDARD, files = {}) {
  const machine = await enrolled(scratch({ ".env": "KEY=1", ...files }), policy);
  machine.git("remote", "add", "origin", "https://github.com/example/app.git");
  machine.git("add", ".shiin/policy.toml");
  machine.git("commit", "-m", "policy");
  const decide = gateOf(machine);
  const decision = async (command, start = machine.project) => (await decide(command, { start })).decision.decision;
  const shiinIn = (project, ...args) => runShiin({ env: machine.env, project }, ...args);
  const allow = (...flags) => shiinIn(machine.project, "allow", "--yes", ...flags);
  const file = personalFileOf(projectOf(machine.state, machine.project));
  return { machine, decide, decision, shiinIn, allow, file };
}

test("a stash that would take an uncommitted policy away says how to leave it out", async () => {
  const machine = await enrolled(scratch({ "a.txt": "" }), STANDARD);
  const decide = gateOf(machine);
  expect((await decide("git stash -u")).decision.message).toContain("`-- . ':!.shiin'`");
  expect((await runShiin(machine, "why")).stdout).toContain("commit it with .shiin/.gitignore");
  expect((await decide("git stash -u -- . ':!.shiin'")).decision.decision).toBe("allow");
  expect((await decide("git clean -f .shiin")).decision.message).toContain("Do not try");
});

describe("the layer", () => {
  test("leaves the checkout clean, serves every worktree and branch, and follows a rename", async () => {
    const { machine, decision, allow, file } = await committed();
    const status = () => machine.run("git", ["status", "--porcelain"]).stdout;
    const before = status();
    await decision("acme build");
    expect((await allow()).stdout).toContain("now passes");
    expect([status(), statSync(file).mode & 0o777]).toEqual([before, 0o600]);

    machine.git("worktree", "add", "../second");
    machine.write({ "../second/.shiin/policy.toml": `${STANDARD}# as another branch has it\n` });
    expect(await decision("acme build", machine.path("../second"))).toBe("allow");
    renameSync(machine.project, machine.path("../renamed"));
    expect(await decision("acme build", machine.path("../renamed"))).toBe("allow");
  });

  test("does not reach another project, even one that takes the same path", async () => {
    const { machine, decision, allow } = await committed();
    await decision("acme build");
    await allow();
    renameSync(machine.project, machine.path("../old"));
    mkdirSync(machine.project);
    await enrolled(machine, STANDARD);
    expect(await decision("acme build")).toBe("pending");
    expect(await decision("acme build", machine.path("../old"))).toBe("allow");
  });

  test("cannot be read, changed or listed by an agent", async () => {
    const { decision, allow, file } = await committed();
    await decision("acme build");
    await allow();
    const attempts = [`cat ${file}`, `echo x >> ${file}`, `rm ${file}`, "cat .shiin/evidence/../personal.toml"];
    for (const command of [...attempts, "shiin allow --list", "shiin policy import --save"]) {
      expect(await decision(command), command).toBe("deny");
    }
  });

  test("is listed, and an edit by hand counts at once", async () => {
    const { decide, decision, allow, file } = await committed();
    await decision("acme build");
    await allow();
    expect((await allow("--list")).stdout).toMatch(/personal\.toml.*"acme build"/s);
    writeFileSync(file, `\uFEFF${readFileSync(file, "utf8").trimEnd().replaceAll("\n", "\r\n")}`);
    await decision("gizmo lint");
    await allow();
    expect([await decision("acme build"), await decision("gizmo lint")]).toEqual(["allow", "allow"]);
    appendFileSync(file, "nonsense\n");
    expect((await decide("ls")).notice).toMatch(/personal\.toml, line \d+/);
    rmSync(file);
    expect(await decision("acme build")).toBe("pending");
  });

  test("is in the snapshot, so a decision replays after the rule has gone", async () => {
    const { machine, project, decide, settle } = await withEvidence();
    const held = (await decide("echo x > .git/info/exclude")).decision;
    await runShiin(machine, "allow", "--yes");
    const allowed = (await decide("echo x > .git/info/exclude")).decision;
    await settle();
    for (const event of logOf(machine)) validate("audit-event", event);
    rmSync(personalFileOf(project));
    expect(await replayAll({ machine, project })).toMatchObject({
      [held.request_id]: { decision: "pending" },
      [allowed.request_id]: { decision: "allow" },
    });
  });

  test("lifts the user policy's signals and preset, which a project's file cannot", async () => {
    const { decision, allow } = await committed(STANDARD, { "../.shiin/policy.toml": STANDARD });
    for (const command of ["gh pr create --fill", "echo x > .git/info/exclude"]) {
      expect(await decision(command)).toBe("pending");
      expect(await allow("--shared")).toMatchObject({
        status: 1,
        stderr: expect.stringContaining("Leave out --shared"),
      });
      expect((await allow()).stdout).toContain("No longer a reason to ask");
      expect(await decision(command)).toBe("allow");
    }
  });

  test("overrides neither a denial nor a rule that was written by hand, and says which line to change", async () => {
    const review = '[[rule]]\nid = "review"\neffect = "pending"\nresources = ["./ci/**"]\n';
    const { machine, decision, allow, file } = await committed(STANDARD + review);
    await decision("touch ci/a");
    expect((await allow()).stderr).toContain(`rule review at ${machine.path(".shiin/policy.toml")}:3, and run`);
    expect(existsSync(file)).toBe(false);
    const rule = '[[rule]]\nid = "all"\neffect = "allow"\nresources = ["./**"]\n';
    writeFileSync(file, `version = 1\n${rule}overrides = ["review", "no-secrets"]\n[risk]\nsecret_path = "allow"\n`);
    expect([await decision("touch ci/a"), await decision("cat .env")]).toEqual(["pending", "deny"]);
  });
});

describe("shiin allow", () => {
  test.each([
    ["max_file_megabytes = 1", "raise max_file_megabytes"],
    ['exclude = ["./data/**"]', "take the file out of `exclude`"],
  ])("names the setting that lifts a hold for undo's sake: %s", async (setting, remedy) => {
    const { machine, decision, allow, shiinIn } = await committed(STANDARD, { "data/big": "x".repeat(2 ** 21) });
    machine.write({ [machine.state.config]: `[undo]\n${setting}\n` });
    expect(await decision("echo > data/big")).toBe("pending");
    expect(await allow()).toMatchObject({ status: 1, stderr: expect.stringContaining(remedy) });
    expect((await shiinIn(machine.project, "why")).stdout).toContain(remedy);
  });

  test("takes this worktree's hold, and never another's unasked", async () => {
    const { machine, decision, allow, shiinIn } = await committed();
    machine.git("worktree", "add", "../second");
    const second = machine.path("../second");
    await decision("acme build");
    expect((await shiinIn(second, "allow", "--yes")).stderr).toMatch(/in this worktree.*shiin allow t-/s);
    await decision("gizmo lint", second);
    await allow();
    expect([await decision("acme build"), await decision("gizmo lint")]).toEqual(["allow", "pending"]);
  });

  test.each(
    [
      'gh pr create --title "PROSE" --body "PROSE"',
      `gh pr create -t 'Refresh the token, PROSE' -b "$(cat <<'EOF'\n## {Summary} *PROSE*\n${"PROSE ".repeat(900)}\nEOF\n)"`,
      'gh issue comment 4 --body "PROSE"',
      'gh pr merge 4 --squash --subject="PROSE"',
      'gh release create v1 -n "PROSE"',
      'gh api repos/example/app/issues -f title="PROSE"',
      'acme notify --message "PROSE"',
      'hg commit -m "PROSE"',
    ].flatMap((command) => [[], ["--exact"]].map((flags) => [command.slice(0, 40), flags, command])),
  )("saves none of the words of `%s` %j", async (_, flags, command) => {
    const { decision, allow, file } = await committed();
    expect(await decision(command.replaceAll("PROSE", "Frobnicate it"))).toBe("pending");
    expect(await allow(...flags)).toMatchObject({ status: 0, stderr: "" });
    expect(readFileSync(file, "utf8")).not.toMatch(/frobnicate/i);
    expect(await decision(command.replaceAll("PROSE", "Other words"))).toBe("allow");
  });

  test.each(['curl -d "text=Frobnicate it" https://example.com/', 'ssh prod notify --message "Frobnicate it"'])(
    "offers nothing for %s, whose words can be neither saved nor left open",
    async (command) => {
      const { decision, allow, file } = await committed();
      await decision(command);
      expect([(await allow()).status, existsSync(file)]).toEqual([1, false]);
    },
  );

  test.each([[[]], [["--shared"]]])("%j keeps live grants, and asks again about open requests", async (flags) => {
    const text = policyText(RULES, { defaults: { decision: "pending" } });
    const harness = await openHarness({ ".shiin/policy.toml": text }, text);
    await harness.answer(await harness.ticket(running("acme once")));
    await harness.answer(await harness.ticket(running("acme often")), "allow_always");
    for (const command of ["acme open", "gizmo lint", "gizmo build"]) {
      await harness.submit(running(command));
      if (command === "acme open") continue;
      const { stdout } = await runShiin(harness.machine, "allow", "--yes", ...flags);
      expect(stdout).toContain("Still in force: 2 grants");
      expect(stdout.includes("1 other request will be decided again")).toBe(command === "gizmo lint");
    }
    const reasons = [];
    for (const name of ["once more", "once", "once", "often"])
      reasons.push(await harness.reason(running(`acme ${name}`)));
    expect(reasons.map((reason) => reason === "allow.grant")).toEqual([false, true, false, true]);
    for (const { grant } of (await harness.operator()).grants()) validate("grant", grant);
  });

  test("does not revive a grant that an earlier change of policy ended, and says that it has ended", async () => {
    const text = policyText(RULES, { defaults: { decision: "pending" } });
    const harness = await openHarness({}, text);
    const { grant } = await harness.answer(await harness.ticket(running("acme often")), "allow_always");
    await harness.trust(`${text}\n# edited\n`);
    await harness.submit(running("gizmo lint"));
    expect((await runShiin(harness.machine, "allow", "--yes")).stdout).toMatch(new RegExp(`Ended.*${grant.id}`));
    expect(await harness.reason(running("acme often"))).toMatch(/^pending/);
  });

  test("lets an agent that is waiting carry on", async () => {
    const harness = await openHarness({}, policyText(RULES, { defaults: { decision: "pending" } }));
    const approver = await harness.attach();
    const waiting = harness.reason(running("acme build", { waitMs: 20_000 }));
    await approver.next();
    await runShiin(harness.machine, "allow", "--yes");
    expect(await waiting).toBe("allow.policy");
  });
});
