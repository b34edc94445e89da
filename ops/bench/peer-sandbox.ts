// Runs in a Node 22 of its own, in a project: for each line of its input it runs `true` through
// @anthropic-ai/sandbox-runtime, used as a library that is already warm, and prints a line.
import { spawnSync } from "node:child_process";
import { createInterface } from "node:readline";

interface Manager {
  initialize(config: object): Promise<void>;
  wrapWithSandbox(command: string): Promise<string>;
  cleanupAfterCommand(): void;
  reset(): Promise<void>;
}

const { SandboxManager } = (await import(`${process.argv[2]}/dist/index.js`)) as { SandboxManager: Manager };
await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: ["~/.ssh", ".env"], allowWrite: [".", "/tmp"], denyWrite: [".env"] },
});
for await (const _ of createInterface({ input: process.stdin })) {
  const { status } = spawnSync("bash", ["-c", await SandboxManager.wrapWithSandbox("true")]);
  SandboxManager.cleanupAfterCommand();
  console.log(status);
}
await SandboxManager.reset();
