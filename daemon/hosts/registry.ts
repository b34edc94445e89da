import { Code, ShiinError } from "../../proto/codes.ts";
import { didYouMean } from "../base/suggest.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { cursor } from "./cursor.ts";
import { gemini } from "./gemini.ts";
import type { Host } from "./host.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";
import { qwen } from "./qwen.ts";

export const HOSTS: readonly Host[] = [claudeCode, codex, cursor, gemini, copilot, opencode, pi, qwen];

export function hostNamed(name: string): Host {
  const host = HOSTS.find((candidate) => candidate.name === name);
  if (host) return host;
  const names = HOSTS.map((known) => known.name);
  throw new ShiinError(Code.invalidInput, `There is no host named \`${name}\`.`, {
    remedy: didYouMean(name, names),
  });
}
