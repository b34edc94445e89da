import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { attempt, realDisk } from "../base/disk.ts";
import { isRemade } from "../workspace/remade.ts";
import { kindAt } from "./scan.ts";

/** The folders that tools make at a project's top, each with the files that show that it uses those tools. */
const FOLDERS: [names: string, signs: RegExp][] = [
  ["dist build target out coverage .cache", /./],
  ["node_modules", /^package\.json$/],
  [".next", /^next\.config\./],
  [".nuxt .output", /^nuxt\.config\./],
  [".svelte-kit", /^svelte\.config\./],
  [".astro", /^astro\.config\./],
  [".angular", /^angular\.json$/],
  [".turbo", /^turbo\.json$/],
  [".venv .pytest_cache .mypy_cache .ruff_cache", /^(?:pyproject\.toml|setup\.py|requirements.*\.txt)$/],
  [".tox", /^tox\.ini$/],
  [".gradle", /\.gradle(?:\.kts)?$/],
  ["_build deps", /^mix\.exs$/],
  [".build", /^Package\.swift$/],
  [".dart_tool", /^pubspec\.yaml$/],
];

const MAX_PACKAGE_DEPTH = 3;
const MAX_FOLDERS = 500;

/**
 * Under a task's scope the top of the workspace is read-only, so a build or an install could not make its folder there.
 * This makes those that the project is known to remake, and gives the ones that it made.
 */
export function makeBuildFolders(root: string): string[] {
  const files = realDisk.list(root).map(({ name }) => name);
  const names = FOLDERS.flatMap(([names, signs]) => (files.some((file) => signs.test(file)) ? names.split(" ") : []));
  const made = names.map((name) => join(root, name)).filter(make);
  // A first install also gives each of a monorepo's packages a folder.
  if (!made.includes(join(root, "node_modules"))) return made;
  return [
    ...made,
    ...packagesUnder(root)
      .map((folder) => join(folder, "node_modules"))
      .filter(make),
  ];
}

function make(folder: string): boolean {
  return !kindAt(folder) && isRemade(folder) && attempt(() => mkdirSync(folder) ?? true) === true;
}

function packagesUnder(root: string): string[] {
  const packages: string[] = [];
  const folders = [{ folder: root, depth: 0 }];
  for (const { folder, depth } of folders) {
    for (const { name, kind } of realDisk.list(folder)) {
      if (name === "package.json" && depth > 0) packages.push(folder);
      const isEntered = kind === "folder" && depth < MAX_PACKAGE_DEPTH && !/^(?:\.|node_modules$)/.test(name);
      if (isEntered && folders.length < MAX_FOLDERS) folders.push({ folder: join(folder, name), depth: depth + 1 });
    }
  }
  return packages;
}
