// Which folders a build or an install makes again, so that nothing is lost with them.
import { basename, dirname, join, relative } from "node:path";
import ignore from "ignore";
import { type Disk, realDisk } from "../base/disk.ts";
import { ancestorsOf } from "../base/paths.ts";
import { type GitFolders, gitFoldersOf, tracksUnder } from "./tracked.ts";

/** What shows that a folder is a tool's. All that are given must hold. */
interface Evidence {
  /** The project tells git to ignore it, and it lies at the top or beside a manifest, unlike `data/target`. */
  ignored?: true;
  /** One of these lies beside it. */
  beside?: string[];
  /** It holds one of these. */
  holds?: string[];
}

const JAVASCRIPT = ["package.json", "tsconfig.json", "foundry.toml"];
const MANIFESTS = [
  ...JAVASCRIPT,
  ...`project.json deno.json pyproject.toml setup.py requirements.txt conf.py Makefile CMakeLists.txt meson.build Cargo.toml
    go.mod pom.xml build.gradle build.gradle.kts build.sbt project.clj mix.exs Gemfile composer.json pubspec.yaml
    Package.swift build.zig dune-project`.split(/\s+/),
];

const KINDS: [names: string, Evidence][] = [
  // No person gives a folder these names.
  [
    String.raw`node_modules|bower_components|__pycache__|.+\.egg-info|cmake-build-.+|dist-newstyle|DerivedData|` +
      String.raw`\.(venv|tox|nox|eggs|(pytest|mypy|ruff)_cache|next|nuxt|svelte-kit|astro|angular|turbo|vite|parcel-cache|` +
      "docusaurus|nyc_output|gradle|dart_tool|stack-work|(zig|sass)-cache|pnpm-store)",
    {},
  ],
  // People use these names too.
  [String.raw`[._]?build|dist|target|venv|coverage|htmlcov|storybook-static|_site|zig-out|\.cache`, { ignored: true }],
  [String.raw`out|\.output`, { ignored: true, beside: JAVASCRIPT }],
  ["deps", { ignored: true, beside: ["mix.exs"] }],
  ["Pods", { beside: ["Podfile"] }],
  ["target", { beside: ["Cargo.toml", "pom.xml"] }],
  ["target", { holds: ["CACHEDIR.TAG"] }],
  ["build", { beside: ["build.gradle", "build.gradle.kts"], holds: ["classes", "intermediates"] }],
  ["[._]?build.*|out", { holds: ["CMakeCache.txt", "meson-info"] }],
  [String.raw`.*env[\w.-]*`, { holds: ["pyvenv.cfg", "conda-meta"] }],
  ["vendor", { beside: ["go.mod", "composer.json"], holds: ["modules.txt", "autoload.php"] }],
  ["vendor", { ignored: true, beside: ["Gemfile"], holds: ["bundle"] }],
  ["obj", { holds: ["project.assets.json"] }],
  ["bin", { beside: ["obj/project.assets.json"], holds: ["Debug", "Release"] }],
  [String.raw`\.terraform`, { holds: ["providers", "modules"] }],
];

const RULES = KINDS.map(([names, evidence]) => ({ names: new RegExp(`^(?:${names})$`), ...evidence }));

/** Whether `isRemade` could say yes to a folder of this name. It asks nothing of the disk. */
export function mayBeRemade(name: string): boolean {
  return RULES.some(({ names }) => names.test(name));
}

/**
 * Whether a build or an install remakes the folder at this canonical path, which need not exist yet.
 * Never if it is a repository, or if git tracks a file in it.
 */
export function isRemade(folder: string, disk: Disk = realDisk): boolean {
  const rules = RULES.filter(({ names }) => names.test(basename(folder)));
  if (rules.length === 0 || (disk.kind(folder) ?? "folder") !== "folder") return false;
  const git = gitFoldersOf(folder, disk);
  if (git?.top === folder) return false;
  const has = (parent: string, names?: string[]) => names?.some((name) => disk.kind(join(parent, name))) ?? true;
  const isOutput = () =>
    (!git || git.top === dirname(folder) || has(dirname(folder), MANIFESTS)) && isIgnoredFolder(folder, git, disk);
  const fits = ({ ignored, beside, holds }: Evidence) =>
    has(dirname(folder), beside) && has(folder, holds) && (!ignored || isOutput());
  return rules.some(fits) && !(git && tracksUnder(git, folder));
}

/** By the project's own ignore files, of which the nearest that has a say decides. */
function isIgnoredFolder(folder: string, git: GitFolders | undefined, disk: Disk): boolean {
  const parents = ancestorsOf(dirname(folder));
  const files = parents
    .slice(0, git ? parents.indexOf(git.top) + 1 : 1)
    .map((base) => ({ base, file: join(base, ".gitignore") }));
  if (git) files.push({ base: git.top, file: join(git.commonDir, "info/exclude") });
  for (const { base, file } of files) {
    const rules = disk.text(file);
    if (!rules) continue;
    const { ignored, unignored } = ignore({ allowRelativePaths: true })
      .add(rules)
      .test(`${relative(base, folder)}/`);
    if (ignored || unignored) return ignored;
  }
  return false;
}
