// Chooses what to verify from what the person named.
import { statSync } from "node:fs";
import { Code, ShiinError } from "../../proto/codes.ts";
import { isFromLogStore } from "./collected/files.ts";
import { evidenceFile } from "./project.ts";
import { type CollectedOptions, verifyCollected } from "./verify-collected.ts";
import { type Verified, type VerifyOptions, verifyLogFile, verifyProject } from "./verify-log.ts";

/** `file` is a log, a signed file, a request's id or an evidence folder. With none, it is the project's log. */
export async function verifyEvidence(
  file: string | undefined,
  publicKey: string | undefined,
  options: VerifyOptions & CollectedOptions & { collected?: string[] },
): Promise<Verified> {
  const { log, openProject, show } = options;
  if (options.collected || (file !== undefined && isFromLogStore(file))) {
    const key = publicKey === undefined ? options.key : [publicKey, ...(options.key ?? [])];
    return verifyCollected([file ?? [], options.collected ?? []].flat(), { ...options, key }, show);
  }
  if (options.key || options.partial) {
    throw new ShiinError(Code.invalidInput, "--key and --partial are for collected events.", {
      remedy: "Name the files with --collected.",
    });
  }
  if (file === undefined) return log === undefined ? verifyProject(openProject(), show) : verifyLogFile(log, options);
  if (file.endsWith(".jsonl")) {
    if (publicKey === undefined && log === undefined) return verifyLogFile(file, options);
    throw new ShiinError(Code.invalidInput, "A log is not signed itself: its checkpoint is.", {
      remedy: "Run `shiin verify checkpoint.json KEY.public.json --log audit.jsonl`.",
    });
  }
  const { trustedKeys, verifyFile, verifyFolder } = await import("./verify-signed.ts");
  const named = evidenceFile(file, "receipt", openProject);
  const isFolder = statSync(named, { throwIfNoEntry: false })?.isDirectory();
  return (isFolder ? verifyFolder : verifyFile)(named, trustedKeys(publicKey), options);
}
