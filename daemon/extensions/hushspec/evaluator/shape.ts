// One description of a document serves to check it, to type it, to fill in its defaults and to give the form that is hashed.
import { isRecord } from "../../../../proto/canonical.ts";
import { didYouMean } from "../../../base/suggest.ts";

export type Path = (string | number)[];

export interface ShapeProblem {
  path: Path;
  message: string;
  fix?: string;
}

export interface ShapeCheck {
  problems: ShapeProblem[];
  /** Leave out optional members that are empty, as the content hash does. */
  compact?: boolean;
}

/** What it returns has its type only if it reported no problem. */
export type Shape<T> = (value: unknown, path: Path, reading: ShapeCheck) => T;

interface Present<T> {
  shape: Shape<T>;
  fallback?: T;
}

type Fields = Record<string, Shape<unknown> | Present<unknown>>;
type Members<F extends Fields> = {
  [K in keyof F as F[K] extends Present<unknown> ? K : never]: F[K] extends Present<infer T> ? T : never;
} & {
  [K in keyof F as F[K] extends Present<unknown> ? never : K]?: F[K] extends Shape<infer T> ? T : never;
};

export function required<T>(shape: Shape<T>): Present<T> {
  return { shape };
}

export function withDefault<T>(shape: Shape<T>, fallback: NoInfer<T>): Present<T> {
  return { shape, fallback };
}

/** A path as documents and rule names spell it: `rules.egress.allow[0]`. */
export function dotted(path: Path): string {
  return path.map((step, index) => (typeof step === "number" ? `[${step}]` : index ? `.${step}` : step)).join("");
}

export function scalar<T>(expected: string, accepts: (value: unknown) => boolean): Shape<T> {
  return (value, path, reading) => {
    if (!accepts(value)) reading.problems.push(mismatch(path, expected));
    return value as T;
  };
}

export const string = scalar<string>("a string", (value) => typeof value === "string");
export const flag = scalar<boolean>("true or false", (value) => typeof value === "boolean");

export function textLike(pattern: RegExp, expected: string): Shape<string> {
  return scalar(expected, (value) => typeof value === "string" && pattern.test(value));
}

export function oneOf<const T extends string>(...choices: T[]): Shape<T> {
  return scalar(`one of ${choices.join(", ")}`, (value) => choices.includes(value as T));
}

export function integer(least: number, most = Number.MAX_SAFE_INTEGER): Shape<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  const accepts = (value: unknown) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most;
  return scalar(`a whole number ${range}`, accepts);
}

export function arrayOf<T>(item: Shape<T>): Shape<T[]> {
  return (value, path, reading) => {
    if (Array.isArray(value)) return value.map((each, index) => item(each, [...path, index], reading));
    reading.problems.push(mismatch(path, "a list"));
    return [];
  };
}

export function mapOf<T>(item: Shape<T>): Shape<Record<string, T>> {
  return (value, path, reading) => {
    if (!isRecord(value)) reading.problems.push(mismatch(path, "a mapping"));
    const entries = isRecord(value) ? Object.entries(value) : [];
    return Object.fromEntries(entries.map(([key, each]) => [key, item(each, [...path, key], reading)]));
  };
}

/** A mapping with these members and no others. `meaningful` names one that says something even when it is empty. */
export function object<F extends Fields>(fields: F, meaningful?: keyof F): Shape<Members<F>> {
  return (value, path, reading) => {
    const members: Record<string, unknown> = {};
    if (!isRecord(value)) {
      reading.problems.push(mismatch(path, "a mapping"));
      return members as Members<F>;
    }
    for (const key of Object.keys(value).filter((key) => !Object.hasOwn(fields, key))) {
      const message = `Unknown key \`${dotted([...path, key])}\`.`;
      reading.problems.push({ path: [...path, key], message, fix: didYouMean(key, Object.keys(fields)) });
    }
    for (const [key, field] of Object.entries(fields)) {
      const optional = typeof field === "function";
      if (value[key] !== undefined) {
        const member = (optional ? field : field.shape)(value[key], [...path, key], reading);
        if (!(reading.compact && optional && key !== meaningful && isEmpty(member))) members[key] = member;
      } else if (!optional && field.fallback !== undefined) {
        members[key] = field.fallback;
      } else if (!optional) {
        reading.problems.push({ path, message: `\`${dotted([...path, key])}\` is missing.` });
      }
    }
    return members as Members<F>;
  };
}

/** Adds a check for a value that has the right shape. `objection` completes the sentence that starts with its path. */
export function checked<T>(shape: Shape<T>, objection: (value: T) => string | undefined | false): Shape<T> {
  return (value, path, reading) => {
    const before = reading.problems.length;
    const read = shape(value, path, reading);
    const wrong = reading.problems.length === before && objection(read);
    if (wrong) reading.problems.push({ path, message: `${subject(path)} ${wrong}.` });
    return read;
  };
}

/** A list in which no two items have the same `key`. */
export function uniqueBy<T>(key: keyof T & string, item: Shape<T>): Shape<T[]> {
  return (value, path, reading) => {
    const items = arrayOf(item)(value, path, reading);
    const seen = new Set<unknown>();
    for (const [index, { [key]: name }] of items.entries()) {
      const message = `${subject(path)} uses the ${key} \`${name}\` twice.`;
      if (name !== undefined && seen.has(name)) reading.problems.push({ path: [...path, index, key], message });
      seen.add(name);
    }
    return items;
  };
}

function mismatch(path: Path, expected: string): ShapeProblem {
  return { path, message: `${subject(path)} must be ${expected}.` };
}

function subject(path: Path): string {
  return path.length ? `\`${dotted(path)}\`` : "The document";
}

function isEmpty(value: unknown): boolean {
  return typeof value === "object" && value !== null && Object.keys(value).length === 0;
}
