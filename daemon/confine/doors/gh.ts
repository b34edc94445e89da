// gh's door: the caller's view of the disk, with gh's login and a way to GitHub. Whatever gh starts runs inside, so its
// calls to git come back as door calls, and its aliases and extensions get no token.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { realDisk } from "../../base/disk.ts";
import { INSIDE } from "../mounts.ts";
import { type KeeperAnswer, pick } from "./answers.ts";
import { withCopies } from "./files.ts";
import { argvOf, isDecided, lend, type Visit } from "./visit.ts";

const FROM_HOST = /^(?:(?:GH|GITHUB)_(?:ENTERPRISE_)?TOKEN|GH_HOST|GH_REPO|DBUS_SESSION_BUS_ADDRESS)$/;
/** The gate sees these, since they say where gh connects. */
const TARGETS = /^GH_(?:REPO|HOST)$/;
const FROM_INSIDE = /^(?:GH_(?:PAGER|EDITOR|FORCE_TTY|PROMPT_DISABLED)|PAGER|EDITOR|VISUAL)$/;
/** Where GitHub keeps uploads, logs and release files. */
const GITHUB = /(?:^|\.)(?:github\.com|githubusercontent\.com)$/;

export async function answerGh(visit: Visit): Promise<KeeperAnswer> {
  const { program, standIn, hostEnv, places } = visit;
  const { cwd, args } = standIn;
  const variables = pick(standIn.env, TARGETS);
  const { effects, openings } = await visit.decide({ argv: ["gh", ...args], cwd, variables });
  const settings = hostEnv.GH_CONFIG_DIR ?? join(hostEnv.XDG_CONFIG_HOME ?? join(places.home, ".config"), "gh");
  const logins = (realDisk.text(join(settings, "hosts.yml")) ?? "").match(/^[\w.-]+(?=:\s*$)/gm) ?? [];
  // No argument can name a path that is new for each call.
  const lent = `${INSIDE}/${randomBytes(12).toString("hex")}`;
  const bus = /^unix:path=([^,;]+)/.exec(hostEnv.DBUS_SESSION_BUS_ADDRESS ?? "")?.[1];
  const asksGitHub = isDecided(effects, { host: "api.github.com", port: 443 });
  const data = join(hostEnv.XDG_DATA_HOME ?? join(places.home, ".local/share"), "gh/extensions");
  const extensions = lend(data, join(places.home, ".local/share/gh/extensions"));
  return visit.open({
    program: [program.file, "gh", ...(await withCopies(visit, args, cwd, ["--body-file", "--notes-file", "--input"]))],
    cwd,
    env: {
      ...pick(hostEnv, FROM_HOST),
      ...pick(standIn.env, FROM_INSIDE),
      ...variables,
      GH_CONFIG_DIR: lent,
      // What confined code left in a shared cache would pass for GitHub's answer.
      XDG_CACHE_HOME: visit.temp,
      XDG_STATE_HOME: visit.temp,
      GH_NO_UPDATE_NOTIFIER: "1",
    },
    openings,
    shape: () => [...lend(settings, lent), ...lend(bus), ...extensions],
    // The gate takes a repository's own host for github.com, so that stands for each host that gh is logged in to.
    reaches: (address) =>
      isDecided(effects, address) ||
      (asksGitHub &&
        address.port === 443 &&
        (GITHUB.test(address.host) || logins.some((host) => host === address.host))),
    route: (started) => visit.runInside(argvOf(started), started.cwd, {}, { shape: () => extensions }),
  });
}
