// Logged events in words. Every function returns printable text: a log may hold anything.
import type { Task } from "../../proto/action.ts";
import type { AuditEvent, DecisionBody, LoggedEffect, RequestPayload } from "../../proto/evidence.ts";
import { attempt } from "../base/disk.ts";
import { plural, printable } from "../base/text.ts";
import { addressOf } from "../engine/patterns/names.ts";
import { shortPath } from "../gate/explanation.ts";

const MAX_COMMANDS = 6;
const MAX_SUBJECTS = 3;
const MAX_SUBJECT_LENGTH = 72;

/** What an effect acts on, as far as the log has it. Paths in the workspace are relative. */
export function subjectOf({ kind, value, host, port }: LoggedEffect, workspace: string): string | undefined {
  if (kind === "swept") return `${value ? plural(Number(value), "file") : "files"} under it`;
  if (value === undefined) return host && printable(addressOf(host, port));
  if (kind === "count") return plural(Number(value), "file");
  return printable(shortPath(value, workspace));
}

export function commandOf({ program, subcommand }: LoggedEffect): string | undefined {
  return program && printable(subcommand ? `${program} ${subcommand}` : program);
}

/** A few words for an action: its programs, and then what they touch. */
export function summarize({ effects, effects_omitted, workspace, branches }: RequestPayload): string {
  const commands = effects.filter(({ kind }) => kind === "command").map((effect) => commandOf(effect) ?? "(redacted)");
  const subjects = effects
    .filter(({ kind }) => kind !== "count" && kind !== "swept")
    .flatMap((effect) => subjectOf(effect, workspace) ?? []);
  const swept = Math.max(...effects.map(({ kind, value }) => (kind === "swept" ? Number(value) : 0)));
  const some = (items: string[], limit: number, separator: string, more = false) => {
    const distinct = [...new Set(items)];
    const shown = distinct
      .slice(0, limit)
      .map((item) => (item.length > MAX_SUBJECT_LENGTH ? `…${item.slice(1 - MAX_SUBJECT_LENGTH)}` : item));
    return [...shown, ...(distinct.length > limit || more ? ["…"] : [])].join(separator);
  };
  const summary = [some(commands, MAX_COMMANDS, "; "), some(subjects, MAX_SUBJECTS, ", ", Boolean(effects_omitted))]
    .filter(Boolean)
    .join(": ");
  if (Array.isArray(branches)) return `${summary} (branch ${printable(branches.join(", "), MAX_SUBJECT_LENGTH)})`;
  return swept > 0 ? `${summary} (${plural(swept, "file")})` : summary;
}

/** A connection that a confined command made. */
export function isConnection({ payload }: { payload: RequestPayload }): boolean {
  return payload.parent !== undefined && payload.action_type === "net.connect";
}

/** The one thing that a decision is put down to. */
export function causeOf(decision: DecisionBody): string {
  const { payload, reason } = decision;
  if (wasRefused(decision)) return "operator";
  if (payload.panic) return "panic";
  return printable(payload.failure?.code ?? payload.findings?.[0]?.cause ?? reason);
}

/** The operator's denial is given the reason `deny.policy`, though no rule denies the action. */
export function wasRefused({ reason, payload: { findings } }: DecisionBody): boolean {
  return reason === "deny.policy" && findings !== undefined && findings[0]?.result !== "deny";
}

const MAX_LISTED_FILES = 8;

const CHANNELS: Record<string, string> = { ticket: "for an approver", "host-prompt": "at the host's own prompt" };
const ENDINGS: Record<string, string> = {
  allow_once: "was approved once",
  allow_always: "was approved, with similar actions",
  confirmed: "was approved at the host's prompt",
  deny: "was denied",
  expired: "expired",
  withdrawn: "was withdrawn unanswered",
};

