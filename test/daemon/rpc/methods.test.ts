import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { validate } from "../../../proto/validate.ts";

const doc = readText("docs/api.md");
const rows = doc.split("\n").filter((line) => line.startsWith("| `shiin."));

test("docs/api.md lists every method, by schemas that exist", async () => {
  const files = readdirSync("daemon/rpc/methods");
  const modules = await Promise.all(files.map((file) => import(`../../../daemon/rpc/methods/${file.slice(0, -3)}.ts`)));
  const methods = [...new Set(modules.flatMap(Object.values).flatMap(Object.keys))];
  expect(rows.flatMap((row) => row.split("|")[1].match(/shiin[\w.]+/g)).sort()).toEqual(methods.sort());
  const schemas = rows.flatMap((row) => [...row.matchAll(/\| `(?!null)([a-z-]+)`/g)].map(([, name]) => name));
  expect(schemas.filter((name) => !existsSync(`proto/schemas/${name}.schema.json`))).toEqual([]);
});

test("its example request is valid", () => {
  const { params } = JSON.parse(/^\{"jsonrpc".*/m.exec(doc)[0]);
  expect(validate("action-request", params)).toBe(params);
});
