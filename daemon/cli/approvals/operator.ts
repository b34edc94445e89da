import { Connection, type ConnectionOptions } from "../../../client/connection.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { FREE_GUESSES, hasPassphrase } from "../../operator/passphrase.ts";
import { readPassphrase } from "../../store/passphrase.ts";
import { askForSecret, isInteractive } from "../ask.ts";
import { type Here, openHere } from "../here.ts";
import { warn } from "../output.ts";
import { choosePassphrase } from "./passphrase.ts";

export interface OperatorLine {
  /** Calls one of the operator's methods, with the credential. */
  call<Result>(method: string, params?: object): Promise<Result>;
  close(): void;
}

export function requireTerminal(command: string): void {
  if (isInteractive()) return;
  throw new ShiinError(Code.wrongCredential, `\`shiin ${command}\` needs a terminal.`, {
    remedy: "Run it yourself, in your own terminal.",
  });
}

/** Reaches the daemon, and only then asks for the credential. It stays in this process's memory. */
export async function connectAsOperator(options?: ConnectionOptions): Promise<OperatorLine> {
  const here = openHere();
  const connection = new Connection(here.home.socket, options);
  try {
    const credential = await unlock(connection, here);
    return {
      call: (method, params) => connection.call(method, { ...params, credential }),
      close: () => connection.close(),
    };
  } catch (error) {
    connection.close();
    throw error;
  }
}

/** Asks again after a wrong passphrase, until the daemon starts to slow guesses down. */
async function unlock(connection: Connection, here: Here): Promise<string> {
  const { store } = here;
  const { operator } = await connection.call<{ operator?: boolean }>("shiin.status");
  const isSet = hasPassphrase(store);
  if (!isSet && !operator) {
    if (process.stdin.isTTY)
      warn("Approvals need a passphrase, so that an agent cannot answer for you. Choose one now.");
    return choosePassphrase(here);
  }
  const wanted = [isSet && "passphrase", operator && "credential"].filter(Boolean).join(" or ");
  for (let tries = 1; ; tries++) {
    const credential = await askForSecret(tries === 1 ? `Operator ${wanted}` : "That was wrong. Try again");
    try {
      await connection.call("shiin.grants", { credential });
      return credential;
    } catch (thrown) {
      const isSlowed = (readPassphrase(store)?.failures ?? 0) >= FREE_GUESSES;
      if (ShiinError.from(thrown).code !== Code.wrongCredential || isSlowed || tries === FREE_GUESSES) throw thrown;
    }
  }
}
