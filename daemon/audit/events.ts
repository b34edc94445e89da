// Turns what the gate hands over into events that hold no secrets and have a bounded size.
import type { ActionRequest, RequestEffect } from "../../proto/action.ts";
import { digestOf } from "../../proto/canonical.ts";
import { ERROR_CODES, type ShiinError } from "../../proto/codes.ts";
import type {
  DecisionBody,
  DecisionPayload,
  EventBody,
  LoggedEffect,
  LoggedFinding,
  MaintenancePayload,
  RequestBody,
} from "../../proto/evidence.ts";
import type { Action, Effect } from "../engine/action.ts";
import type { Finding } from "../engine/verdict.ts";
import type { DecisionEntry, Transition } from "./entry.ts";
import { clip, maskBranch, maskHost, nameCommand, redactEffect, type Surroundings, surroundingsOf } from "./redact.ts";

const MAX_EFFECTS = 32;
const MAX_BRANCHES = 8;
const MAX_FINDINGS = 8;
const MAX_FINDING_EFFECTS = 5;
const MAX_SENTENCE = 1000;

/** Failures that speak of Shiin's own files and limits. The message of any other may quote what the agent sent. */
const QUOTABLE_FAILURE = /^SHIIN-(POL|CFG|STO|AUD|EVD|HSP)-|^SHIIN-GEN-000[24]$/;

export function requestEvent(
  request: ActionRequest,
  { evaluation, parent }: Pick<DecisionEntry, "evaluation" | "parent"> = {},
): RequestBody {
  const { action_type, agent, host, effects, workspace } = request;
  const around = surroundingsOf(workspace.root, host.payload?.line);
  // The request has the action's named effects in their order, but not their ports.
  const hasHost = effects.some(({ kind }) => kind === "host");
  const named = hasHost ? evaluation?.situation.action.effects.filter(({ swept }) => !swept) : undefined;
  const redact = (effect: RequestEffect, index: number) =>
    withPort(redactEffect(effect, action_type, around), named?.[index], around);
  const pushed = host.payload?.branches ? (evaluation?.situation.action.effects ?? []) : [];
  const sent = pushed.flatMap(({ branches = [] }) =>
    branches.map(({ name }) => (name ? maskBranch(name, around) : "?")),
  );
  return {
    kind: "request.received",
    request_id: request.id,
    payload: {
      digest: digestOf(request),
      action_type: clip(action_type),
      agent: { id: clip(agent.id), assurance: agent.assurance },
      session: clip(request.session),
      task: request.task ? clip(request.task) : null,
      host: { name: clip(host.name), tool: host.tool && clip(host.tool) },
      workspace: clip(workspace.root, MAX_SENTENCE),
      policy_snapshot: request.policy_snapshot,
      effects: effects.slice(0, MAX_EFFECTS).map(redact),
      effects_omitted: omitted(effects, MAX_EFFECTS),
      branches: sent.length > 0 ? [...new Set(sent)].slice(0, MAX_BRANCHES) : undefined,
      parent,
    },
  };
}

export function decisionEvent({
  request,
  decision,
  evaluation,
  failure,
  panic,
  monitored,
  containment,
  teamVersion,
}: DecisionEntry): DecisionBody {
  return {
    kind: "decision.made",
    request_id: request.id,
    decision: decision.decision,
    reason: decision.reason,
    payload: {
      digest: digestOf(decision),
      policy_snapshot: request.policy_snapshot,
      ...(evaluation && describeVerdict(evaluation)),
      ticket: decision.approval?.ticket,
      failure: failure && describeFailure(failure),
      panic: panic || undefined,
      monitored: monitored || undefined,
      sandbox: containment?.kind,
      outside_because: containment?.kind === "outside" ? clip(containment.why) : undefined,
      team_version: teamVersion,
    },
  };
}

export function transitionEvent({ kind, requestId, details }: Transition): EventBody {
  return { kind, request_id: requestId, payload: { ...clipDetails(details), digest: digestOf(details) } };
}

/** What Shiin did to the log itself. The format has it as a request with no request id. */
export function maintenanceEvent(
  action_type: MaintenancePayload["action_type"],
  details: Transition["details"],
): EventBody {
  return { kind: "request.received", payload: { ...clipDetails(details), action_type, digest: digestOf(details) } };
}

function describeVerdict({ verdict, situation }: NonNullable<DecisionEntry["evaluation"]>): Partial<DecisionPayload> {
  const { action } = situation;
  const around = surroundingsOf(action.places.root, action.line);
  return {
    stage: verdict.stage,
    grant: verdict.grant,
    findings: verdict.findings.slice(0, MAX_FINDINGS).map((finding) => redactFinding(finding, action, around)),
    findings_omitted: omitted(verdict.findings, MAX_FINDINGS),
  };
}

function redactFinding(
  { stage, result, cause, detail, rule, team, effects }: Finding,
  action: Action,
  around: Surroundings,
): LoggedFinding {
  // The request already lists what was allowed.
  const limit = result === "allow" ? 0 : MAX_FINDING_EFFECTS;
  const shown = effects.slice(0, limit).flatMap((index) => action.effects[index] ?? []);
  return {
    stage,
    result,
    cause: clip(cause),
    detail: clip(detail, MAX_SENTENCE),
    rule: rule && { id: clip(rule.id), layer: rule.layer, line: rule.line, preset: rule.preset },
    team,
    effects: shown.map((effect) => redactClassified(effect, action, around)),
    effects_omitted: omitted(effects, limit),
  };
}

function redactClassified(effect: Effect, action: Action, around: Surroundings): LoggedEffect {
  const command = effect.command === undefined ? undefined : action.commands[effect.command];
  return {
    ...withPort(redactEffect(effect, effect.action_type, around), effect, around),
    ...(command && nameCommand(command.text, around)),
    ...(effect.host && { host: maskHost(effect.host, around) }),
    signals: effect.signals,
  };
}

/** A password can be taken for a port, as in `user:1234`. */
function withPort(logged: LoggedEffect, effect: Effect | undefined, { secrets }: Surroundings): LoggedEffect {
  const port = logged.kind === "host" && logged.host !== undefined ? effect?.port : undefined;
  return port === undefined || secrets.has(String(port)) ? logged : { ...logged, port };
}

function describeFailure({ code, message, remedy }: ShiinError): DecisionPayload["failure"] {
  if (!QUOTABLE_FAILURE.test(code)) return { code, message: ERROR_CODES[code] };
  // After a blank line a parser quotes the file, and one of settings may hold a token.
  const own = message.replace(/\n\n.*/s, "");
  return { code, message: clip(own, MAX_SENTENCE), remedy: remedy && clip(remedy, MAX_SENTENCE) };
}

function clipDetails(details: Transition["details"]): Transition["details"] {
  const entries = Object.entries(details);
  return Object.fromEntries(
    entries.map(([key, value]) => [key, typeof value === "string" ? clip(value, MAX_SENTENCE) : value]),
  );
}

function omitted(list: unknown[], limit: number): number | undefined {
  return list.length > limit ? list.length - limit : undefined;
}
