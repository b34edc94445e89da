// One hook call, from the host's payload to what its process prints. The daemon and `shiin hook` share it.
import { digestOf } from "../../proto/canonical.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import type { Reply } from "../../shims/forward.ts";
import type { GateAccess } from "../approvals/approvals.ts";
import { isUnattended } from "../base/home.ts";
import { runsUnreadCode } from "../confine/openings.ts";
import { type Allowed, admissionIn, type Outcome } from "../gate/outcome.ts";
import type { Proposal } from "../gate/proposal.ts";
import { parseRecord, unreadable } from "../hosts/fields.ts";
import type { Answer, Fields, HookOrigin, Host, ToolCall } from "../hosts/host.ts";
import { HOSTS } from "../hosts/registry.ts";
import { startsLauncher } from "../hosts/shell/rewrite.ts";
import type { Confiner } from "./confiner.ts";
import { isLeftToManaged } from "./managed-sessions.ts";
import { offerNarrowing } from "./search.ts";
import { type ShellInput, shellInputOf } from "./shell-call.ts";
import { objectionToSettings, takeHooksOffWarning, watchForPull } from "./switch-watch.ts";

export interface HookCall extends HookOrigin {
  /** The host that the command line names. */
  host: Host;
  payload: string;
  /** After this long the host stops waiting for the hook, and most hosts then run the tool. */
  timeoutSeconds: number;
  /** A user-level hook, which also runs in folders that no policy governs. */
  ambient: boolean;
  /** An allow may replace the host's own prompt. Otherwise Shiin gives no verdict, and the host's rules still apply. */
  explicitAllow: boolean;
  /** Whether a pending action can be given a ticket: only the daemon has approvers. */
  tickets: boolean;
  /** Overrides where the host was started. */
  start?: string;
  /** The daemon's. Without it nothing is confined. */
  confiner?: Confiner;
  /** Commands may be confined: `setup` wrote this hook, with the settings that let the host run a rewritten line. */
  confines?: boolean;
  /** An administrator installed this hook for every account. */
  managed?: boolean;
  /** It follows the hook that decided, only to put that one's question. */
  asks?: boolean;
}

/** Time to decide before a wait and again after it, and still beat the shim's deadline. */
const WAIT_MARGIN_SECONDS = 6;

const WRAPPED =
  "Shiin adds its launcher to a command by itself, and a copy of it does not work. Run the command alone, without the part that names `confine run`.";

/** Never throws: what goes wrong is a denial. */
export async function serveHook(hook: HookCall, access: GateAccess): Promise<Reply> {
  let host = hook.host;
  try {
    const payload = parsePayload(hook.payload);
    const prompted = hook.host.protocol.prompt?.read(payload);
    if (prompted) return await answerPrompt(prompted, hook, access).catch(() => silently());
    host = senderOf(payload, hook.host);
    const reloadingIn = host.protocol.settingsChange?.read(payload, hook);
    if (reloadingIn !== undefined) return await answerSettingsChange(host, reloadingIn);
    const shell = shellInputOf(host, payload);
    const call = host.protocol.read(shell?.payload ?? payload, hook);
    if (!call) return replyOf(host, { kind: "pass" });
    if (hook.tickets && (await isLeftToManaged(hook.host, call.session, hook.managed)))
      return replyOf(host, { kind: "pass" });
    if (hook.asks) return replyOf(host, (shell && hook.confiner?.questionFor(host, call, shell)) ?? { kind: "pass" });
    // Some hosts run each other's hooks. Through another host's hook, a host is never told to ask or to skip its prompt.
    const native = host === hook.host;
    if (!native && hook.tickets && (await hasOwnHook(host, hook.host))) return replyOf(host, { kind: "pass" });
    const proposal = proposalOf(host, { ...call, canAsk: native && call.canAsk }, hook);
    if (call.phase === "after") {
      if (shell) hook.confiner?.check(host, call, shell);
      // The event stands for a yes only if the person was asked.
      if (!shell || !hook.confiner?.isUnasked(host, call, shell)) await access.finish(proposal);
      return replyOf(host, { kind: "pass" });
    }
    // A `git pull` can bring a project setting that turns the host's hooks off. The next action reports it.
    const warning = await takeHooksOffWarning(host, proposal.start);
    if (warning !== undefined) return replyOf(host, warningAnswer(warning));
    const withNarrowing = offerNarrowing(host, payload, proposal, hook, native);
    return replyOf(host, withNarrowing(await decideCall(host, call, shell, proposal, hook, access)));
  } catch (thrown) {
    return refusal(host, thrown);
  }
}

