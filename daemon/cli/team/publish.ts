// `shiin team keygen` and `sign`.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import { realDisk } from "../../base/disk.ts";
import { replaceFile } from "../../base/files.ts";
import { canonicalPath } from "../../base/paths.ts";
import { plural } from "../../base/text.ts";
import { settingOf } from "../../engine/stages/risk.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import { teamKeyId } from "../../policy/bundle.ts";
import type { Team } from "../../policy/membership.ts";
import { readSource } from "../../policy/source.ts";
import { generateTeamKey, readSigningKey } from "../../team/keys.ts";
import { nextVersion, noteVersion, runTeamCases, signBundle } from "../../team/sign.ts";
import { type Here, openHere } from "../here.ts";
import { print, printFields, warn } from "../output.ts";
import { describeCase } from "../policy/test.ts";
import { asTyped, printDiagnostics } from "../policy/validate.ts";
import { termsOf } from "./status.ts";

export async function keygen(folder: string, { replaces }: { replaces?: string }): Promise<void> {
  const { files, key } = generateTeamKey(
    resolve(folder),
    replaces === undefined ? undefined : readSigningKey(replaces),
  );
  printFields([
    ["secret", `${asTyped(files.secret)}. Whoever has it sets every member's policy, so keep it out of git.`],
    ["public", `${asTyped(files.public)}. Members join with it.`],
    ["key", teamKeyId(key)],
  ]);
  if (replaces !== undefined)
    print("", "Sign and publish a bundle with it. A member who takes that refuses the old key.");
}

export async function sign(
  policy: string,
  options: { key: string; out: string; expires?: Date; cases?: string },
): Promise<void> {
  const [file, out] = [resolve(policy), resolve(options.out)];
  const isInput = [file, resolve(options.key)].some((input) => canonicalPath(input) === canonicalPath(out));
  if (isInput || realDisk.text(out)?.includes("-----BEGIN ")) {
    throw new ShiinError(Code.invalidInput, "--out names the policy or a key, which would be lost.");
  }
  const signer = readSigningKey(options.key);
  const here = openHere({ create: false });
  const source = await readSource({ name: "workspace", file, home: here.home }, DOCUMENT_FORMAT);
  printDiagnostics(source.diagnostics);
  const version = nextVersion(options.key, signer, out);
  const { text, team } = signBundle(source, signer, { version, expires: options.expires });
  const beside = join(dirname(file), "tests");
  const cases = await requireCasesPass(team, options.cases ?? (existsSync(beside) ? beside : undefined), here);
  try {
    replaceFile(out, text);
  } catch (cause) {
    throw new ShiinError(Code.invalidInput, `The bundle could not be written: ${messageOf(cause)}`, { cause });
  }
  noteVersion(options.key, version);
  printFields([["bundle", asTyped(out)], ...termsOf(team), ["cases", cases > 0 ? `${cases} passed` : "none"]]);
  warnOfSurprises(team);
}

/** Gives how many there are. */
async function requireCasesPass(team: Team, folder: string | undefined, here: Here): Promise<number> {
  if (folder === undefined) return 0;
  const results = await runTeamCases(team, folder, here);
  const failed = results.filter(({ passed }) => !passed);
  if (failed.length === 0) return results.length;
  print(...failed.map(describeCase));
  throw new ShiinError(
    Code.invalidInput,
    `${failed.length} of ${plural(results.length, "case")} failed, so nothing was signed.`,
  );
}

function warnOfSurprises({ settings, layer: { policy } }: Team): void {
  if (!settings.contact) warn("No `contact` is set under [team], so a person who is stopped is not told whom to ask.");
  if (settings.export.otlp_headers?.length)
    warn("A bundle is not encrypted, so whoever can fetch it can read `otlp_headers`.");
  if (!settings.exclusive && !settings.members_vouch && settingOf(policy.risk.opaque_command).decision !== "allow") {
    warn(
      "Outside the sandbox, only this policy can vouch for a tool. To let members allow their own, set members_vouch = true under [team].",
    );
  }
}
