// The import directions that docs/architecture.md describes. Type imports count.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readText } from "../daemon/base/files.ts";

/** The folders of daemon/. Each may import proto/, itself and those before it. */
const ORDER =
  `base engine store workspace identity policy classify extensions audit state confine undo gate approvals operator
  hosts entrances install oauth learn reports export team remote rpc conformance cli`.split(/\s+/);

/** The folders that also use what lies outside daemon/. */
const OUTSIDE = {
  entrances: ["shims/"],
  install: ["shims/", "client/"],
  oauth: ["client/"],
  remote: ["client/approver/"],
  rpc: ["shims/", "client/"],
  cli: ["shims/", "client/"],
};

const PURE = [
  "daemon/base/recent.ts",
  "daemon/engine/",
  "daemon/extensions/hushspec/evaluator/",
  "daemon/extensions/hushspec/enforce.ts",
];
const PURE_LIBRARIES = ["minimatch", "re2js", "node:url", "daemon/base/suggest.ts"];

function sourcesUnder(prefix) {
  const [top] = prefix.split("/");
  const files = readdirSync(top, { recursive: true }).map((name) => join(top, name));
  return files.filter((file) => file.startsWith(prefix) && file.endsWith(".ts"));
}

function importsOf(file) {
  const found = readText(file).matchAll(
    /^(?:import|export) (type )?(?:[^;]*? from )?"([^"]+)";|\bimport\("([^"]+)"\)/gm,
  );
  return [...found].map(([, type, fixed, lazy]) => {
    const name = fixed ?? lazy;
    return { file, target: name.startsWith(".") ? join(dirname(file), name) : name, isType: Boolean(type) };
  });
}

function importsUnder(prefix) {
  return sourcesUnder(prefix).flatMap(importsOf);
}

function importsOutside(part, allowed) {
  const ours = importsUnder(part).filter(({ target }) => target.endsWith(".ts"));
  return ours.filter(({ target }) => ![part, "proto/", ...allowed].some((prefix) => target.startsWith(prefix)));
}

test("every folder of the daemon has a place in the order", () => {
  const folders = readdirSync("daemon", { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(ORDER).toEqual(expect.arrayContaining(folders.map(({ name }) => name)));
});

test.each(ORDER)("daemon/%s imports only the folders before it", (folder) => {
  const earlier = ORDER.slice(0, ORDER.indexOf(folder)).map((name) => `daemon/${name}/`);
  expect(importsOutside(`daemon/${folder}/`, [...earlier, ...(OUTSIDE[folder] ?? [])])).toEqual([]);
});

test.each(["proto/", "client/", "shims/"])("%s imports nothing of the daemon", (part) => {
  expect(sourcesUnder(part)).not.toEqual([]);
  expect(importsOutside(part, [])).toEqual([]);
});

test.each(["daemon/classify/", "daemon/engine/"])("no files of %s import each other in a ring", (part) => {
  let imports = importsUnder(part).filter(({ target }) => target.startsWith(part));
  expect(imports).not.toEqual([]);
  // An import of a file that imports nothing is in no ring. Whatever outlasts taking those away leads to one.
  for (let before = 0; before !== imports.length; ) {
    before = imports.length;
    const importers = new Set(imports.map(({ file }) => file));
    imports = imports.filter(({ target }) => importers.has(target));
  }
  expect(imports.map(({ file, target }) => `${file} > ${target}`)).toEqual([]);
});

test("no exported name is declared in two files", () => {
  const declaration = /^export (?:abstract |async )?(?:function\*?|const|let|class|interface|type) (\w+)/gm;
  const files = new Map();
  for (const file of ["daemon/", "proto/", "client/", "shims/"].flatMap(sourcesUnder)) {
    for (const [, name] of readText(file).matchAll(declaration)) files.set(name, new Set(files.get(name)).add(file));
  }
  expect(files.get("ShiinError")).toEqual(new Set(["proto/codes.ts"]));
  expect([...files].filter(([, where]) => where.size > 1)).toEqual([]);
});

test("error codes are spelt out only where they are named", () => {
  const sources = ["daemon/", "proto/", "client/", "shims/"].flatMap(sourcesUnder);
  expect(sources.filter((file) => /"SHIIN-[A-Z]+-\d+"/.test(readText(file)))).toEqual(["proto/codes.ts"]);
});

test.each(PURE)("%s does no I/O, and reads no clock or randomness", (part) => {
  expect(sourcesUnder(part)).not.toEqual([]);
  const allowed = ({ target, isType }) =>
    isType || PURE_LIBRARIES.includes(target) || [...PURE, "proto/"].some((prefix) => target.startsWith(prefix));
  expect(importsUnder(part).filter((each) => !allowed(each))).toEqual([]);
  const impure = /Date\.now|new Date\(\)|Math\.random|performance\.|process\.|setTimeout|\bfetch\(|\bawait\b/;
  expect(sourcesUnder(part).filter((file) => impure.test(readText(file)))).toEqual([]);
});

test("only HushSpec's own parts, and the file that plugs it in, name it", () => {
  // Two of these only list its commands and its method among the rest.
  const others = ["cli/program.ts", "extensions/documents.ts", "rpc/server.ts"];
  const naming = sourcesUnder("daemon/").filter((file) => !/hushspec/.test(file) && /hushspec/i.test(readText(file)));
  expect(naming.sort()).toEqual(others.map((file) => `daemon/${file}`));
});

test("the client needs no native or WebAssembly code", () => {
  const libraries = ["client/", "proto/"].flatMap(importsUnder).map(({ target }) => target);
  expect(libraries.filter((name) => /cedar|sqlite|koffi|keyring/.test(name))).toEqual([]);
  expect(libraries).toContain("json-rpc-2.0");
});
