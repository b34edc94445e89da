import { confirm, isCancel, password } from "@clack/prompts";
import { Code, ShiinError } from "../../proto/codes.ts";

export function isInteractive(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY);
}

/** Asks a yes-or-no question. With no terminal it fails with `remedy`, rather than guess. */
export async function askToConfirm(
  message: string,
  { initial = false, remedy = "Pass --yes." } = {},
): Promise<boolean> {
  if (!isInteractive()) throw new ShiinError(Code.invalidInput, `No terminal to ask: ${message}`, { remedy });
  return answered<boolean>(await confirm({ message, initialValue: initial }));
}

/** Reads a secret from the terminal, without echo. Standard output may be a pipe. */
export async function askForSecret(message: string): Promise<string> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw new ShiinError(Code.wrongCredential, "A passphrase is only read from a terminal.", {
      remedy: "Run this command yourself, in your own terminal.",
    });
  }
  return answered<string | undefined>(await password({ message, mask: "", output: process.stderr })) ?? "";
}

function answered<T>(answer: T | symbol): T {
  if (isCancel(answer)) throw new ShiinError(Code.invalidInput, "Cancelled; nothing was changed.");
  return answer as T;
}
