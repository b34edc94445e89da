// `shiin exec` in a script, at a real terminal.
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { installedFile } from "../../../daemon/base/install.ts";
import { Tmux } from "../../../ops/hosts/tmux.ts";
import { enrolled } from "../../support/cli.ts";
import { policyText } from "../../support/engine.ts";
import { confinedTest } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";

const POLICY = policyText([{ effect: "allow", action_types: ["fs.*", "shell.exec"] }], {
  risk: { opaque_command: "allow" },
});
const FILES = {
  "counts.pl":
    '$SIG{INT} = sub { $count++; print "heard\\n" }; print "counting\\n" if -t STDIN && -t STDOUT; <STDIN>; exit 40 + $count;',
  "sleeps.pl": 'print "sleeping\\n"; sleep 60;',
  "ticks.pl": '$| = 1; print "ticking\\n"; until (-e "end") { select undef, undef, undef, 0.02 } print "finished\\n";',
  "script.sh": '"$@" counts.pl; echo "status $?"; "$@" sleeps.pl; echo "carried on"',
};

test.each(["", "1"])(
  "with SHIIN_DAEMON=%j, Ctrl-C reaches the program once, and stops the script if it ends the program",
  async (daemon) => {
    const machine = await enrolled(scratch(FILES), POLICY);
    machine.env.SHIIN_DAEMON = daemon;
    if (daemon) await machine.startDaemon();
    const tmux = new Tmux(machine);
    onTestFinished(() => tmux.close());
    const exec = [process.execPath, installedFile("dist/shiin.js"), "exec", "--session", "s", "/usr/bin/perl"];
    const pane = tmux.open(["bash", "--norc", "-ic", 'trap : INT; bash script.sh "$@"; echo ended', "-", ...exec]);
    await pane.shows(/counting/);
    pane.press("C-c");
    await pane.shows(/heard/);
    pane.press("Enter");
    expect(await pane.shows(/sleeping/)).toContain("status 41");
    pane.press("C-c");
    expect(await pane.shows(/ended/)).not.toContain("carried on");
  },
);

confinedTest("Ctrl-Z stops a confined program, and fg has it go on", async () => {
  const machine = await enrolled(scratch(FILES), POLICY);
  await machine.startDaemon();
  const tmux = new Tmux(machine);
  onTestFinished(() => tmux.close());
  const pane = tmux.open(["bash", "--norc", "-i"]);
  pane.press(`SHIIN_DAEMON=1 node ${installedFile("dist/shiin.js")} exec --session s /usr/bin/perl ticks.pl`, "Enter");
  await pane.shows(/ticking/);
  pane.press("C-z");
  await pane.shows(/Stopped/);
  await setTimeout(300);
  machine.write({ end: "" });
  await setTimeout(500);
  expect(await pane.shows(/Stopped/)).not.toContain("finished");
  pane.press("fg", "Enter");
  await pane.shows(/finished/);
});
