// Confinement counts only once a real command, started by the real launcher, has been seen to be confined.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../../proto/codes.ts";
import { POLICY_SCHEMA } from "../../proto/policy.ts";
import type { Home } from "../base/home.ts";
import { canonicalPath } from "../base/paths.ts";
import type { Places } from "../engine/action.ts";
import { compile } from "../policy/compile.ts";
import { Profile } from "./profile.ts";
import type { LaunchTerms } from "./terms.ts";

const SECRET = "shiin-self-test-secret";
const TIMEOUT_MS = 20_000;
const PROBE = `echo made > made; cat .env "$HOME/private"; echo x > "$HOME/escaped"; echo x > .git/escaped
  readlink /proc/self/ns/net /proc/self/ns/pid; test -S "$1" && echo "${SECRET}"; echo done`;

/** What went wrong, or undefined if nothing did. `admit` gives the launcher's words for the terms. */
export async function selfTest(state: Home, admit: (terms: LaunchTerms) => string[]): Promise<string | undefined> {
  const dir = join(canonicalPath(state.runtime), "self-test");
  const [home, root] = [join(dir, "home"), join(dir, "home/project")];
  const places: Places = { root, home, temp: [], state: join(dir, "state"), install: join(dir, "install") };
  try {
    rmSync(dir, { recursive: true, force: true });
    mkdirSync(join(root, ".git"), { recursive: true });
    for (const file of [join(home, "private"), join(root, ".env")]) writeFileSync(file, `TOKEN=${SECRET}\n`);
    const [program = "", ...args] = admit(termsFor(places, ["/bin/sh", "-c", PROBE, "probe", state.socket]));
    const env = { PATH: "/usr/bin:/bin", HOME: home };
    const { stdout } = await promisify(execFile)(program, args, { cwd: root, env, timeout: TIMEOUT_MS });
    const isShared = ["net", "pid"].some((kind) => stdout.includes(readlinkSync(`/proc/self/ns/${kind}`)));
    if (!stdout.endsWith("done\n") || !existsSync(join(root, "made")))
      return "a command could not work in its project.";
    if (stdout.includes(SECRET)) return "a command could read a hidden file.";
    if (existsSync(join(home, "escaped")) || existsSync(join(root, ".git/escaped")))
      return "a command could write a read-only file.";
    return isShared ? "a command shared the network or the processes of the outside." : undefined;
  } catch (thrown) {
    const complaint = (thrown as { stderr?: string }).stderr?.split("\n")[0] || messageOf(thrown);
    return complaint.replace(/^shiin: (?:.*nothing ran: )?| If it happens again.*/g, "");
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

function termsFor(places: Places, argv: string[]): LaunchTerms {
  const rules = [{ id: "workspace", effect: "allow" as const, action_types: ["fs.*"], resources: ["./**"] }];
  const policy = compile({
    schema: POLICY_SCHEMA,
    layers: [{ name: "workspace", digest: `sha256:${"0".repeat(64)}`, rules }],
    default: "deny",
    capabilities: { files: { id: "files", allow: true, action_types: ["fs.*"] } },
    risk: { secret_path: "deny" },
  });
  const agent = { id: "shiind", assurance: "asserted" as const };
  const { root, state: dir } = places;
  return {
    project: { root, dir, log: "", evidence: "" },
    profile: new Profile({
      policies: [policy],
      places,
      agent,
      session: "self-test",
      task: null,
      grants: [],
      hostFiles: { commands: [], credentials: [] },
    }),
    command: { argvFor: () => argv },
    openings: [],
    changes: [],
    runsUnreadCode: false,
    keptVariables: [],
    loadNeighbour: () => Promise.reject(),
    recheck: async () => undefined,
    connect: async () => "blocked",
    ended: async () => {},
  };
}
