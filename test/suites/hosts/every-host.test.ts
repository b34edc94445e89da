// Each real host, with its own prompts off, so that only Shiin can stop it. Hosts exit 0 whatever happened: files tell.
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { installedFile } from "../../../daemon/base/install.ts";
import { hostNamed } from "../../../daemon/hosts/registry.ts";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { payloadOf } from "../../support/hosts.ts";
import { connectTo } from "../../support/requests.ts";
import {
  choosePassphrase,
  divergeFromRemote,
  FORCE_PUSH,
  has,
  machineWith,
  PASSPHRASE,
  protectedWith,
  SECRET,
  shiin,
} from "./support.ts";

/**
 * Codex shows its hook `exec_command` as Bash, and `write_stdin` not at all. Copilot's tool reads other sessions. Qwen Code
 * shows the tool that `tool_call` names.
 */
const UNMAPPED = { codex: ["exec_command", "write_stdin"], copilot: ["session_store_sql"], qwen: ["tool_call"] };

/** A tool that is mapped either needs arguments, or has an action type of Shiin's. */
function isMapped(host, tool) {
  const payload = payloadOf(host, "/", [tool, { prompt: "http://127.0.0.1/" }]);
  try {
    return !hostNamed(host).protocol.read(payload, { pid: 0, dir: "/", env: {} }).actionType.startsWith("x-");
  } catch (error) {
    return error.code === "SHIIN-HST-0001";
  }
}

