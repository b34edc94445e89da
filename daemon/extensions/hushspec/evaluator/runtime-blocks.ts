// The blocks for computer-use, browser and code-execution runtimes.
import { RE2JS } from "re2js";
import { firstBytes, hostOf, isListedHost, memoized, regexesOf } from "./matching.ts";
import { literal } from "./regex.ts";
import type { Rules } from "./rules.ts";
import { allowRuling, type BlockRulings, denyRuling, type Subject } from "./ruling.ts";

const CHANNELS = ["clipboard", "file_transfer", "audio", "drive_mapping"] as const;

/** AWS, GitHub, OpenAI, Anthropic and Slack tokens, PEM private keys, and JWTs. */
const CREDENTIALS = [
  "(AKIA|ASIA)[0-9A-Z]{16}",
  "gh[opsur]_[A-Za-z0-9]{36}|github_pat_\\w{50}",
  "\\bsk-[\\w-]{20}",
  "xox[abprs]-[A-Za-z0-9-]{10}",
  "-----BEGIN [A-Z ]*PRIVATE KEY",
  "eyJ[\\w-]{8,}\\.[\\w-]{8,}\\.[\\w-]{8}",
];

export function* computerUse(block: Rules["computer_use"], { target }: Subject): BlockRulings {
  if (block.allowed_actions.includes(target))
    yield allowRuling("rules.computer_use.allowed_actions", "action is listed");
  yield (block.mode === "observe" ? allowRuling : denyRuling)(
    "rules.computer_use.mode",
    `action is not listed, in ${block.mode} mode`,
  );
}

export function* remoteDesktopChannels(block: Rules["remote_desktop_channels"], { target }: Subject): BlockRulings {
  const channel = CHANNELS.find((name) => target === `remote.${name}`);
  if (!channel) return;
  const rule = `rules.remote_desktop_channels.${channel}`;
  yield block[channel] ? allowRuling(rule, "channel is open") : denyRuling(rule, "channel is closed");
}

export function* inputInjection(block: Rules["input_injection"], { target, enforcing }: Subject): BlockRulings {
  const rule = "rules.input_injection";
  if (!block.allowed_types.includes(target)) yield denyRuling(`${rule}.allowed_types`, "input type is not listed");
  if (enforcing && block.require_postcondition_probe) {
    yield denyRuling(`${rule}.require_postcondition_probe`, "Shiin cannot probe the effect of input");
  }
  yield allowRuling(`${rule}.allowed_types`, "input type is listed");
}

export function* browserAutomation(block: Rules["browser_automation"], subject: Subject): BlockRulings {
  const { target, url, content, enforcing } = subject;
  const rule = "rules.browser_automation";
  if (excludes(block.allowed_verbs, target)) yield denyRuling(`${rule}.allowed_verbs`, "verb is not listed");
  if (url !== undefined) {
    const host = hostOf(url);
    // A browser mends spellings in which HushSpec finds another host, or none.
    const reached = enforcing ? URL.parse(url)?.hostname.replace(/\.$/, "") : undefined;
    if ([host, reached].some((name) => isListedHost(block.blocked_domains, name, enforcing))) {
      yield denyRuling(`${rule}.blocked_domains`, "host is blocked");
    }
    const isAllowed = (name: string | undefined) => isListedHost(block.allowed_domains, name, enforcing);
    if (block.allowed_domains.length > 0 && !(isAllowed(host) && (!reached || isAllowed(reached)))) {
      yield denyRuling(`${rule}.allowed_domains`, "host is not listed");
    }
  }
  if (content !== undefined && block.credential_detection) {
    for (const regex of [...regexesOf(block.extra_credential_patterns), ...regexesOf(CREDENTIALS)]) {
      yield regex.test(content)
        ? denyRuling(`${rule}.credential_detection`, "content looks like a credential")
        : undefined;
    }
  }
  yield allowRuling(rule, "browser action is permitted");
}

const anyWordOf = memoized((words: string[]) => RE2JS.compile(`(?:^|\\W)(?:${words.map(literal).join("|")})(?:\\W|$)`));

export function* codeExecution(block: Rules["code_execution"], subject: Subject): BlockRulings {
  const rule = "rules.code_execution";
  const { target, network, timeout_ms: timeout = 0, content = "" } = subject;
  const { max_execution_time_ms: limit = Number.POSITIVE_INFINITY, module_denylist: modules } = block;
  if (excludes(block.language_allowlist, target))
    yield denyRuling(`${rule}.language_allowlist`, "language is not listed");
  if (network && !block.network_access) yield denyRuling(`${rule}.network_access`, "network access is not granted");
  if (timeout > limit) yield denyRuling(`${rule}.max_execution_time_ms`, `timeout is longer than ${limit} ms`);
  if (modules.length > 0 && anyWordOf(modules).test(firstBytes(content, block.max_scan_bytes))) {
    yield denyRuling(`${rule}.module_denylist`, "code names a denied module");
  }
  yield allowRuling(rule, "code execution is permitted");
}

/** An empty allowlist excludes nothing. */
function excludes(allowlist: string[], name: string): boolean {
  return allowlist.length > 0 && !allowlist.includes(name);
}
