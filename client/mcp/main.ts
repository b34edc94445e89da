#!/usr/bin/env node
import { createRequire } from "node:module";
import { constants } from "node:os";
import { setTimeout } from "node:timers/promises";
import { ShiinError } from "../../proto/codes.ts";
import { LIMITS } from "../../proto/limits.ts";
import { toolActionType } from "../../proto/mcp.ts";
import { LineSplitter } from "../lines.ts";
import { errorLine, idAtEdges, RPC_ERRORS } from "./message.ts";
import { HELP, type ProxyOptions, resolveOptions, splitArguments } from "./options.ts";
import { Relay } from "./relay.ts";
import { startStdioServer } from "./stdio.ts";
import { log, type Upstream, type UpstreamListener } from "./upstream.ts";

/** A server that fails at once does so before the client's first request has been read, which deserves the reason. */
const LAST_WORDS_MS = 200;

function write(line: Buffer | string): void {
  process.stdout.write(typeof line === "string" ? `${line}\n` : Buffer.concat([line, Buffer.from("\n")]));
}

async function connector({ name, server }: ProxyOptions): Promise<(listener: UpstreamListener) => Upstream> {
  if (Array.isArray(server)) return (listener) => startStdioServer(server, listener);
  if (server.transport === "sse") {
    const { LegacySseUpstream } = await import("./legacy-sse.ts");
    return (listener) => new LegacySseUpstream(name, server, listener);
  }
  const { HttpUpstream } = await import("./http.ts");
  return (listener) => new HttpUpstream(name, server, listener);
}

/** Relays until either side leaves, and resolves with the exit status once the server is gone too. */
async function serve(options: ProxyOptions): Promise<number> {
  const connect = await connector(options);
  let stop: (status: number) => void = () => {};
  const stopped = new Promise<number>((resolve) => (stop = resolve));
  let failed = false;
  const onEnd = (error: ShiinError) => {
    failed = true;
    log(error.describe());
    void setTimeout(LAST_WORDS_MS, 1).then(stop);
  };
  const relay = new Relay(options, { write, onEnd }, connect);

  const { push: read } = new LineSplitter({
    maxBytes: LIMITS.payloadBytes,
    onLine: (line) => relay.fromClient(line),
    onDropped(head, tail) {
      const message = `The message is over the limit of ${LIMITS.payloadBytes >> 20} MiB.`;
      write(errorLine({ idJson: idAtEdges(head, tail), code: RPC_ERRORS.invalidRequest, message }));
    },
  });
  process.stdin.on("data", read).on("error", () => stop(0));
  process.stdin.on("end", () => {
    read(Buffer.from("\n"));
    void relay.drain().then(() => stop(failed ? 1 : 0));
  });
  process.stdout.on("error", () => stop(0));
  process.stderr.on("error", () => {});
  for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const)
    process.on(signal, () => stop(128 + constants.signals[signal]));

  const status = await stopped;
  await relay.close();
  return status;
}

try {
  const { flags, command } = splitArguments(process.argv.slice(2));
  if (flags.help) {
    process.stdout.write(HELP);
  } else if (flags.version) {
    write(`shiin-mcp-proxy ${createRequire(import.meta.url)("shiin/package.json").version}`);
  } else {
    const options = resolveOptions(flags, command, process.env);
    process.chdir(options.cwd);
    if (!flags.name)
      log(`Policy knows this server's tools as ${toolActionType(options.name, "")}*; --name chooses the name.`);
    const status = await serve(options);
    process.stdout.write("", () => process.exit(status));
  }
} catch (thrown) {
  log(ShiinError.from(thrown).describe());
  process.exitCode = 1;
}
