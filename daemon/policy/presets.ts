// The policies that ship with Shiin, and the short file that extends one.
import { stringify } from "smol-toml";
import { sha256 } from "../../proto/canonical.ts";
import { readText } from "../base/files.ts";
import { installedFile } from "../base/install.ts";

export const PRESETS = ["standard", "strict"] as const;
export type Preset = (typeof PRESETS)[number];

const SUMMARIES: Record<Preset, string> = {
  standard: "Ordinary work flows, secrets are denied, and the rest waits for you.",
  strict: "Reading, editing source and testing are allowed, and whatever no rule allows is denied.",
};

/** The texts that `shiin init` copied into projects in release 0.1.0. A length counts UTF-16 code units. */
const RELEASED: { preset: Preset; length: number; digest: string }[] = [
  {
    preset: "standard",
    length: 9055,
    digest: "sha256:2fdca429c13f72c823a54d95c1488f2827a98ccff4007c30e83c5dfc915fde3e",
  },
  { preset: "strict", length: 1625, digest: "sha256:4f12aa41a66f310c65cc4cb213bf56b38af622b736bd1b081e53557afb2b4e57" },
];

export function presetFile(preset: Preset): string {
  return installedFile("policies", `${preset}.toml`);
}

/** The file that `shiin init` writes. */
export function starterPolicy(preset: Preset, notSecret: string[] = []): string {
  const declared =
    notSecret.length > 0 ? stringify({ not_secret: notSecret }).trimEnd() : '# not_secret = ["./.env.test"]';
  return `# What coding agents may do. Try an edit with \`shiin explain --command '...'\`; \`shiin trust\` puts it in force.
version = 1

# ${SUMMARIES[preset]}
# The preset is updated with Shiin. \`shiin policy compile\` lists its rules.
extends = "${preset}"

# Switch off a rule of the preset by its id, which \`shiin why\` shows:
# disable = ["plain-commands"]

# Files that look secret and are not. Agents may read and change them:
${declared}

# Replace the preset's default for what no rule covers, or one of its signals:
# [defaults]
# decision = "${preset === "strict" ? "pending" : "deny"}"
#
# [risk]
# bulk_delete = { decision = "pending", threshold = 50 }

# Add rules of your own, or let \`shiin allow --shared\` write them. Deny beats pending, which beats allow.
# [[rule]]
# id = "review-workflows"
# effect = "pending"
# action_types = ["fs.write", "fs.delete"]
# resources = ["./.github/workflows/**"]
`;
}

/**
 * Where a policy is an unedited copy of a preset: the short file that extends it, with the tables that were appended
 * to the copy, such as the rules of `shiin allow`. `text` has LF line ends.
 */
export function shortFormOf(text: string): { preset: Preset; text: string } | undefined {
  const current = PRESETS.map((preset) => {
    const installed = readText(presetFile(preset));
    return { preset, length: installed.length, digest: sha256(installed) };
  });
  const copied = [...RELEASED, ...current].find(({ length, digest }) => sha256(text.slice(0, length)) === digest);
  if (!copied) return undefined;
  const appended = text.slice(copied.length);
  // A key before the first header belongs to the copy's last table, and so is an edit.
  const first = appended.split("\n").find((line) => !/^\s*(#|$)/.test(line));
  if (first !== undefined && !first.trimStart().startsWith("[")) return undefined;
  return { preset: copied.preset, text: starterPolicy(copied.preset) + appended };
}
