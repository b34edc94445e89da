// A whole HushSpec document: its validity, its defaults and its content hash.
import { canonicalJson, type Digest, sha256 } from "../../../../proto/canonical.ts";
import { extensions } from "./extensions.ts";
import { rules } from "./rules.ts";
import {
  arrayOf,
  checked,
  dotted,
  integer,
  object,
  oneOf,
  type Path,
  required,
  type ShapeProblem,
  string,
  textLike,
} from "./shape.ts";

const filled = textLike(/./s, "a string that is not empty");
const date = checked(
  textLike(/^\d{4}-\d\d-\d\d$/, "a date such as 2026-01-31"),
  (day) => !isDay(day) && "is not a real date",
);
const control = object({
  framework: required(textLike(/^[a-z0-9][a-z0-9.-]*$/, "a lowercase name such as `soc2`")),
  control_id: required(filled),
  rule_paths: required(checked(arrayOf(filled), (paths) => paths.length === 0 && "must not be empty")),
  notes: string,
});
const metadata = object({
  author: string,
  owner: string,
  reviewers: arrayOf(string),
  approved_by: string,
  approval_date: date,
  effective_date: date,
  expiry_date: date,
  next_review_date: date,
  classification: oneOf("public", "internal", "confidential", "restricted"),
  lifecycle_state: oneOf("draft", "review", "approved", "deployed", "deprecated", "archived"),
  change_ticket: string,
  policy_version: integer(1),
  supersedes: string,
  changelog: arrayOf(
    object({ version: required(filled), date: required(date), summary: required(filled), author: string }),
  ),
  controls: arrayOf(control),
});

const document = checked(
  object({
    hushspec: required(textLike(/^(0\.[12]|1\.0)\.\d+$/, 'a supported version in quotes: "1.0.x", "0.2.x" or "0.1.x"')),
    name: string,
    description: string,
    extends: string,
    merge_strategy: oneOf("replace", "merge", "deep_merge"),
    rules,
    extensions,
    metadata: checked(
      metadata,
      (about) =>
        about.policy_version !== undefined && about.supersedes === `${about.policy_version}` && "supersedes itself",
    ),
  }),
  ({ hushspec, name }) => name === "" && hushspec.startsWith("1.") && "has an empty `name`",
);

/** A valid document with its defaults filled in. */
export type Document = ReturnType<typeof document>;

/** `document` is of use only when there are no problems. */
export function readDocument(written: unknown): { document: Document; problems: ShapeProblem[] } {
  const problems: ShapeProblem[] = [];
  const read = document(written, [], { problems });
  // A child may name its parent's states, so it is checked once they are merged.
  return { document: read, problems: problems.length || read.extends !== undefined ? problems : unknownStates(read) };
}

/** The text that is hashed. Two documents that differ only in layout, key order or spelt-out defaults share it. */
export function canonicalForm(valid: unknown): string {
  const compact = document(valid, [], { problems: [], compact: true });
  return canonicalJson({ ...compact, extends: undefined, merge_strategy: undefined });
}

export function contentHash(valid: unknown): Digest {
  return sha256(canonicalForm(valid));
}

function unknownStates({ extensions: { posture, origins } = {} }: Document): ShapeProblem[] {
  const problems: ShapeProblem[] = [];
  const check = (state: string | undefined, ...steps: Path) => {
    if (state === undefined || Object.hasOwn(posture?.states ?? {}, state)) return;
    const path = ["extensions", ...steps];
    problems.push({ path, message: `\`${dotted(path)}\` names \`${state}\`, which is not a posture state.` });
  };
  check(posture?.initial, "posture", "initial");
  for (const [index, { from, to }] of posture?.transitions.entries() ?? []) {
    if (from !== "*") check(from, "posture", "transitions", index, "from");
    check(to, "posture", "transitions", index, "to");
  }
  for (const [index, profile] of origins?.profiles?.entries() ?? []) {
    check(profile.posture, "origins", "profiles", index, "posture");
  }
  return problems;
}

function isDay(day: string): boolean {
  const instant = Date.parse(day);
  return !Number.isNaN(instant) && new Date(instant).toISOString().startsWith(day);
}
