import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import type { Task, Usage } from "../../../proto/action.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { attempt } from "../../base/disk.ts";
import { plural, printable } from "../../base/text.ts";
import { closeTask, openTask, widenTask } from "../../operator/tasks.ts";
import { readMembership } from "../../policy/membership.ts";
import { secondsAfter } from "../../state/transitions.ts";
import { syncClock } from "../../store/clock.ts";
import { reservedOf } from "../../store/holds.ts";
import type { Store } from "../../store/store.ts";
import { activeTask, findTask } from "../../store/tasks.ts";
import { makeChange } from "../change.ts";
import { openHere } from "../here.ts";
import { print, printFields, printJson, warn } from "../output.ts";
import { scopeGlob } from "./scope.ts";

interface StartOptions {
  id?: string;
  scope?: string[];
  forbid?: string[];
  allowHost?: string[];
  askFor?: string[];
  maxWrites?: number;
  maxDeletes?: number;
  maxCommands?: number;
  minutes?: number;
  json?: boolean;
}

export async function startTask(description: string, options: StartOptions): Promise<void> {
  const { home, store, workspace } = openHere();
  const task = declare(description, options, workspace.root, syncClock(store));
  await makeChange(store, openTask(workspace, task));
  report(store, workspace.root, options);
  if (!workspace.enrolled && !existsSync(home.userPolicy) && !attempt(() => readMembership(home))) {
    warn(`No policy governs ${printable(workspace.root)}, so nothing enforces this task yet. Run \`shiin setup\`.`);
  }
}

type WidenOptions = Omit<StartOptions, "id" | "forbid" | "askFor">;

export async function widenActiveTask({ json, ...options }: WidenOptions): Promise<void> {
  if (Object.keys(options).length === 0) {
    throw new ShiinError(Code.invalidInput, "Say what to widen.", {
      remedy: "For example: shiin task widen --scope docs/",
    });
  }
  const { store, workspace } = openHere({ create: false });
  const scope = options.scope?.map((glob) => scopeGlob(glob, workspace.root));
  await makeChange(
    store,
    widenTask(workspace, (task) => widened(task, { ...options, scope })),
  );
  report(store, workspace.root, { json });
}

/** Refuses whatever would narrow the task, as a first scope would. */
function widened(task: Task, options: WidenOptions): Task {
  const narrows = (option: string, why: string) =>
    new ShiinError(Code.invalidInput, `${option} would not widen task ${task.id}: ${why}.`, {
      remedy: "To narrow it, end it and start another.",
    });
  const joined = (option: string, old: string[] | undefined, added: string[] | undefined) => {
    if (added && !old?.length) throw narrows(option, "it has no such limit");
    return old && [...new Set([...old, ...(added ?? [])])];
  };
  const raised = (option: string, counter: keyof Usage, wanted: number | undefined) => {
    const old = task.limits?.[counter];
    if (wanted === undefined || (old !== undefined && wanted >= old)) return wanted ?? old;
    throw narrows(option, old === undefined ? "it has no such limit" : `its limit is ${old}`);
  };
  const paths = joined("--scope", task.scope?.paths, options.scope);
  const hosts = joined("--allow-host", task.allow?.hosts, options.allowHost);
  const limits = {
    files_written: raised("--max-writes", "files_written", options.maxWrites),
    files_deleted: raised("--max-deletes", "files_deleted", options.maxDeletes),
    commands: raised("--max-commands", "commands", options.maxCommands),
  };
  if (options.minutes !== undefined && !task.expires_at) throw narrows("--minutes", "it does not expire");
  return {
    ...task,
    scope: paths && { paths },
    allow: hosts && { hosts },
    limits: task.limits && limits,
    expires_at: task.expires_at && secondsAfter(task.expires_at, (options.minutes ?? 0) * 60),
  };
}

export function showTask(options: { json?: boolean }): void {
  const { store, workspace } = openHere({ create: false });
  report(store, workspace.root, options);
}

export async function endTask(): Promise<void> {
  const { store, workspace } = openHere({ create: false });
  const ended = await makeChange(store, closeTask(workspace));
  if (!ended) return print("No task is active.");
  const { files_written, files_deleted, commands } = ended.spent;
  const used = `${plural(files_written, "write")}, ${plural(files_deleted, "delete")} and ${plural(commands, "command")}`;
  print(`Ended task ${ended.task.id}, after ${used}. Policy alone decides again.`);
}

function declare(description: string, options: StartOptions, root: string, now: string): Task {
  const { id = randomUUID(), scope, forbid, allowHost, askFor, minutes } = options;
  if (description.trim() === "") throw new ShiinError(Code.invalidInput, "A task needs a description.");
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_.:/#-]{0,127}$/u.test(id)) {
    throw new ShiinError(Code.invalidInput, "--id takes up to 128 letters, digits and _ . : / # -, as in fix-login.");
  }
  const limits = { files_written: options.maxWrites, files_deleted: options.maxDeletes, commands: options.maxCommands };
  return {
    id,
    description,
    scope: scope && { paths: scope.map((glob) => scopeGlob(glob, root)) },
    forbid: forbid && { action_types: forbid },
    allow: allowHost && { hosts: allowHost },
    limits: Object.values(limits).some((limit) => limit !== undefined) ? limits : undefined,
    require_pending_for: askFor,
    expires_at: minutes === undefined ? undefined : secondsAfter(now, minutes * 60),
  };
}

function report(store: Store, root: string, { json }: { json?: boolean }): void {
  const now = syncClock(store);
  const active = activeTask(store, root, now);
  const reserved = active && reservedOf(store, active.run, now);
  if (json) {
    printJson({ task: active?.task ?? null, usage: active?.spent ?? null, reserved: reserved ?? null });
    return;
  }
  if (!active || !reserved) {
    const expired = findTask(store, root)?.task;
    print(`No task is active.${expired ? ` Task ${expired.id} expired at ${toSecond(expired.expires_at)}.` : ""}`);
    return;
  }
  const { task, spent } = active;
  const list = (items?: string[]) => printable(items?.join(", ") ?? "none");
  const counter = (name: keyof Usage) =>
    (task.limits?.[name] === undefined ? `${spent[name]}, with no limit` : `${spent[name]} of ${task.limits[name]}`) +
    (reserved[name] > 0 ? `, and ${reserved[name]} reserved while a host asks` : "");
  printFields([
    ["id", task.id],
    ["description", printable(task.description ?? "")],
    ["scope", list(task.scope?.paths)],
    ["forbidden", list(task.forbid?.action_types)],
    ["hosts", list(task.allow?.hosts)],
    ["ask for", list(task.require_pending_for)],
    ["expires", toSecond(task.expires_at)],
    ["writes", counter("files_written")],
    ["deletes", counter("files_deleted")],
    ["commands", counter("commands")],
  ]);
}

function toSecond(time: string | undefined): string {
  return time?.replace(/\.\d+Z$/, "Z") ?? "never";
}
