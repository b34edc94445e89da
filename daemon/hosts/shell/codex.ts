// Confining Codex's shell tool.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { attempt, realDisk } from "../../base/disk.ts";
import { ancestorsOf } from "../../base/paths.ts";
import { Recent } from "../../base/recent.ts";
import { printable } from "../../base/text.ts";
import { optionalText, parseRecord, recordAt } from "../fields.ts";
import type { Machine, Wiring } from "../host.ts";
import { spellingsIn } from "./host-rules.ts";
import { otherHookIn } from "./other-hooks.ts";
import { hostAbove } from "./processes.ts";
import { type Hindrance, type Rewriter, RUN_WORD, type ShellCall, type ShellTools } from "./rewrite.ts";
import { ownFile } from "./settings.ts";

const rulesFor = (launcher: string) => `# Written by \`shiin setup\`, and removed by \`shiin uninstall --all\`.
# Shiin's launcher runs a command in Shiin's sandbox, which cannot start inside Codex's.
prefix_rule(pattern = [${JSON.stringify(launcher)}, "${RUN_WORD}"], decision = "allow")
prefix_rule(pattern = ["exit"], decision = "allow")
`;

/** What a turn's commands get from Codex: no sandbox, one that may write the project, or less than Shiin's gives. */
type OwnSandbox = "off" | "workspace" | "stricter" | "unknown";

export function codexShell(wiring: Wiring): ShellTools {
  const exemption = ownFile(wiring, "rules/shiin.rules", rulesFor);
  const folders = ({ env, root }: Machine) =>
    [
      ...new Set([wiring.folder(env), ...ancestorsOf(root).map((folder) => join(folder, ".codex")), "/etc/codex"]),
    ].filter((folder) => realDisk.kind(folder) !== undefined);

  return {
    argumentsKey: ({ tool_name }) => (tool_name === "Bash" ? "tool_input" : undefined),
    hindrance(machine) {
      const names = ["hooks.json", "config.toml", "requirements.toml"];
      const files = folders(machine).flatMap((folder) => names.map((name) => join(folder, name)));
      return otherHookIn(files, { name: "codex", wiring }, ["Bash"], machine);
    },
    plan(call) {
      const sandbox = ownSandboxOf(call);
      if (sandbox === "off") return () => ({ form: "visible" });
      if (sandbox !== "workspace") return KEPT[sandbox];
      if (!exemption.isMissing(call)) return pastOwnSandbox(folders(call));
      return {
        message: "Codex's own sandbox is on, and Shiin's cannot start inside it.",
        remedy: "Run `shiin setup --host codex`, and restart Codex.",
      };
    },
    settings: [
      {
        ...exemption,
        question:
          "Shiin's sandbox cannot start inside Codex's. Let it take that one's place for the commands that it confines? The policy then sets their limits, and Codex's sandbox settings do not.",
        done: "its own sandbox leaves confined commands to Shiin's (rules/shiin.rules)",
      },
    ],
  };
}

const KEPT: Record<"stricter" | "unknown", Hindrance> = {
  stricter: {
    message: "Codex is read-only or asks about every command, and Shiin's sandbox would lift that.",
    remedy: "Codex's own sandbox applies. Shiin's takes over in its workspace-write mode.",
  },
  unknown: {
    message: "Codex keeps no transcript of this session, so Shiin cannot tell what its own sandbox allows.",
    remedy: "Codex's own sandbox applies. Start it without --ephemeral to have Shiin's.",
  },
};

const turns = new Recent<OwnSandbox>(64);
/** A turn's settings are written when it starts, and its first command comes soon after. */
const TRANSCRIPT_TAILS = [2 ** 17, 2 ** 24];

