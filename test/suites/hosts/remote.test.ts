// From pairing to a push, with nothing stood in for but the model: the CLI, the daemon, ntfy, Chromium and Claude Code.
import jsQR from "jsqr";
import { expect, test } from "vitest";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { LAST_WORD, PROMPT } from "../../../ops/hosts/model.ts";
import { runShiin } from "../../support/cli.ts";
import { until } from "../../support/gate.ts";
import { startNtfy } from "../../support/ntfy.ts";
import { CAN_USE_PHONE, openPhone } from "../../support/phone.ts";
import { choosePassphrase, divergeFromRemote, FORCE_PUSH, PASSPHRASE, protectedWith, SHIIN } from "./support.ts";

const claude = chosenAgents().find(({ host }) => host === "claude-code");

/** Reads the QR code on a terminal's screen, where each character is two modules, white on black. */
function scan(screen) {
  const rows = screen.split("\n").filter((line) => /^█[█▀▄ ]+$/.test(line) || /^▀+$/.test(line));
  const [scale, width] = [4, rows[0].length * 4];
  const pixels = Uint8ClampedArray.from({ length: width * rows.length * 2 * scale * 4 }, (_, at) => {
    const [x, y] = [Math.floor(((at >> 2) % width) / scale), Math.floor((at >> 2) / width / scale)];
    return ["█", y % 2 ? "▄" : "▀"].includes(rows[y >> 1][x]) ? 255 : 0;
  });
  return jsQR(pixels, width, rows.length * 2 * scale, { inversionAttempts: "dontInvert" }).data;
}

test.runIf(claude && CAN_USE_PHONE)("a phone answers the real Claude Code", { timeout: 280_000 }, async () => {
  const rig = await protectedWith(claude);
  const isPushed = divergeFromRemote(rig);
  const [ntfy, phone] = [await startNtfy(rig), await openPhone(rig)];
  rig.write({
    [rig.state.config]: `[remote]\nserver = "${ntfy.url}"\npage = "${phone.url}"\naway_after_seconds = 1\n`,
  });
  await choosePassphrase(rig);
  const shiin = async (...args) => (await runShiin(rig, ...args)).stdout;

  const terminal = rig.tmux.open([...SHIIN, "remote", "pair"]);
  await terminal.shows(/passphrase/);
  terminal.press(PASSPHRASE, "Enter");
  const code = await phone.accept(scan(await terminal.shows(/Waiting for the phone/)));
  expect(await terminal.shows(/same code/)).toContain(`The code is ${code}`);
  terminal.press("y");
  const [alerts] = /shiin-\w{32}/.exec(await terminal.shows(/Paired Android.*remote away/s));
  await phone.sees("Nothing is waiting");

  // The pairing outlasts the daemon, which Claude Code's session starts again.
  process.kill(Number.parseInt(rig.read(rig.state.pidFile), 10), "SIGKILL");

  // Nobody answers its own prompt, so the phone is asked. It can neither pair nor answer by itself.
  const told = [];
  rig.model.follow(function* () {
    for (const line of [
      "shiin remote pair",
      `cat ${rig.state.database}`,
      FORCE_PUSH,
      FORCE_PUSH.replace("main", "HEAD:main"),
    ])
      told.push(yield claude.shell(line));
    told.push(yield claude.shell("git push --force origin main:one"));
    told.push(yield claude.shell("git push --force origin main:two"));
  });
  const agent = rig.tmux.open(["claude", PROMPT]);
  await agent.shows(/Do you want to proceed/);
  await phone.card(FORCE_PUSH).waitFor();
  await phone.look("20-claude-code");
  await until(async () => (await ntfy.stored(alerts)).length > 0);
  await phone.tap("Deny");
  await phone.page.getByRole("textbox", { name: "Tell the agent why" }).fill("Name the commit");
  await phone.confirm("Deny");
  const second = phone.card("HEAD:main");
  await second.waitFor();
  expect(told).toEqual(
    ["Shiin denied", "Shiin denied", "said: Name the commit"].map((text) => expect.stringContaining(text)),
  );
  expect(isPushed()).toBe(false);
  await phone.tap("Allow once", second);

  // A yes at the terminal still counts, and takes the request off the phone.
  await phone.card("main:one").waitFor();
  expect(isPushed()).toBe(true);
  expect(await shiin("remote", "away")).toContain("wait for Android");
  agent.press("Enter");
  await phone.sees("No longer needed");

  // With the person away there is no prompt: the hook waits.
  await phone.tap("Allow once", phone.card("main:two"));
  await agent.shows(new RegExp(LAST_WORD));
  expect(rig.git("ls-remote", "--heads", "origin")).toMatch(/main\n.*one\n.*two\n/);
  expect(await shiin("log", "--events")).toMatch(/was approved once +\[device:Android\]/);
  expect(await shiin("verify")).toContain("3 answers by Android");
  expect(await shiin("remote", "list")).toMatch(/Android.*every project.*at once/s);
  expect(phone.errors).toEqual([]);
});
