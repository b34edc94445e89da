// The daemon under systemd's own tools, and the cases that take seconds to time out.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { checkPassphrase } from "../../../daemon/operator/passphrase.ts";
import { Store } from "../../../daemon/store/store.ts";
import { Tmux } from "../../../ops/hosts/tmux.ts";
import { callHook, setUp } from "../../support/installed.ts";
import { standInManagers, withAwkwardHome } from "../../support/managers.ts";
import { canConfine, confinedTest } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";

const pidOf = (machine) => Number(machine.read(machine.state.pidFile));

test("systemd reads the units as they were meant, whatever the paths hold", () => {
  const machine = withAwkwardHome(scratch());
  standInManagers(machine, "systemd");
  expect(machine.shiin(["daemon", "start"]).status).toBe(0);

  const units = ["socket", "service"].map((kind) => join(machine.home, `.config/systemd/user/shiind.${kind}`));
  const verify = (env) =>
    machine.run("systemd-analyze", ["verify", "--user", "--recursive-errors=no", ...units], {
      env: { XDG_RUNTIME_DIR: machine.dir, ...env },
    });
  expect(verify({})).toMatchObject({ status: 0, stderr: "" });
  const parsed = verify({ SYSTEMD_LOG_LEVEL: "debug" }).stdout;
  expect(parsed).toContain(`ListenStream: ${machine.state.socket.replace(/['"]/g, "\\$&")}\n`);
  expect(parsed).toContain(`Environment: HOME=${machine.home}\n`);
  expect(parsed).toContain(`Command Line: /usr/bin/env ${process.execPath} ${installedFile("dist/shiind.js")}\n`);
});

test("the daemon serves the socket that systemd hands it, and confines under the unit's limits", () => {
  const machine = scratch({ ".env": "KEY=1\n" });
  standInManagers(machine, "systemd");
  machine.env.ACTIVATOR = machine.run("sh", ["-c", "command -v systemd-socket-activate"]).stdout.trim();
  setUp(machine);
  expect(machine.read(`/proc/${pidOf(machine)}/environ`)).toContain("LISTEN_FDS=1");
  expect(callHook(machine, "cat .env")).toBe("deny");
  expect(machine.read(`/proc/${pidOf(machine)}/status`)).toMatch(/NoNewPrivs:\s1/);
  expect(JSON.parse(machine.shiin(["doctor", "--json"]).stdout).hosts).toMatchObject([{ confined: canConfine }]);
});

test("a service that dies at once is reported with what it said", () => {
  const machine = scratch({ "../.shiin/shiind.log/x": "" });
  standInManagers(machine, "systemd");
  expect(machine.shiin(["daemon", "start"]).stderr).toMatch(/It said:\n.*EISDIR/);
});

test("doctor finds a hung daemon, and starting replaces it", () => {
  const machine = setUp(scratch());
  const hung = pidOf(machine);
  process.kill(hung, "SIGSTOP");
  expect(machine.shiin(["doctor"]).stdout).toMatch(/does not answer.*\n +Run `shiin daemon start`/);
  expect(machine.shiin(["daemon", "start"]).stdout).toContain("restarted");
  expect(callHook(machine, "ls")).toBe("allow");
  expect(pidOf(machine)).not.toBe(hung);
});

test("in a terminal, setup asks, takes no for an answer, and sets the passphrase", async () => {
  const machine = scratch();
  const tmux = new Tmux(machine);
  onTestFinished(() => tmux.close());
  const pane = tmux.open([process.execPath, installedFile("dist/shiin.js"), "setup", "--host", "claude-code"]);
  for (const [question, ...keys] of [
    [/Protect ~\/project/, "Enter"],
    [/Skip Claude Code's own prompt/, "n"],
    [/passphrase now/, "Enter"],
    [/New passphrase/, "correct horse battery", "Enter"],
    [/The same again/, "correct horse battery", "Enter"],
  ]) {
    await pane.shows(question);
    pane.press(...keys);
  }
  expect(await pane.shows(/is protected/)).not.toContain("horse");
  expect(callHook(machine, "ls")).toBe("silence");
  const store = new Store(machine.state);
  onTestFinished(() => store.close());
  await expect(checkPassphrase(store, "correct horse battery")).resolves.toBeDefined();
});

confinedTest("setup leaves a host's own sandbox alone when it is told no, and then claims only L1", async () => {
  const machine = scratch({ "../.claude/settings.json": '{"sandbox": {"enabled": true}}' });
  const tmux = new Tmux(machine);
  onTestFinished(() => tmux.close());
  const setup = ["setup", "--host", "claude-code", "--explicit-allow"];
  const pane = tmux.open([process.execPath, installedFile("dist/shiin.js"), ...setup], { rows: 80 });
  await pane.shows(/Protect ~\/project/);
  pane.press("Enter");
  await pane.shows(/cannot start inside Claude Code's/);
  pane.press("n");
  expect(await pane.shows(/passphrase now/)).toMatch(/not confined.*\nenforcement +L1 cooperative\n/s);
  expect(JSON.parse(machine.read("../.claude/settings.json")).sandbox).toEqual({ enabled: true });
});