/** The payload does not say, and options, profiles and the person can all change it. The transcript has each turn's. */
function ownSandboxOf({ payload, pid }: ShellCall): OwnSandbox {
  const [transcript, turn] = [optionalText(payload, "transcript_path") ?? "", optionalText(payload, "turn_id") ?? ""];
  const key = `${transcript}\0${turn}`;
  const recorded =
    turns.get(key) ??
    attempt(() =>
      TRANSCRIPT_TAILS.reduce<OwnSandbox | undefined>(
        (found, bytes) => found ?? recordedIn(tailOf(transcript, bytes), turn),
        undefined,
      ),
    );
  if (recorded) return turns.set(key, recorded);
  const options = hostAbove(pid, "codex")?.options;
  const isOff =
    !options ||
    options.some((word) =>
      /^--(yolo|dangerously-bypass-approvals-and-sandbox)$|^(--sandbox=)?danger-full-access$/.test(word),
    );
  return isOff ? "off" : "unknown";
}

function recordedIn(tail: string, turn: string): OwnSandbox | undefined {
  const line = tail.split("\n").findLast((each) => /^\{[^{]*"type":"turn_context"/.test(each));
  if (line === undefined) return undefined;
  const context = recordAt(parseRecord(line, "The transcript"), "payload");
  if ((context.turn_id ?? turn) !== turn) return undefined;
  const { type } = recordAt(context, "sandbox_policy");
  if (type === "danger-full-access" || type === "external-sandbox") return "off";
  return type === "workspace-write" && context.approval_policy !== "untrusted" ? "workspace" : "stricter";
}

function tailOf(path: string, bytes: number): string {
  if (realDisk.kind(path) !== "file") return "";
  const file = openSync(path, "r");
  try {
    const { size } = fstatSync(file);
    const tail = Buffer.allocUnsafe(Math.min(size, bytes));
    return tail.toString("utf8", 0, readSync(file, tail, 0, tail.length, size - tail.length));
  } finally {
    closeSync(file);
  }
}

/** Only the quoted form leaves Codex's sandbox. A line that a rule restricts stays visible, for Codex to refuse or ask. */
function pastOwnSandbox(folders: string[]): Rewriter | Hindrance {
  const patterns: string[][][] = [];
  for (const folder of folders.map((each) => join(each, "rules"))) {
    for (const { name } of realDisk.list(folder).filter(({ name }) => name.endsWith(".rules"))) {
      const found = restrictionsIn(realDisk.text(join(folder, name)) ?? "");
      if (found) patterns.push(...found);
      else {
        return {
          message: `${printable(join(folder, name))} has a restriction that Shiin cannot read, and its sandbox would hide commands from it.`,
          remedy: "Write that rule's pattern and decision as plain strings.",
        };
      }
    }
  }
  return (action) => {
    const commands = spellingsIn(action).map((spelling) => spelling.split(/\s+/));
    const isRestricted = patterns.some((pattern) =>
      commands.some((words) => pattern.every((choices, at) => choices.includes(words[at] ?? ""))),
    );
    return { form: isRestricted ? "visible" : "quoted" };
  };
}

const STRING = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;
const TOKEN = new RegExp(String.raw`${STRING}|#.*|\w+|\S`, "g");

/** For each `prefix_rule` that forbids or prompts, the choices for each word. Undefined if one is computed. */
function restrictionsIn(starlark: string): string[][][] | undefined {
  const tokens = (starlark.match(TOKEN) ?? []).filter((token) => !token.startsWith("#"));
  const asJson = tokens.map((token) => (token.startsWith("'") ? JSON.stringify(token.slice(1, -1)) : token)).join("");
  const patterns = asJson
    .split("prefix_rule(")
    .slice(1)
    .filter((rule) => /\bdecision=(?!"allow")|\],"(?:forbidden|prompt)"/.test(rule))
    .map((rule) => {
      const list = /(?:^|\bpattern=)(\[.*?\])(?=,\w+=|,?\)|,"(?:forbidden|prompt)")/s.exec(rule)?.[1] ?? "";
      const words = attempt(() => JSON.parse(list.replaceAll(",]", "]")) as unknown[]);
      return words?.flatMap((word) =>
        typeof word === "string" ? word.split(/\s+/).map((each) => [each]) : [[word].flat().map(String)],
      );
    });
  return patterns.every((pattern) => pattern !== undefined) ? patterns : undefined;
}