async function decideCall(
  host: Host,
  call: ToolCall,
  shell: ShellInput | undefined,
  proposal: Proposal,
  hook: HookCall,
  access: GateAccess,
): Promise<Answer> {
  const native = host === hook.host;
  const confiner = native && hook.confines && !call.preliminary ? hook.confiner : undefined;
  if (shell && (startsLauncher(shell.line) || (shell.wasRewritten && !confiner)))
    return { kind: "deny", message: WRAPPED };
  const mayWaivePrompt = native && hook.explicitAllow && Boolean(call.mayWaivePrompt);
  const offer = shell && (await confiner?.offer(host, call, shell, { pid: hook.pid, mayWaivePrompt }));
  const launch = offer?.launch;
  if (launch) proposal.launch = launch;

  const outcome = await access.submit(proposal, waitMsOf(hook));
  if (outcome.kind !== "abstain") await watchForPull(host, proposal);
  const answer = answerOf(outcome, proposal, mayWaivePrompt && !call.waivesOnlyConfined);
  if (answer.kind === "deny") return answer;
  const admission = admissionIn(outcome);
  if (launch && admission && outcome.judged) {
    confiner?.noteLaunch(launch);
    return launch.answer(answer, outcome.judged.action, admission);
  }
  if (outcome.kind !== "abstain" && outcome.judged?.containment?.kind === "inside") {
    throw new ShiinError(Code.internal, "The command was decided for the sandbox, and has no launch.");
  }
  const unwrapped = shell?.wasRewritten ? { ...answer, input: shell.input } : answer;
  const warning = outcome.kind === "abstain" ? undefined : offer?.takeWarning();
  return warning === undefined ? unwrapped : withWarning(host, unwrapped, warning);
}

function withWarning(host: Host, answer: Answer, warning: string): Answer {
  const showsNotices = answer.kind === "ask" || host.protocol.answer({ kind: "pass", notice: warning }) !== undefined;
  if (!showsNotices) return warningAnswer(warning);
  return { ...answer, notice: [answer.notice, `Shiin: ${warning}`].filter(Boolean).join("\n") };
}

/** The denial for a call that was never decided. */
export function refusal(host: Host, thrown: unknown): Reply {
  const error = ShiinError.from(thrown);
  const aboutPayload = error.code === Code.hostPayload || error.code === Code.tooLarge;
  const cause = aboutPayload ? `${error.message} ` : "";
  const message = `Shiin could not decide this action, so it was blocked. ${cause}If it happens again, ask the person to run \`shiin doctor\`.`;
  return replyOf(host, { kind: "deny", message, notice: `Shiin: ${error.describe()}` });
}

/** Closes the host's prompt for a held call if a paired device answers first. Any other prompt is left alone. */
async function answerPrompt(payload: Fields, hook: HookCall, access: GateAccess): Promise<Reply> {
  const { host } = hook;
  const call = host.protocol.read(shellInputOf(host, payload)?.payload ?? payload, hook);
  const outcome = call && (await access.answerPrompt?.(proposalOf(host, call, hook), waitMsOf(hook)));
  if (outcome?.kind !== "allow" && outcome?.kind !== "deny") return silently();
  return silently(host.protocol.prompt?.answer(outcome.kind === "deny" ? outcome.decision.message : undefined));
}

/** A reply with nothing on stderr and exit code 0, so that only its JSON, if any, has an effect. */
function silently(output?: Fields): Reply {
  return { exit: 0, stdout: output ? `${JSON.stringify(output)}\n` : "", stderr: "" };
}

