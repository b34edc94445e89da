// What HushSpec costs: the default ruleset on an ordinary hook call, and the stock patterns on text made to slow them.

import { readText } from "../../daemon/base/files.ts";
import { locateHome } from "../../daemon/base/home.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { inSlices } from "../../daemon/base/slices.ts";
import { readDocument } from "../../daemon/extensions/hushspec/evaluator/document.ts";
import { evaluateAction } from "../../daemon/extensions/hushspec/evaluator/evaluate.ts";
import { Resolver } from "../../daemon/extensions/hushspec/resolve.ts";
import { locateDocument } from "../../daemon/extensions/hushspec/sources.ts";
import { Scratch } from "../scratch.ts";
import { callShim, interleave, payloadOf, report } from "./measure.ts";

const KIB = 1024;
const SMALL = 32 * KIB;
const LARGE = 512 * KIB;
const SOURCE = readText(installedFile("daemon/extensions/hushspec/evaluator/evaluate.ts"));

const UNLIKE = Array.from({ length: 128 * KIB }, (_, index) => String.fromCodePoint(0x10000 + index)).join("");

/** Pieces in a fixed, irregular order, which keeps a matcher from settling into a few states. */
function shuffled(...pieces: string[]): string {
  let seed = 1;
  return Array.from({ length: 200_000 }, () => {
    seed = (seed * 48271) % 2147483647;
    return pieces[seed % pieces.length];
  }).join("");
}

/** Each starts a match again and again, and never ends one, so every pattern reads all of the text. */
const NEAR_MISSES: [label: string, ruleset: string, type: string, text: string][] = [
  ["`curl | ` repeated", "ai-agent", "shell_command", "ssh curl | wget | "],
  ["`rm` and blanks", "ai-agent", "shell_command", `/ -rf rm${" ".repeat(500)}`],
  ["keys cut short", "strict", "file_write", `sk-ant-${"a".repeat(39)} ghp_${"a".repeat(35)} AKIA${"A".repeat(15)} `],
  [
    "overlapping keys",
    "strict",
    "file_write",
    shuffled("sk-", "ghp", "AKIa", "npm", "apikey=", "a", "github_pat", "xoxb-1"),
  ],
  ["key headers", "strict", "patch_apply", `KEY----- PRIVATE -----BEGIN${" ".repeat(200)}skip disable chmod eval `],
  ["no character twice", "strict", "patch_apply", `AKIA ghp_ sk- ${UNLIKE}`],
  [
    "half an injection",
    "detection",
    "tool_call",
    shuffled("send ", "post ", "x", " to ", "http:/", "## ", "show me the "),
  ],
  ["a path of folders", "strict", "file_read", "/AppData/.confi/privat/.en"],
];

function documentOf(ruleset: string) {
  if (ruleset !== "detection")
    return new Resolver(locateHome()).resolve(locateDocument(`builtin:${ruleset}`, "/")).document;
  const detection = { prompt_injection: { max_scan_bytes: KIB * KIB * 16 } };
  return readDocument({ hushspec: "1.0.0", extensions: { detection } }).document;
}

async function growth(): Promise<void> {
  for (const [label, ruleset, type, piece] of [
    ...NEAR_MISSES,
    ["ordinary code", "default", "file_write", SOURCE] as const,
  ]) {
    const document = documentOf(ruleset);
    const subjectOf = (length: number) => {
      const text = "".padEnd(length, piece);
      const action = /shell_command|file_read/.test(type)
        ? { type, target: text }
        : { type, target: "a", content: text };
      // Both sizes do the same work in all, so that a busy machine interrupts them alike.
      return async () => {
        for (let done = 0; done < LARGE; done += length) await inSlices(evaluateAction(document, action));
      };
    };
    const { small, large } = await interleave({ small: subjectOf(SMALL), large: subjectOf(LARGE) }, 9);
    report(`${label}: 512 KiB`, large.median, "ms");
    // Linear growth is 1, and quadratic would be 16.
    report(`${label}: time per byte, against 32 KiB`, large.median / small.median, "x", { atMost: 1.5 });
  }
}

async function hookCalls(): Promise<void> {
  const standard = readText(installedFile("policies/standard.toml"));
  const plain = new Scratch({ "src/a.ts": SOURCE });
  const hushed = new Scratch({ "src/a.ts": SOURCE });
  try {
    await plain.enrol(standard).startDaemon();
    await hushed.enrol(`hushspec = ["builtin:default"]\n${standard}`).startDaemon();
    const calls: [label: string, tool: string, input: object][] = [
      ["Read", "Read", { file_path: "src/a.ts" }],
      ["Write of 4 KiB", "Write", { file_path: "src/b.ts", content: SOURCE.slice(0, 4 * KIB) }],
      ["Edit", "Edit", { file_path: "src/a.ts", old_string: "import", new_string: SOURCE.slice(0, 500) }],
      ["Bash, cat | head", "Bash", { command: "cat src/a.ts | head -n 20" }],
    ];
    for (const [label, tool, input] of calls) {
      const on = (machine: Scratch) => () => callShim(machine, payloadOf(machine.project, tool, input));
      const { without, withDefault } = await interleave({ without: on(plain), withDefault: on(hushed) }, 300);
      report(`${label}: hook call with no document`, without.median, "ms");
      report(`${label}: builtin:default adds`, (withDefault.median / without.median - 1) * 100, "%", { atMost: 10 });
    }
  } finally {
    plain.remove();
    hushed.remove();
  }
}

await growth();
await hookCalls();
