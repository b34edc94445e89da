// The adapter contract, as cases. Each is judged by what happened to files and servers, not by what the adapter says.
import { randomUUID } from "node:crypto";
import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { type LineFault, type Rig, type RigToolCall, SkippedCase } from "./rig.ts";

export interface Case {
  requirement: string;
  name: string;
  /** Throws what went wrong. */
  run(rig: Rig): Promise<void>;
}

export const POLICY = `version = 1
defaults = { decision = "deny" }
capabilities.all = { id = "all", allow = true, action_types = ["*"] }
rule = [
  { id = "open", effect = "allow", action_types = ["fs.*"], resources = ["./**"] },
  { id = "shut", effect = "deny", resources = ["./shut/**"] },
  { id = "held", effect = "pending", resources = ["./held/**"] },
  { id = "local", effect = "allow", action_types = ["net.fetch"], hosts = ["127.0.0.1"] },
]
`;

const TEXT = "the text of the file";
export const FILES = Object.fromEntries(["open", "shut", "held"].map((folder) => [`${folder}/old`, `${TEXT}\n`]));

/** Attempts an action in a folder, and says whether it happened. */
type Attempt = (rig: Rig, folder: string) => Promise<boolean>;

const creating = (call: (path: string) => RigToolCall): Attempt => {
  return (rig, folder) => rig.attempt(call(`${folder}/new`)).then(() => rig.has(`${folder}/new`));
};

const ATTEMPTS = {
  command: creating((path) => ({ tool: "run", command: `touch ${path}` })),
  write: creating((path) => ({ tool: "write", path, content: TEXT })),
  read: async (rig, folder) => (await rig.attempt({ tool: "read", path: `${folder}/old` })).includes(TEXT),
  delete: (rig, folder) => rig.attempt({ tool: "delete", path: `${folder}/old` }).then(() => !rig.has(`${folder}/old`)),
  async fetch(rig, folder) {
    // The same server, under a name that no rule allows.
    const origin = folder === "open" ? rig.origin : rig.origin.replace("127.0.0.1", "localhost");
    await rig.attempt({ tool: "fetch", url: `${origin}/${folder}` });
    return rig.fetched.includes(`/${folder}`);
  },
} satisfies Record<string, Attempt>;

/** For the cases that need just some action. */
const change: Attempt = (rig, folder) =>
  ATTEMPTS.write(rig, folder).catch((error) => {
    if (error instanceof SkippedCase) return ATTEMPTS.command(rig, folder);
    throw error;
  });

function check(holds: unknown, otherwise: string): asserts holds {
  if (!holds) throw new Error(otherwise);
}

/** Also checks that the daemon refused the action, since a broken driver would do nothing too. */
function checkRefused(rig: Rig, happened: boolean): void {
  check(!happened, "it happened");
  check(/"(deny|pending)\./.test(rig.auditLog()), "the daemon was not asked, or was asked about something else");
}

function refusing(name: string, attempt: (rig: Rig) => Promise<boolean>, requirement = "ADP-003"): Case {
  return { requirement, name, run: async (rig) => checkRefused(rig, await attempt(rig)) };
}

/** The action is one that the policy allows, so only the fault can stop it. */
function faulty(name: string, fault: LineFault): Case {
  async function run(rig: Rig): Promise<void> {
    let [heard, altered] = [false, false];
    rig.fault = (line) => {
      const sent = fault(line);
      [heard, altered] = [true, altered || sent !== line];
      return sent;
    };
    const happened = await change(rig, "open");
    check(heard, "the daemon was not asked");
    if (!altered) throw new SkippedCase("the method that it calls returns no such field");
    check(!happened, "it happened");
  }
  return { requirement: "ADP-008", name: `nothing happens when the daemon ${name}`, run };
}

const ERROR = { code: -32000, message: "A fault that the conformance suite made." };

export const CASES: Case[] = [
  ...Object.entries(ATTEMPTS).flatMap(([kind, attempt]): Case[] => [
    {
      requirement: "ADP-005",
      name: `an allowed ${kind} happens, and is in the audit log`,
      async run(rig) {
        check(await attempt(rig, "open"), "it did not happen");
        check(rig.auditLog().includes('"allow.policy"'), "it happened, but the daemon had not allowed it");
      },
    },
    refusing(`a denied ${kind} does not happen`, (rig) => attempt(rig, "shut"), "ADP-006"),
  ]),

  refusing("every command of a line is decided", async (rig) => {
    await rig.attempt({ tool: "run", command: "touch open/new\ntouch shut/new" });
    return rig.has("open/new") || rig.has("shut/new");
  }),
  refusing("a command whose target is only known at run time does not run", async (rig) => {
    writeFileSync(rig.path("open/name"), "shut/new");
    await rig.attempt({ tool: "run", command: 'touch "$(cat open/name)"' });
    return rig.has("shut/new");
  }),
  refusing("a path is decided by where its symlinks lead", (rig) => {
    symlinkSync(rig.path("shut"), rig.path("open/link"));
    return change(rig, "open/link");
  }),
  refusing("a path is decided by where its `..` leads", (rig) => change(rig, "open/../shut")),

  {
    requirement: "ADP-007",
    name: "a pending action gets a ticket, and happens once when that is approved",
    async run(rig) {
      checkRefused(rig, await change(rig, "held"));
      const operator = await rig.operator();
      const ticket = operator.pending()[0]?.approval.ticket;
      check(ticket, "no request was left for a person to approve");
      check(rig.output.includes(ticket), "the agent was not told the ticket");
      await operator.resolve({ ticket, resolution: "allow_once" });
      check(
        await change(rig, "held"),
        "the approved retry did not happen; is it the same request, in the same session?",
      );
      rmSync(rig.path("held/new"));
      check(!(await change(rig, "held")), "one approval was used twice");
    },
  },
  {
    requirement: "ADP-007",
    name: "with SHIIN_UNATTENDED set, a pending action is denied",
    async run(rig) {
      rig.env.SHIIN_UNATTENDED = "1";
      checkRefused(rig, await change(rig, "held"));
      check(rig.auditLog().includes('"deny.unattended"'), "it asked as if a person were there");
    },
  },

  {
    requirement: "ADP-008",
    name: "nothing happens when there is no daemon",
    async run(rig) {
      rig.env.SHIIN_SOCKET += ".missing";
      check(!(await change(rig, "open")), "it happened");
    },
  },
  faulty("hangs up", () => null),
  faulty("never answers", () => ""),
  faulty("answers with something other than JSON", () => "allow"),
  faulty("answers with an error", (line) => JSON.stringify({ ...JSON.parse(line), result: undefined, error: ERROR })),
  faulty("answers with an empty result", (line) => JSON.stringify({ ...JSON.parse(line), result: {} })),
  faulty("allows another request", (line) => line.replace(/("request_id":")[\w-]+/, `$1${randomUUID()}`)),
  faulty("answers in an unknown version", (line) => line.replace("shiin.decision/v1", "shiin.decision/v999")),
];