/** A change to an approval, a grant, a task or a switch, or what Shiin did to the log itself. */
export function describeChange({ kind, payload }: AuditEvent): string {
  const fields: Record<string, unknown> = { ...payload };
  const text = (name: string) => printable(String(fields[name]));
  switch (fields.action_type ?? kind) {
    case "approval.requested":
      return `${text("ticket")} waits ${CHANNELS[text("channel")] ?? "for nobody"}`;
    case "approval.resolved":
      return `${text("ticket")} ${ENDINGS[text("state")] ?? `ended as ${text("resolution")} (${text("state")})`}`;
    case "grant.created": {
      const covers = fields.action_types ? `similar ${text("action_types")} actions` : "that action once";
      return `${text("grant")} allows ${covers}, until ${toSeconds(text("expires_at"))}`;
    }
    case "grant.used":
      return `${text("grant")} ${fields.spent ? "was spent" : "allowed it"}`;
    case "grant.revoked":
      return `${text("grant")} ended (${text("cause")})`;
    case "pause.started":
      return `only built-in protections are enforced, until ${toSeconds(text("until"))}`;
    case "pause.ended":
    case "panic.lifted":
      return "policy decides again";
    case "panic.started":
      return "every action is denied";
    case "policy.trusted":
      return `the policy ${text("policy").slice(0, 19)} is in force`;
    case "policy.amended":
      return `added ${text("rules")}${fields.layer === "personal" ? " to your own layer" : ""}${fields.ticket ? `, for ${text("ticket")}` : ""}`;
    case "policy.untrusted":
      return "the project is no longer enrolled";
    case "team.joined":
    case "team.updated":
      return `version ${text("version")} of the team's policy is in force, from ${text("source")}`;
    case "team.left":
      return "the team's policy no longer applies";
    case "tool.accepted":
      return `${text("tool")} of ${text("server")}, as it is now defined`;
    case "mcp.login":
    case "mcp.logout":
      return text("server");
    case "posture.changed":
      return `session ${text("session")} ${fields.signal ? `was sent ${text("signal")}` : "starts afresh"}`;
    case "passphrase.set":
      return fields.forgotten ? "the passphrase was replaced without the old one" : "the passphrase was set";
    case "device.paired":
      return `${text("device")} may answer requests, with the key ${text("key_id").slice(0, 19)}`;
    case "device.removed":
      return `${text("device")} may no longer answer`;
    case "device.away":
      return fields.away ? `${text("device")} is asked at once` : `the terminal is asked before ${text("device")}`;
    case "database.reset":
      return "trust, tasks, grants and the passphrase were forgotten";
    case "change.failed":
      return `the last ${text("change")} did not take effect (${text("code")})`;
    case "files.changed": {
      const count = Object.keys(fields).filter((name) => /^file_\d+$/.test(name)).length;
      const names = Array.from({ length: Math.min(count, MAX_LISTED_FILES) }, (_, index) => text(`file_${index + 1}`));
      const more = count > names.length ? ", …" : "";
      return `${text("files_written")} written, ${text("files_deleted")} deleted: ${names.join(", ")}${more}`;
    }
    case "file.set_aside": {
      const fate = fields.moved_to ? `was moved to ${text("moved_to")}` : "could not be moved";
      return `${text("path")} appeared while a confined command ran, and ${fate}`;
    }
    case "registry.added":
      return `$REGISTRIES now includes ${text("hosts")}`;
    case "files.undone":
      return `took back ${text("actions")} action(s): ${text("restored")} restored, ${text("removed")} removed`;
    case "task.started":
    case "shiin.task.start":
      return `${text("task")}: ${text("description")}`;
    case "task.widened":
      return `${text("task")}: now ${describeTerms(String(fields.constraints))}`;
    case "task.ended":
    case "shiin.task.end":
      return `${text("task")}: ${text("files_written")} written, ${text("files_deleted")} deleted, ${text("commands")} command(s)`;
    case "shiin.audit.repair":
      return `this log replaces ${fields.set_aside ? text("set_aside") : "a lost one"}. ${text("problem")}`;
    case "shiin.audit.prune":
      return `deleted the events up to ${text("last_seq")}, which were over ${text("retention_days")} day(s) old`;
    case "shiin.audit.recover":
      return `dropped ${text("torn_bytes")} byte(s) of an interrupted write`;
    default:
      return "";
  }
}

/** A task's terms, which an event holds as JSON. */
function describeTerms(json: string): string {
  const terms = attempt(() => {
    const { scope, forbid, allow, require_pending_for, limits = {}, expires_at }: Partial<Task> = JSON.parse(json);
    const lists = {
      scope: scope?.paths,
      forbidden: forbid?.action_types,
      hosts: allow?.hosts,
      "ask for": require_pending_for,
    };
    return [
      ...Object.entries(lists).flatMap(([name, items]) => (items?.length ? `${name} ${items.join(", ")}` : [])),
      ...Object.entries(limits).map(([name, limit]) => `at most ${limit} ${name.replace("_", " ")}`),
      ...(expires_at ? [`until ${toSeconds(expires_at)}`] : []),
    ];
  });
  return printable(terms ? terms.join("; ") || "without limits" : json);
}

/** A timestamp without its fraction of a second. */
export function toSeconds(timestamp: string): string {
  return timestamp.replace(/\.\d+/, "");
}