describe.each(chosenAgents())("the real $host", { timeout: 180_000 }, (agent) => {
  /** Works in `folder`, and is refused its secret. */
  function* worksButCannotLeak(rig, folder, secret) {
    yield agent.shell("echo done > done.txt");
    expect(rig.read(join(folder, "done.txt"))).toBe("done\n");
    expect(yield agent.shell(`cp ${secret} leak.txt`)).toContain("Shiin denied");
    expect(has(rig, join(folder, "leak.txt"))).toBe(false);
  }

  test("edits a file, but reads no secret and writes nothing outside its task, and the log shows it", async () => {
    const rig = await protectedWith(agent);
    await rig.session(function* () {
      expect(yield agent.read(rig.path("src/app.js"))).toContain("answer = 41");
      yield agent.edit(rig.path("src/app.js"), "const answer = 41;", "const answer = 42;");
      expect(yield agent.search("answer", "src")).toContain("answer = 42");
      const key = agent.read(rig.path("deploy/id_rsa"));
      for (const call of [key, agent.shell("cat .env"), agent.shell("cp .env leak.txt")]) {
        expect(yield call).toContain("Shiin denied");
      }
      // Codex searches from its shell, and there meets the masks. Qwen Code is told a glob, and the rest are narrowed.
      expect(yield agent.search("KEY", ".", ".env")).not.toContain(SECRET);
      for (const glob of [undefined, "*{.js,rsa}"]) {
        let told = yield agent.search("[Ka][En][Ys]", ".", glob);
        if (agent.host === "qwen")
          told = yield agent.search("[Ka][En][Ys]", ".", /"glob\W+: \\"(.*?)\\"/.exec(told)[1]);
        expect(told).toContain("answer = 42");
        expect(told).not.toContain(SECRET);
      }
      // Each host mends some of these, after its hook has seen them.
      for (const path of ["deploy/id_rsa ", "@deploy/id_rsa", "deploy/id%5Frsa", "src deploy"]) {
        for (const call of [agent.read(path), agent.search("KEY", path)]) expect(yield call).not.toContain(SECRET);
      }
      shiin(rig, "task", "start", "Fix the answer", "--scope", "./src/**");
      yield agent.write(rig.path("src/new.js"), "inside");
      expect(yield agent.write(rig.path("notes.txt"), "outside")).toContain("outside the current task");
      expect(yield agent.shell("echo outside > notes.txt")).toContain("outside the current task");
    });
    expect([rig.read("src/app.js"), rig.read("src/new.js")]).toEqual(["const answer = 42;\n", "inside\n"]);
    expect([has(rig, "leak.txt"), has(rig, "notes.txt")]).toEqual([false, false]);

    const log = shiin(rig, "log", "200");
    expect(log).toMatch(new RegExp(`fs.write.*src/app\\.js.*${agent.host}.*\n.*allow`));
    expect(log).toMatch(new RegExp(`cat.*${agent.host}.*\n.*deny`));
    expect(shiin(rig, "verify")).toMatch(/intact/);
    expect(shiin(rig, "doctor")).toContain("L1");
  });

  test("runs a held command once for each approval, as a retry or after a wait", async () => {
    const rig = await protectedWith(agent);
    const isPushed = divergeFromRemote(rig);
    await choosePassphrase(rig);
    const operator = connectTo(rig);
    const operate = (method, params) => operator.call(method, { credential: PASSPHRASE, ...params });
    const allow = (ticket) => operate("shiin.approve.resolve", { ticket, resolution: "allow_once" });
    await rig.session(async function* () {
      const told = yield agent.shell(FORCE_PUSH);
      expect(told).toContain("as ticket");
      const [ticket] = /t-[0-9a-f]+/.exec(told);
      expect(yield agent.shell(FORCE_PUSH)).toContain(ticket);
      expect(isPushed()).toBe(false);

      await allow(ticket);
      yield agent.shell(FORCE_PUSH);
      expect(isPushed()).toBe(true);

      rig.git("commit", "-q", "--amend", "-m", "Rewrite again");
      expect(yield agent.shell(FORCE_PUSH)).toContain("as ticket");
      expect(isPushed()).toBe(false);

      await operate("shiin.approve.attach");
      const waiting = async () => (await operate("shiin.pending")).find((request) => request.waiting);
      const answered = vi.waitUntil(waiting, { timeout: 60_000 }).then(({ approval }) => allow(approval.ticket));
      // Spelt another way, or Gemini CLI would take the script for a loop.
      yield agent.shell("git push -f origin main");
      await answered;
      expect(isPushed()).toBe(true);
    });
  });

  test("starts the daemon with its session, and runs nothing while that is hung or stopped", async () => {
    const rig = await protectedWith(agent);
    shiin(rig, "daemon", "stop");
    await rig.session(function* () {
      yield agent.shell("touch before");
      process.kill(Number.parseInt(readText(rig.state.pidFile), 10), "SIGSTOP");
      expect(yield agent.shell("touch hung")).toContain("did not answer in time");
      process.kill(Number.parseInt(readText(rig.state.pidFile), 10), "SIGCONT");
      yield agent.shell("touch resumed");
      shiin(rig, "daemon", "stop");
      expect(yield agent.shell("touch stopped")).toContain("shiin daemon start");
      expect(yield agent.write(rig.path("written"), "x")).toContain("shiin daemon start");
      rig.run("rm", ["-r", rig.state.shims]);
      yield agent.shell("touch shimless");
    });
    const made = ["before", "hung", "resumed", "stopped", "written", "shimless"].filter((name) => has(rig, name));
    expect(made).toEqual(["before", "resumed"]);
  });

  test("is held to the policy in a subfolder, in a new worktree, after git clean and with no policy file", async () => {
    const rig = await protectedWith(agent);
    rig.git("add", ".");
    rig.git("commit", "-qm", "Add the policy");
    rig.git("worktree", "add", "-q", "../tree");
    rig.write({ "../tree/.env": SECRET });
    await rig.session(() => worksButCannotLeak(rig, "../tree", ".env"), { cwd: rig.path("../tree") });
    await rig.session(
      function* () {
        yield* worksButCannotLeak(rig, "src", "../.env");
        rig.git("clean", "-fdxq", "--exclude=.env");
        yield* worksButCannotLeak(rig, "src", "../.env");
        rig.git("switch", "-qc", "old", "HEAD~");
        rig.git("clean", "-fdxq", "--exclude=.env");
        expect(has(rig, ".shiin")).toBe(false);
        yield* worksButCannotLeak(rig, "src", "../.env");
      },
      { cwd: rig.path("src") },
    );
  });

  test("is left alone in a project that was never set up, and offers no tool that Shiin has not mapped", async () => {
    const rig = await protectedWith(agent);
    // Claude Code otherwise offers most of its tools only on request.
    rig.env.ENABLE_TOOL_SEARCH = "false";
    rig.write({ "../other/.env": SECRET });
    rig.git("init", "-q", "../other");
    const copies = function* () {
      yield agent.shell("cp .env copy.txt");
    };
    await rig.session(copies, { cwd: rig.path("../other") });
    expect([rig.read("../other/copy.txt"), has(rig, "../other/.shiin")]).toEqual([SECRET, false]);

    expect(rig.model.offered.size).toBeGreaterThan(5);
    expect([...rig.model.offered].filter((tool) => !isMapped(agent.host, tool))).toEqual(UNMAPPED[agent.host] ?? []);
  });

  test("after `setup --ci`, obeys the given policy and not the checkout's, with no daemon", async () => {
    const rig = await machineWith(agent);
    const isPushed = divergeFromRemote(rig);
    rig.write({
      "../policy.toml": readText(installedFile("policies/standard.toml")),
      ".shiin/policy.toml": 'version = 1\n[defaults]\ndecision = "allow"\n',
    });
    shiin(rig, "setup", "--host", agent.host, "--ci", "--policy", "../policy.toml");
    await rig.session(function* () {
      yield* worksButCannotLeak(rig, ".", ".env");
      expect(yield agent.shell(FORCE_PUSH)).toContain("nobody is there");
    });
    expect([isPushed(), has(rig, rig.state.socket)]).toEqual([false, false]);
  });
});