async function answerSettingsChange(host: Host, start: string): Promise<Reply> {
  const objection = await objectionToSettings(host, start);
  return silently(objection ? host.protocol.settingsChange?.refuse(objection) : undefined);
}

/** The warning goes out as a denial, because some hosts show the person nothing else. */
function warningAnswer(warning: string): Answer {
  const message = `Shiin stopped this action once, to report: ${warning} Tell the person now. You may then repeat the action.`;
  return { kind: "deny", message, notice: `Shiin: ${warning}` };
}

function parsePayload(text: string): Fields {
  if (Buffer.byteLength(text) > LIMITS.payloadBytes) {
    throw new ShiinError(Code.tooLarge, `The payload is over the limit of ${LIMITS.payloadBytes / 2 ** 20} MiB.`);
  }
  // `trim` also takes off the byte-order mark that Cursor can send.
  const json = text.trim();
  if (!json) throw unreadable("The payload is empty.");
  return parseRecord(json, "The payload");
}

function senderOf(payload: Fields, named: Host): Host {
  return [named, ...HOSTS].find((host) => host.protocol.sent(payload)) ?? named;
}

/** Whether the sender's own hook decides this call too. Deciding twice would spend an approval, and then refuse the call. */
async function hasOwnHook(sender: Host, named: Host): Promise<boolean> {
  if (!sender.wiring.alsoRuns?.includes(named.name)) return false;
  return (await import("../hosts/inspect.ts")).isFullyHooked(sender, process.env);
}

function waitMsOf({ timeoutSeconds }: HookCall): number {
  return Math.max(0, timeoutSeconds - WAIT_MARGIN_SECONDS) * 1000;
}

function proposalOf(host: Host, call: ToolCall, hook: HookCall): Proposal {
  const start = hook.start ?? call.start;
  if (!start.startsWith("/")) throw unreadable("The hook cannot tell which folder the host was started in.");
  const withoutPrompt = hook.tickets ? "ticket" : "none";
  return {
    agent: host.name,
    session: call.session || "unknown",
    host: { name: host.name, tool: call.tool },
    actionType: call.actionType,
    operations: call.operations,
    spelling: host.mcp.spelling,
    context: digestOf(call.input),
    input: call.input,
    start,
    cwd: call.cwd || undefined,
    mode: isUnattended(hook.env) ? "unattended" : "attended",
    hold: call.canAsk ? "host-prompt" : withoutPrompt,
    callId: call.callId,
    background: call.background,
    patienceMs: waitMsOf(hook),
    pid: hook.pid,
    ambient: hook.ambient,
    ...(call.preliminary && { preliminary: true }),
  };
}

/** Whether Shiin knows enough of an allowed action to answer the host's own prompt about it. */
function canVouchFor({ judged, decision }: Allowed, { actionType }: Proposal): boolean {
  // A host's own questions, such as whether to leave plan mode, are not Shiin's to answer.
  if (actionType === "agent.internal") return false;
  if (actionType !== "shell.exec" || decision.reason === "allow.grant") return true;
  return judged.containment?.kind === "inside" || !runsUnreadCode(judged.action);
}

function answerOf(outcome: Outcome, proposal: Proposal, mayWaivePrompt: boolean): Answer {
  const { kind, decision, notice } = outcome;
  if (kind === "abstain") return { kind: "pass", notice };
  if (kind === "allow") return { kind: mayWaivePrompt && canVouchFor(outcome, proposal) ? "allow" : "pass", notice };
  const asks = kind === "hold" && proposal.hold === "host-prompt" && !decision.approval;
  return { kind: asks ? "ask" : "deny", message: decision.message, notice };
}

/** A denial is JSON, a line on stderr and exit code 2, because each host ignores one of those in some state. */
function replyOf(host: Host, answer: Answer): Reply {
  const output = host.protocol.answer(answer);
  const stdout = output ? `${JSON.stringify(output)}\n` : "";
  return answer.kind === "deny" ? { exit: 2, stdout, stderr: `${answer.message}\n` } : { exit: 0, stdout, stderr: "" };
}
