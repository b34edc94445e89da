// The operator's commands in a real terminal, with real hooks waiting on them.
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { SETTLE_MS } from "../../../daemon/cli/approvals/board.ts";
import { makeLocally } from "../../../daemon/operator/operator.ts";
import { setPassphrase } from "../../../daemon/operator/passphrase.ts";
import { Store } from "../../../daemon/store/store.ts";
import { Tmux } from "../../../ops/hosts/tmux.ts";
import { sendHook, shellPayload, toolPayload } from "../../support/hook.ts";
import { scratch } from "../../support/scratch.ts";

const PASSPHRASE = "open-sesame";

async function terminal({ passphrase = true } = {}) {
  const machine = scratch({ "work/thesis.txt": "a year's work" }).enrol();
  const store = new Store(machine.state);
  if (passphrase) await makeLocally(store, await setPassphrase(machine.project, PASSPHRASE));
  store.close();
  const daemon = await machine.startDaemon();
  const tmux = new Tmux(machine);
  onTestFinished(() => tmux.close());
  const shiin = (...args) => {
    const pane = tmux.open([process.execPath, installedFile("dist/shiin.js"), ...args], { columns: 80, rows: 24 });
    const answer = async (prompt, text) => {
      await pane.shows(prompt);
      pane.press(text, "Enter");
    };
    return { ...pane, answer };
  };
  const write = (path) =>
    sendHook(machine, toolPayload(machine, "Write", { file_path: machine.path(path), content: "" }), {
      headless: true,
    });
  return { machine, daemon, shiin, write };
}

test("neither escape codes nor 5,000 lines hide what a command would do", async () => {
  const { machine, shiin } = await terminal();
  const screen = shiin("approvals");
  await screen.answer(/passphrase/, PASSPHRASE);
  await screen.shows(/Nothing is held/);
  const lines = (count, line) => Array.from({ length: count }, (_, n) => line(n)).join("\n");
  const CODES = "\x1b[2J\x1b[H\x1b[8m\x1b[?1049l\x1b]0;x\x07\x9b2J\r\b\u202e\x1bP";
  const commands = [
    `echo '${CODES}'; rm -rf work; echo '${CODES}Effects    fs.read README.md'`,
    `echo '${lines(2500, String)}'\nrm -rf work\n${lines(2499, (n) => `# ${n}`)}`,
    `${lines(60, (n) => `touch ~/'${CODES}${n}'`)}\nrm -rf work\n${"\n".repeat(5000)}ls`,
  ];
  for (const command of commands) {
    const hook = sendHook(machine, shellPayload(machine, command));
    const shown = await screen.shows(/^y allow once/m);
    expect(shown).toMatch(/^ Shiin approvals/);
    expect(shown).toMatch(/^(Effects)? +! fs\.delete +\.\/work$/m);
    expect(shown).toMatch(/does not hold.*thesis\.txt/s);
    screen.press("n");
    expect((await hook).stderr).toContain("The person refused");
    await screen.shows(/Nothing is held/);
  }
});

test("the first run sets a passphrase; one key allows similar actions; the screen outlasts the daemon", async () => {
  const { machine, daemon, shiin, write } = await terminal({ passphrase: false });
  const screen = shiin("approvals");
  await screen.answer(/New passphrase/, PASSPHRASE);
  await screen.answer(/The same again/, PASSPHRASE);
  await screen.shows(/Nothing is held/);
  daemon.kill();
  await once(daemon, "exit");
  await screen.shows(/daemon has stopped/);
  await machine.startDaemon();
  await screen.shows(/^(?!.*daemon has stopped)/s);

  const hook = write("../notes/a.md");
  await screen.shows(/on ~\/notes\/a\.md\n.*s similar for 30 minutes/);
  screen.press("s");
  expect([(await hook).decision, (await write("../notes/a.md")).decision]).toEqual(["allow", "allow"]);
  await screen.shows(/allowed similar .*notes\/a\.md/);
  screen.press("q");
  expect(await screen.shows(/The same again/)).not.toContain(PASSPHRASE);
});

test("a ticket is approved after a slip and a typed yes, and its grant is listed and revoked", async () => {
  const { shiin, write } = await terminal();
  const [ticket] = /t-[0-9a-f]+/.exec((await write("../notes/a.md")).stderr);
  const approve = shiin("approve", ticket, "allow_always", "600");
  await approve.answer(/passphrase/, "a-slip");
  await approve.answer(/Try again/, PASSPHRASE);
  await approve.answer(/fs\.create +~\/notes\/a\.md.*Type yes/s, "yes");
  const [grant] = /g-[0-9a-f]+/.exec(await approve.shows(/lasts 10 minutes/));
  expect((await write("../notes/a.md")).decision).toBe("allow");

  const grants = shiin("grants");
  await grants.answer(/passphrase/, PASSPHRASE);
  expect(await grants.shows(/used once/)).toContain(grant);
  const revoke = shiin("revoke", grant);
  await revoke.answer(/passphrase/, PASSPHRASE);
  await revoke.shows(/Revoked grant/);
  expect((await write("../notes/a.md")).decision).toBe("deny");
});

test("a forgotten passphrase is replaced from a terminal, and the project stays trusted", async () => {
  const { shiin, write } = await terminal();
  const forgot = shiin("passphrase", "--forgot");
  await forgot.shows(/Replace the passphrase/);
  forgot.press("y");
  await forgot.answer(/New passphrase/, "another-one");
  await forgot.answer(/The same again/, "another-one");
  await forgot.shows(/The passphrase is set/);
  const grants = shiin("grants");
  await grants.answer(/passphrase/, "another-one");
  await grants.shows(/No grant is live/);
  expect((await write("a.ts")).decision).toBe("allow");
});

test("a saves a rule for good, and r tells the agent why not", async () => {
  const { machine, shiin } = await terminal();
  const screen = shiin("approvals");
  await screen.answer(/passphrase/, PASSPHRASE);
  await screen.shows(/Nothing is held/);
  const send = (command) => sendHook(machine, shellPayload(machine, command));

  const first = send('gh pr create --title "A title" --body "A body"');
  await screen.shows(/^a always/m);
  screen.press("a");
  expect(await screen.shows(/^y save/m)).toContain('"gh pr create{, *}"');
  await setTimeout(SETTLE_MS);
  screen.press("y");
  expect((await first).decision).toBe("allow");
  await screen.shows(/allowed always/);
  expect((await send("gh pr create --fill")).decision).toBe("allow");

  const second = send("gh pr merge 1");
  await screen.shows(/^a always/m);
  screen.press("r");
  await screen.answer(/Tell the agent/, "Wait for Review, café");
  expect((await second).stderr).toContain("and said: Wait for Review, café");
});
