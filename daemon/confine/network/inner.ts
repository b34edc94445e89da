// The daemon's hand inside a space's network.
import { type ChildProcess, spawn } from "node:child_process";
import type { Server, Socket } from "node:net";
import { installedFile } from "../../base/install.ts";
import type { HelperRequest } from "./helper.ts";
import type { Listener, TcpConnection } from "./tcp-table.ts";

/** Every method gives undefined for what could not be done, as when a port is taken or the helper has gone. */
export class InnerNetwork {
  readonly #helper: ChildProcess;
  readonly #waiting = new Map<number, (answer: unknown) => void>();
  #lastId = 0;

  /** `namespaces` is the program that joins them. */
  constructor(namespaces: string, init: number, onLost: () => void) {
    const command = ["join", String(init), "user,net", process.execPath, installedFile("dist/network-helper.js")];
    this.#helper = spawn(namespaces, command, { cwd: "/", env: {}, stdio: ["ignore", "ignore", "ignore", "ipc"] });
    this.#helper.on("message", ({ id, value }: { id: number; value?: unknown }, handle) => {
      this.#waiting.get(id)?.(handle ?? value);
      this.#waiting.delete(id);
    });
    for (const event of ["error", "exit"]) {
      this.#helper.on(event, () => {
        for (const resolve of this.#waiting.values()) resolve(undefined);
        onLost();
      });
    }
  }

  listen(address: string, port: number): Promise<Server | undefined> {
    return this.#ask({ ask: "listen", address, port });
  }

  connect(address: string, port: number): Promise<Socket | undefined> {
    return this.#ask({ ask: "connect", address, port });
  }

  listeners(): Promise<Listener[] | undefined> {
    return this.#ask({ ask: "listeners" });
  }

  clientInodeOf(connection: TcpConnection): Promise<number | undefined> {
    return this.#ask({ ask: "client", connection });
  }

  close(): void {
    this.#helper.kill("SIGKILL");
  }

  #ask<Answer>(request: HelperRequest): Promise<Answer | undefined> {
    return new Promise((resolve) => {
      const id = ++this.#lastId;
      this.#waiting.set(id, resolve as (answer: unknown) => void);
      this.#helper.send({ id, request }, (error) => error && resolve(undefined));
    });
  }
}
