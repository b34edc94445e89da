// Shiin's hooks in the text of a host's settings. Nothing here writes a file. Text that cannot be understood throws
// SHIIN-HST-0002, whose message starts with the line: the caller knows the file's name.
import { getNodeValue, type Node } from "jsonc-parser";
import { canonicalJson } from "../../proto/canonical.ts";
import { type HookOptions, hookCommand, isOurCommand, timeoutSecondsOf } from "./command.ts";
import type { Fields, HookRole, Host } from "./host.ts";
import { append, faultAt, member, parseObject, remove } from "./json-text.ts";
import { assertReplaceablePlugin, hooksJsonIn, isOurPlugin, pluginText } from "./plugin.ts";
import { launchPrefix } from "./shell/rewrite.ts";

export interface InstalledHook {
  event: string;
  /** Undefined on an event that Shiin does not use. */
  role: HookRole | undefined;
  command: string;
  entry: Fields;
  /** The pattern that limits it to some tools, if any. */
  matcher: string | undefined;
}

/** The text with exactly the hooks that `options` ask for. Pass "" for a file that does not exist. */
export function addHooks(host: Host, text: string, options: HookOptions): string {
  const wanted = wantedHooks(host, options);
  if (host.wiring.plugin) {
    assertReplaceablePlugin(text);
    const hooks = Object.fromEntries(wanted.map(({ event, entry }) => [event, [entry]]));
    return pluginText(host, { hooks, launch: options.launcher && launchPrefix(options.launcher) });
  }
  const present = findHooks(host, text).map(({ event, entry, matcher }) => ({ event, entry, matcher }));
  const summary = (hooks: object[]) => hooks.map(canonicalJson).sort().join();
  let edited = text.trim() ? text : "{}\n";
  for (const [key, value] of Object.entries(host.wiring.required ?? {})) edited = ensure(edited, [], key, value);
  if (summary(present) === summary(wanted)) return edited;

  edited = ensure(removeHooks(host, edited), [], "hooks", {});
  for (const { event, entry } of wanted) {
    edited = ensure(edited, ["hooks"], event, []);
    const list = nodeAt(edited, ["hooks", event]);
    if (list.type !== "array") throw faultAt(edited, list.offset, `"${event}" must be a list`);
    edited = append(edited, list, host.wiring.grouped ? { matcher: "*", hooks: [entry] } : entry);
  }
  return edited;
}

export function findHooks(host: Host, text: string): InstalledHook[] {
  return locate(host, hooksJsonIn(host, text)).map(({ event, node, command }) => {
    const matcher = member(host.wiring.grouped ? node.parent?.parent?.parent : node, "matcher")?.value;
    return {
      event,
      role: host.wiring.events.find(({ name }) => name === event)?.role,
      command,
      entry: getNodeValue(node),
      matcher: ["", "*", ".*"].includes(matcher) ? undefined : matcher,
    };
  });
}

/** The text without Shiin's hooks, or the groups and lists that held nothing else. */
export function removeHooks(host: Host, text: string): string {
  if (host.wiring.plugin) return isOurPlugin(text) ? "" : text;
  const [found] = locate(host, text);
  return found ? removeHooks(host, remove(text, outermostSole(found.node))) : text;
}

/** Whether the text holds nothing of the person's, so that the file can go. */
export function isBlank(host: Host, text: string): boolean {
  return ["", "{}", JSON.stringify(host.wiring.required)].includes(text.replace(/\s/g, ""));
}

/** The text with these values at the end of the list at `path`, which is made if it is missing. */
export function appendToList(text: string, path: string[], values: string[]): string {
  let edited = text;
  for (const [depth, key] of path.entries()) {
    const [kind, empty] = depth === path.length - 1 ? ["array", []] : ["object", {}];
    edited = ensure(edited, path.slice(0, depth), key, empty);
    const node = nodeAt(edited, path.slice(0, depth + 1));
    if (node.type !== kind) throw faultAt(edited, node.offset, `"${key}" must be an ${kind}`);
  }
  return values.reduce((longer, value) => append(longer, nodeAt(longer, path), value), edited);
}

/** The text without the list's values that are chosen, or what held nothing else. `before` is the value before one. */
export function removeFromList(
  text: string,
  path: string[],
  isChosen: (value: unknown, before: unknown) => boolean,
): string {
  const items = path.reduce<Node | undefined>(member, parseObject(text))?.children ?? [];
  const found = items.findLast(({ value }, at) => isChosen(value, items[at - 1]?.value));
  return found ? removeFromList(remove(text, outermostSole(found)), path, isChosen) : text;
}

function wantedHooks(host: Host, options: HookOptions): { event: string; entry: Fields }[] {
  return host.wiring.events.flatMap((event) => {
    const command = hookCommand(host, options, event);
    if (command === undefined) return [];
    return [{ event: event.name, entry: host.wiring.entry(command, event.role, timeoutSecondsOf(host, event.role)) }];
  });
}

function locate(host: Host, text: string): { event: string; node: Node; command: string }[] {
  const hooks = text.trim() ? member(parseObject(text), "hooks") : undefined;
  if (!hooks) return [];
  if (hooks.type !== "object") throw faultAt(text, hooks.offset, '"hooks" must be an object');
  const events = new Set<string>(hooks.children?.map((property) => property.children?.[0]?.value));
  return [...events].flatMap((event) => {
    const listed = member(hooks, event)?.children ?? [];
    const entries = host.wiring.grouped ? listed.flatMap((group) => member(group, "hooks")?.children ?? []) : listed;
    return entries.flatMap((node) => {
      const command: unknown = (member(node, "command") ?? member(node, "bash"))?.value;
      return typeof command === "string" && isOurCommand(command, host) ? [{ event, node, command }] : [];
    });
  });
}

/** The largest value that exists only to hold this one. */
function outermostSole(node: Node): Node {
  const holder = node.parent?.type === "property" ? node.parent.parent : node.parent;
  if (!holder?.parent) return node;
  const isGroup = holder.type === "object" && holder.parent.type === "array";
  return isGroup || holder.children?.length === 1 ? outermostSole(holder) : node;
}

function ensure(text: string, path: string[], key: string, value: unknown): string {
  const parent = nodeAt(text, path);
  return member(parent, key) ? text : append(text, parent, value, key);
}

/** Every key of `path` must exist. */
function nodeAt(text: string, path: string[]): Node {
  return path.reduce((node, key) => member(node, key) as Node, parseObject(text));
}
