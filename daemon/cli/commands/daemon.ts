import type { Command } from "commander";

const work = () => import("../daemon.ts");

export function addDaemonCommands(program: Command): void {
  const daemon = program
    .command("daemon")
    .description("start, stop or inspect shiind, which answers the hooks")
    .addHelpText(
      "after",
      `
shiind runs as a systemd user service or a launchd agent where there is one,
and otherwise as a detached process. SHIIN_SERVICE=systemd|launchd|none chooses.`,
    );

  daemon
    .command("start")
    .description("start the daemon, or replace one that is hung or out of date")
    .option("--quiet", "print nothing unless it fails")
    .option("--hook", "for a session's hook: keep the saved proxy and certificate variables")
    .option("--managed", "for an administrator's hook: also use the account's home folder, whatever HOME says")
    .action(async (options) => (await work()).start(options));

  daemon
    .command("stop")
    .description("stop the daemon; hooked agents are then denied every action")
    .action(async () => (await work()).stop());

  daemon
    .command("status")
    .description("say whether the daemon answers; exits 1 if it does not")
    .option("--json", "print JSON")
    .action(async (options) => (await work()).status(options));
}
