// Most hosts respell an MCP tool's name for their model, and give a hook only that. A rule is written with the server's
// own name, so the hook's name is read back into each name that it can stand for.

/** How a host makes one name of a server's and a tool's. */
export interface ToolSpelling {
  prefix: string;
  separator: string;
  /** One of the two names, with the host's replacements. */
  plain(name: string): string;
  /** A whole name of this length may have been cut. */
  longest?: number;
  /** What ends a name that was cut, or that two tools would have shared. */
  suffix?: RegExp;
  /** That suffix, where it follows from the two names. */
  hash?(server: string, tool: string): string;
  /** What ends a server's name that two servers would have shared. */
  serverSuffix?: RegExp;
}

export interface ToolName {
  server: string;
  tool: string;
}

/** The tools that a rule names. With `open`, that part is only the start of a name. No server means any. */
export interface ToolPattern {
  server?: string;
  tool: string;
  open?: "server" | "tool";
  restricts: boolean;
}

export interface KnownNames {
  /** The tools that the proxy has seen on this server. */
  listed: string[];
  /** The proxy will see this call, so `listed` is whole and a wrong guess is decided again. */
  isProxied: boolean;
  patterns: ToolPattern[];
}

/** Nothing for an action type that is not an MCP tool's, and for one that every such tool has. */
export function toolPatternOf(actionType: string, restricts: boolean): ToolPattern[] {
  const [, server, tool, star] = /^mcp\.tool\.([^.*]+)(?:\.([^*]*))?(\*)?$/.exec(actionType) ?? [];
  if (server === undefined || (!star && !tool)) return [];
  const open = tool === undefined ? "server" : "tool";
  return [{ server: unescaped(server), tool: unescaped(tool ?? ""), ...(star && { open }), restricts }];
}

/**
 * The calls to decide for `given`, which is part of the host's name `whole`. The first is the likeliest. Each restriction
 * that could be meant adds one, so that the strictest stands.
 */
export function namesBehind(given: ToolName, whole: string, spelling: ToolSpelling, known: KnownNames): ToolName[] {
  const spelt = new SpeltName(given, whole, spelling);
  const { server } = given;
  const named = known.patterns.filter((each) => !each.open && (each.server ?? server) === server);
  const names = [...new Set([...known.listed, ...named.map(({ tool }) => tool)])];
  const hashed = names.find((tool) => spelt.isHashOf(tool));
  if (hashed !== undefined) return [{ server, tool: hashed }];

  const same = names.filter((tool) => spelt.isPlainOf(tool));
  const near = known.isProxied ? known.listed.filter((tool) => spelt.toolFor(tool, false) !== undefined) : [];
  const tools = [same, near].find((list) => list.length > 0) ?? [given.tool];
  const readings = tools.map((tool) => ({ server, tool }));
  if (known.isProxied && tools.every((tool) => known.listed.includes(tool))) return readings;
  for (const pattern of known.patterns) {
    const reading = pattern.restricts && !readings.some((each) => matches(pattern, each)) && spelt.under(pattern);
    if (reading) readings.push(reading);
  }
  return readings;
}

/** Whether a host would write this server's name so. */
export function isSpelt(server: string, given: string, { plain, serverSuffix }: ToolSpelling): boolean {
  return stemsOf(given, serverSuffix).some((stem) => plain(stem) === plain(server));
}

class SpeltName {
  readonly #given: ToolName;
  readonly #spelling: ToolSpelling;
  readonly #isCut: boolean;

  constructor(given: ToolName, whole: string, spelling: ToolSpelling) {
    this.#given = given;
    this.#spelling = spelling;
    this.#isCut = whole.length >= (spelling.longest ?? Number.POSITIVE_INFINITY);
  }

  isPlainOf(tool: string): boolean {
    const { plain } = this.#spelling;
    return plain(tool) === plain(this.#given.tool);
  }

  isHashOf(tool: string): boolean {
    const hash = this.#spelling.hash?.(this.#given.server, tool);
    return hash !== undefined && this.#given.tool.endsWith(hash) && this.toolFor(tool, false) !== undefined;
  }

  /** A tool that this may be, and whose name is `name`, or with `isStart` starts so. */
  toolFor(name: string, isStart: boolean): string | undefined {
    return this.#fit(stemsOf(this.#given.tool, this.#spelling.suffix), name, isStart, this.#isCut);
  }

  /** A call that this may be, and that the pattern matches. */
  under({ server: wanted, tool: name, open }: ToolPattern): ToolName | undefined {
    const { suffix, serverSuffix } = this.#spelling;
    const stems = stemsOf(this.#given.server, serverSuffix);
    // Where nothing is left of the tool's name, the cut fell in the server's.
    const isCut = this.#isCut && stemsOf(this.#given.tool, suffix).includes("");
    const server = wanted === undefined ? this.#given.server : this.#fit(stems, wanted, open === "server", isCut);
    const tool = this.toolFor(name, open !== undefined);
    return server === undefined || tool === undefined ? undefined : { server, tool };
  }

  #fit(stems: string[], name: string, isStart: boolean, isCut: boolean): string | undefined {
    const { plain } = this.#spelling;
    // A host may trim a name's end, which the start of a name is not.
    const wanted = isStart ? plain(`${name}x`).slice(0, -1) : plain(name);
    for (const stem of stems.map(plain)) {
      if (stem === wanted || (isCut && wanted.startsWith(stem))) return name;
      if (isStart && stem.startsWith(wanted)) return name + stem.slice(wanted.length);
    }
    return undefined;
  }
}

function stemsOf(name: string, suffix: RegExp | undefined): string[] {
  return suffix?.test(name) ? [name, name.replace(suffix, "")] : [name];
}

function matches({ server, tool, open }: ToolPattern, call: ToolName): boolean {
  if (open === "server") return call.server.startsWith(server ?? "");
  return (server ?? call.server) === call.server && (open ? call.tool.startsWith(tool) : call.tool === tool);
}

/** The inverse of the escapes in an action type. */
function unescaped(name: string): string {
  return name.replace(/%u([\dA-F]{4})|%([\dA-F]{2})/g, (_, long, short) =>
    String.fromCharCode(Number.parseInt(long ?? short, 16)),
  );
}
