// A server that is our subprocess. It gets a process group of its own, so that what it starts ends with it.
import { spawn } from "node:child_process";
import { LineSplitter } from "../lines.ts";
import {
  atMost,
  MAX_SERVER_MESSAGE_BYTES,
  serverError,
  tooLarge,
  type Upstream,
  type UpstreamListener,
} from "./upstream.ts";

const GRACE_MS = 800;

/** Its stdin closes only if the proxy is killed outright, and then it ends the group in the proxy's place. */
const WATCHDOG = 'read -r _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

export function startStdioServer([program = "", ...args]: string[], listener: UpstreamListener): Upstream {
  const server = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"], detached: true });
  const group = server.pid;
  const watchdog =
    group === undefined
      ? undefined
      : spawn("/bin/sh", ["-c", WATCHDOG, "shiin-mcp-watchdog", `${group}`], {
          stdio: ["pipe", "ignore", "ignore"],
          detached: true,
        });
  watchdog?.on("error", () => {});

  function signalGroup(signal: NodeJS.Signals): void {
    try {
      if (group !== undefined) process.kill(-group, signal);
    } catch {
      // Everything in it has ended.
    }
  }

  const onLine = (line: Buffer) => listener.receive(line);
  server.stdout.on(
    "data",
    new LineSplitter({ maxBytes: MAX_SERVER_MESSAGE_BYTES, onLine, onOverflow: () => listener.end(tooLarge()) }).push,
  );
  // A write fails only when the server has gone, which its exit reports better.
  server.stdin.on("error", () => {});
  const drained = new Promise((resolve) => server.stdout.on("close", resolve));
  const exited = new Promise<void>((resolve) => server.on("exit", () => resolve()).on("error", () => resolve()));

  server.on("error", (error: NodeJS.ErrnoException) => {
    listener.end(serverError(`The MCP server ${program} could not be started (${error.code}).`, "Check its command."));
  });
  // Its last answers may still be in the pipe, which a process that it started may also hold open.
  void Promise.race([exited, drained]).then(async () => {
    await atMost(GRACE_MS, Promise.all([exited, drained]));
    const { exitCode, signalCode } = server;
    const how = signalCode
      ? `was ended by ${signalCode}`
      : exitCode === null
        ? "closed its output"
        : `exited with status ${exitCode}`;
    listener.end(serverError(`The MCP server ${how}.`, "Its own messages are on stderr. Reconnect to start it again."));
  });

  return {
    send({ bytes }) {
      server.stdin.write(Buffer.concat([bytes, Buffer.from("\n")]));
    },
    async close() {
      server.stdin.end();
      await atMost(GRACE_MS, exited);
      signalGroup("SIGTERM");
      await atMost(GRACE_MS, Promise.all([exited, drained]));
      signalGroup("SIGKILL");
      const dismissed = watchdog?.kill("SIGKILL") && new Promise((resolve) => watchdog.on("exit", resolve));
      await atMost(GRACE_MS, Promise.all([exited, dismissed]));
    },
  };
}
