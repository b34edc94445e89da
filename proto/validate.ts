import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Ajv2020, ErrorObject, ValidateFunction } from "ajv/dist/2020.js";
import { Code, ShiinError } from "./codes.ts";

const require = createRequire(import.meta.url);
const REFERENCE = /"urn:shiin:([\w-]+)/g;

let ajv: Ajv2020 | undefined;
const added = new Set<string>();

/**
 * Returns the value if it fits `schemas/<name>.schema.json`, and otherwise throws SHIIN-GEN-0003 naming the field.
 * `what` says where the value came from. Ajv and each schema are loaded on first use.
 */
export function validate<T>(name: string, value: unknown, what = `The ${name.replaceAll("-", " ")}`): T {
  const check = validatorFor(name);
  if (check(value)) return value as T;
  throw new ShiinError(Code.invalidInput, `${what} is not valid: ${describe(check.errors?.[0])}.`);
}

function validatorFor(name: string): ValidateFunction {
  ajv ??= new (require("ajv/dist/2020.js") as { Ajv2020: typeof Ajv2020 }).Ajv2020({
    allowUnionTypes: true,
    validateSchema: false,
    meta: false,
  });
  addSchema(ajv, name);
  return ajv.getSchema(`urn:shiin:${name}`) as ValidateFunction;
}

function addSchema(registry: Ajv2020, name: string): void {
  if (added.has(name)) return;
  const folder = join(dirname(require.resolve("shiin/package.json")), "proto", "schemas");
  const text = readFileSync(join(folder, `${name}.schema.json`), "utf8");
  added.add(name);
  registry.addSchema(JSON.parse(text));
  for (const [, other] of text.matchAll(REFERENCE)) addSchema(registry, other as string);
}

function describe(error: ErrorObject | undefined): string {
  const field = error?.instancePath.slice(1).replaceAll("/", ".");
  const subject = field ? `\`${field}\`` : "it";
  const { additionalProperty, allowedValues, allowedValue } = error?.params ?? {};
  if (additionalProperty !== undefined)
    return `${subject} has an unknown field \`${String(additionalProperty).slice(0, 80)}\``;
  const allowed: unknown[] | undefined = allowedValue === undefined ? allowedValues : [allowedValue];
  if (allowed) return `${subject} must be ${allowed.map((each) => JSON.stringify(each)).join(" or ")}`;
  const kind = /\$defs\/(\w+)\/pattern$/.exec(error?.schemaPath ?? "")?.[1];
  return `${subject} ${(kind && KINDS[kind] && `must be ${KINDS[kind]}`) || error?.message}`;
}

const KINDS: Record<string, string> = {
  uuid: "a UUID in lowercase",
  uuid4: "a version 4 UUID in lowercase",
  digest: "`sha256:` and 64 hex digits",
  timestamp: "a time such as 2026-01-31T09:00:00Z",
  absolutePath: "an absolute path",
};
