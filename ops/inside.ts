// Whether a line that is allowed to run in the sandbox could also do its work there. It is judged from the text, and
// errs towards no: the line is never run.
import { runsUnreadCode } from "../daemon/confine/openings.ts";
import { type Action, isWithin } from "../daemon/engine/action.ts";
import { isLoopback } from "../daemon/engine/patterns/names.ts";
import type { Previewed } from "../daemon/gate/preview.ts";

/** Programs that are of no use without the network, the person's logins, the desktop or the system's services. */
const NEEDS_MACHINE = new RegExp(
  `^(?:${[
    "claude|codex|gemini|copilot|opencode|cursor-agent|aider|llm|ollama",
    "brew|apt|apt-get|dnf|yum|pacman|snap|softwareupdate|rustup|sdk|nvm|asdf",
    "open|xdg-open|osascript|pbcopy|pbpaste|xclip|code|screencapture|defaults|security|op|gpg|ssh-add",
    "tmux|workmux|zellij|screen",
    "systemctl|launchctl|journalctl|crontab|podman|colima|ping|dig|nslookup|host|traceroute|whois|yt-dlp",
  ].join("|")})$`,
);
const DOWNLOADS =
  /^(?:playwright install|(?:mise|pre-commit|prek) (?:install|use|upgrade|autoupdate)|uv python install)/;
const ASKS_NOBODY = / (?:--?version|version|--?help|-h|help|-V)$|^rustup (?:\w+ list|show|which)/;
const PERSONAL_PATH =
  /(?<![\w.:/-])(?:~|\$HOME|\$\{HOME\}|\/(?:home|Users)\/[\w.-]+|(?:\/var)?\/tmp\/shiin-\w+\/home)(?:\/[\w.@+/-]*)?(?![\w~=])/g;
const SECRET_VARIABLE = /\$\{?[A-Z_]*(?:TOKEN|SECRET|PASSWORD|API_KEY)\b/;
/** A project's own program that calls a model's API, or that publishes. */
const USES_ACCOUNT =
  / --(?:[\w-]*model|providers?)[ =](?:openai|anthropic|google|gemini|openrouter)\b|^\S+ \S*\b(?:publish|deploy)\.\w+(?: |$)/;
const CONNECTS = /\b(?:urllib|urlopen|requests\.|httpx|fetch\(|https?\.(?:get|Get|request)|curl|wget)/;

/** Undefined if nothing in the line suggests that the sandbox would stop it. */
export function whyStoppedInside({ containment, situation: { action } }: Previewed): string | undefined {
  if (containment?.kind !== "inside") return undefined;
  const { line = "", places, effects } = action;
  if (SECRET_VARIABLE.test(line)) return "needs a secret variable";
  if (!runsUnreadCode(action)) return undefined;
  const unread = action.commands.filter(({ kind, needs }) => kind !== "plain" && needs !== "door");
  if (unread.length === 0) return undefined;

  const needy = unread.find(
    ({ program, text }) => (NEEDS_MACHINE.test(program) || DOWNLOADS.test(text)) && !ASKS_NOBODY.test(text),
  );
  if (needy) return `${needy.program} needs the machine or the network`;
  if (unread.some(({ text }) => USES_ACCOUNT.test(text))) return "needs an account";
  const isOpened = (path: string) => effects.some(({ value, operand }) => !operand && value === path);
  const isVisible = (path: string) => isWithin(path, places.root) || containment.profile.of(path).allowed !== "none";
  const named = [...line.matchAll(PERSONAL_PATH)].map(([path]) =>
    path.replace(/^(?:~|\$HOME|\$\{HOME\})/, places.home).replace(/\/$/, ""),
  );
  const folders = unread.flatMap(({ folders = [] }) => folders);
  if (named.some((path) => !isVisible(path) && !isOpened(path)) || !folders.every(isVisible))
    return "needs a hidden path";
  return reachesOut(action, unread) ? "needs a host that no rule opens" : undefined;
}

function reachesOut({ line = "", effects }: Action, unread: Action["commands"]): boolean {
  const isNew = (host: string) =>
    !isLoopback(host) && !effects.some((effect) => effect.host === host && !effect.bounded);
  const hostsIn = (text: string) => [...text.matchAll(/https?:\/\/([\w.-]+)/g)].map(([, host = ""]) => host);
  if (effects.some(({ kind, confidence }) => kind === "url" && confidence === "opaque") && hostsIn(line).length === 0)
    return true;
  return hostsIn(CONNECTS.test(line) ? line : unread.map(({ text }) => text).join(" ")).some(isNew);
}
