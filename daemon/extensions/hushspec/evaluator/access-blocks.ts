// egress and tool_access. An origin profile may overlay either, and can only narrow it.
import type { OriginProfile } from "./extensions.ts";
import { hostOf, isListedHost } from "./matching.ts";
import type { Rules } from "./rules.ts";
import { allowRuling, type BlockRulings, denyRuling, type Subject } from "./ruling.ts";

/** The base block or the overlay, with the rule path that its hits report. */
type Lists = NonNullable<OriginProfile["tool_access"]> & { at: string };

export function* egress(base: Rules["egress"] | undefined, { target, profile, derived }: Subject): BlockRulings {
  const host = hostOf(target);
  const layers = layersOf("egress", base, profile);
  for (const { at, block } of layers) {
    if (block && isListedHost(block, host, Boolean(derived))) yield denyRuling(`${at}.block`, "host is blocked");
    // The program may still make something of it, and reach a blocked host.
    if (block?.length && derived && target && !host) yield denyRuling(`${at}.block`, "host is not a valid name");
  }
  const allowlists = layers.filter((layer) => layer.allow?.length);
  const credited = allowlists.at(-1);
  if (credited && allowlists.every((layer) => isListedHost(layer.allow ?? [], host, Boolean(derived)))) {
    yield allowRuling(`${credited.at}.allow`, "host is allowed");
  }
  // With no base block, an overlay that sets no default gets egress's own.
  yield* byDefault(layers, "host", base === undefined && layers[0]?.default === undefined);
}

export function* toolAccess(base: Rules["tool_access"] | undefined, subject: Subject): BlockRulings {
  const layers = layersOf("tool_access", base, subject.profile);
  const lists = (names: string[] | undefined, tool: string | undefined) =>
    names?.some((name) => name.normalize("NFC") === tool?.normalize("NFC"));
  const restricts = (names?: string[]) =>
    [subject.target, ...(subject.derived?.aliases ?? [])].some((tool) => lists(names, tool));
  for (const { at, max_args_size: limit = Number.POSITIVE_INFINITY } of layers) {
    if ((subject.args_size ?? 0) > limit)
      yield denyRuling(`${at}.max_args_size`, `arguments are larger than ${limit} bytes`);
  }
  for (const { at, block } of layers) {
    if (restricts(block)) yield denyRuling(`${at}.block`, "tool is blocked");
  }
  for (const { at, require_confirmation: confirmed } of layers) {
    if (restricts(confirmed))
      yield { decision: "warn", rule: `${at}.require_confirmation`, reason: "tool needs confirmation" };
  }
  const allowlists = layers.filter((layer) => layer.allow?.length);
  for (const layer of allowlists) {
    if (!lists(layer.allow, subject.target)) yield denyRuling(`${layer.at}.allow`, "tool is not in the allowlist");
  }
  const credited = allowlists.at(-1);
  if (credited) yield allowRuling(`${credited.at}.allow`, "tool is in the allowlist");
  yield* byDefault(layers, "tool");
}

function layersOf(
  name: "egress" | "tool_access",
  base: Omit<Lists, "at"> | undefined,
  profile?: OriginProfile,
): Lists[] {
  const layers = base ? [{ ...base, at: `rules.${name}` }] : [];
  if (profile?.[name]) layers.push({ ...profile[name], at: `extensions.origins.profiles.${profile.id}.${name}` });
  return layers;
}

function* byDefault(layers: Lists[], noun: string, blocks = false): BlockRulings {
  for (const layer of layers) {
    if (blocks || layer.default === "block")
      yield denyRuling(`${layer.at}.default`, `${noun} is not listed, and the default is to block`);
  }
  yield allowRuling(`${layers[0]?.at}.default`, `${noun} is not listed, and the default is to allow`);
}
