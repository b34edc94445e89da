import { type Command, InvalidArgumentError } from "commander";
import { parseTime } from "../evidence/time.ts";

const SOURCES = `
A SOURCE is a file's path, an https: URL, or a git repository: a folder, an ssh address, or a URL that ends in .git.
In a repository the file is team.bundle on the default branch, unless #FILE or #BRANCH:FILE follows.`;

export function addTeamCommands(program: Command): void {
  const team = program.command("team").description("publish or follow one signed policy for a whole team");

  team
    .command("keygen")
    .description("write a team's signing key, team.key, and its public half, team.pub")
    .argument("<dir>", "the folder for both")
    .option("--replaces <file>", "the present team.key; members then follow the new key by themselves")
    .action(async (dir, options) => (await import("../team/publish.ts")).keygen(dir, options));

  team
    .command("sign")
    .description("check a policy, run its cases, and sign it as a bundle newer than any before")
    .argument("<policy>", "the team's policy file")
    .requiredOption("--key <file>", "team.key")
    .requiredOption("--out <file>", "the bundle to write")
    .option("--expires <time>", "when its allow rules stop counting: 30d, 12h, or a UTC time", parseExpiry)
    .option("--cases <dir>", "its policy cases (default: tests/ beside the policy, if there is one)")
    .action(async (policy, options) => (await import("../team/publish.ts")).sign(policy, options));

  team
    .command("join")
    .description("follow a team's policy in every project")
    .argument("<source>", "where the team publishes its bundle")
    .requiredOption("--key <file>", "team.pub")
    .option("-y, --yes", "do not ask")
    .option("--all-users", "as root: join every account on this machine, so that none can leave")
    .addHelpText("after", SOURCES)
    .action(async (source, options) => (await import("../team/follow.ts")).joinFrom(source, options));

  team
    .command("sync")
    .description("fetch the team's bundle now; the daemon also does so by itself")
    .action(async () => (await import("../team/follow.ts")).syncNow());

  team
    .command("status")
    .description("show the team, its bundle and the last refresh")
    .option("--policy", "print the policy's text instead")
    .option("--json", "print JSON")
    .action(async (options) => (await import("../team/status.ts")).showTeam(options));

  team
    .command("leave")
    .description("stop following the team")
    .option("--all-users", "as root: remove the machine's team")
    .action(async (options) => (await import("../team/follow.ts")).leave(options));
}

/** An age counts forwards here. */
function parseExpiry(text: string): Date {
  const time = parseTime(text);
  const expiry = /^\d+[a-z]$/.test(text) ? new Date(2 * Date.now() - time.getTime()) : time;
  if (expiry.getTime() - Date.now() > 100) return expiry;
  throw new InvalidArgumentError("That time has passed, and members refuse a bundle that has expired.");
}
