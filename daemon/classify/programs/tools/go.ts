// The Go toolchain, and its linters and formatters.
import { join } from "node:path";
import { isWithin } from "../../../engine/action.ts";
import type { Args } from "../../options.ts";
import type { Call } from "../../program.ts";
import { NUMBER } from "../../words.ts";
import { closestWith } from "./manifest.ts";
import { delegate, fetchAndRun, runScript } from "./runners.ts";
import { byName, type Tool, tools } from "./tool.ts";

const ROOTS = ["/usr/local/go", "/usr/lib/go", "/opt/homebrew/opt/go/libexec"];

const HOSTED_PATH = /^[\w-]+(\.[\w-]+)+([/@]|$)/;

const LINTERS: Record<string, Tool> = {
  "gofmt goimports gofumpt golines": {
    whole: true,
    values: "-r -local",
    writes: "-cpuprofile",
    refused: "-base-formatter",
    rewrites: "-w",
  },
  "golangci-lint": {
    values: "-E|--enable -D|--disable --enable-only --timeout --build-tags --new-from-rev -j|--concurrency",
    loads: "-c|--config",
    rewrites: "--fix",
  },
  "staticcheck govulncheck revive errcheck deadcode gosec": { whole: true, values: "-checks -tags" },
  gotestsum: {
    values: "-f|--format",
    writes: "--junitfile --jsonfile",
    refused: "--raw-command --post-run-command",
    describe: (call, { operands, dashes = 0 }) =>
      operands.length > 0 ? call.run(["go", "test", ...operands.slice(dashes)]) : undefined,
  },
};

/** Where Go keeps things, by the line, the user's `go env -w` file, or the default. */
function settingOf(call: Call, name: string): string | undefined {
  const { home } = call.places;
  const saved = [".config/go/env", "Library/Application Support/go/env"]
    .flatMap((file) => call.disk.text(join(home, file))?.split("\n") ?? [])
    .find((line) => line.startsWith(`${name}=`));
  const given = call.env.get(name) ?? saved?.slice(name.length + 1);
  if (given) return given;
  if (name === "GOPATH") return join(home, "go");
  if (name === "GOMODCACHE") return `${settingOf(call, "GOPATH")?.split(":")[0]}/pkg/mod`;
  return name === "GOROOT" ? (ROOTS.find((root) => call.kindOf(root)) ?? ROOTS[0]) : undefined;
}

function describeEnv(call: Call, args: Args): void {
  if (args.has("-w", "-u")) call.write(join(call.places.home, ".config/go/env"));
  const values = args.operands.map((name) => settingOf(call, name));
  if (values.length > 0 && args.options.length === 0 && !values.includes(undefined))
    call.prints(call.assumesFailure() ? "" : `${values.join("\n")}\n`);
}

function checkLinker(call: Call, args: Args): void {
  if (args.values("-ldflags", "-gcflags").some((flags) => /(^|[\s='"])(--?(ext\w+|o|I)\b|@)/.test(flags))) {
    call.unknown("its linker options change what runs");
  }
}

/** A module's path starts with the host that serves it, so a query for one that the project lacks can reach any host. */
function reportModules(call: Call, args: Args): void {
  const mayAdd = /-mod[= ]mod\b/.test(`${call.words.join(" ")} ${call.env.get("GOFLAGS")}`);
  const asksForAll = mayAdd || args.options.some(({ names }) => /^--?(versions|u|retracted)$/.test(names[0] ?? ""));
  const queried = args.operands.filter((word) => HOSTED_PATH.test(word) && (asksForAll || word.includes("@")));
  const folder = queried.length > 0 ? closestWith(call, "go.mod") : undefined;
  const manifest = (folder && call.disk.text(join(folder, "go.mod"))) ?? "";
  const listed = manifest.match(/(?<=^[ \t]{0,8}(?:module |require )?)[\w-]+\.\S+/gm) ?? [];
  for (const [path = ""] of queried.map((word) => word.split("@"))) {
    const isListed = listed.some((module) => isWithin(path, module));
    if (!isListed && !call.kindOf(path)) call.fetch(`https://${path}`);
  }
}

function describeBuild(call: Call, args: Args): void {
  checkLinker(call, args);
  reportModules(call, args);
}

/** A dependency's folder is in the module cache, unless the project puts another in its place. */
function describeList(call: Call, args: Args): void {
  describeBuild(call, args);
  const [module = "", ...others] = args.operands;
  if (
    args.value("-f")?.replaceAll(" ", "") !== "{{.Dir}}" ||
    others.length > 0 ||
    /go\.(mod|work)|replace/.test(call.line)
  )
    return;
  if (!/^[a-z\d-]+(\.[a-z\d-]+)+(\/\w[\w.-]*)*$/.test(module) || closestWith(call, "go.work")) return;
  const folder = closestWith(call, "go.mod");
  const manifest = (folder && call.disk.text(join(folder, "go.mod"))) ?? "";
  const own = /^module\s+(\S+)/m.exec(manifest)?.[1];
  if (/\breplace\b/.test(manifest) || (own && module.startsWith(own))) return;
  call.prints(`${settingOf(call, "GOMODCACHE")}/${module}@v${NUMBER}\n`);
}

const BUILDING: Tool = {
  values: "-tags -p -mod -buildmode -covermode -coverpkg",
  settings: "-ldflags -gcflags",
  loads: "-modfile -overlay -pgo",
  writes: "-o",
  refused: "-exec -toolexec -vettool -fixtool -compiler -gccgoflags",
  describe: describeBuild,
};

const KNOWN_LINTERS = byName(LINTERS);

export const GO = tools({
  ...LINTERS,
  go: {
    whole: true,
    moves: "-C",
    commands: {
      "build vet install generate fix": BUILDING,
      test: {
        ...BUILDING,
        values: `${BUILDING.values} -run -skip -bench -benchtime -count -timeout -parallel -cpu -fuzz -fuzztime -list`,
        writes: "-o -coverprofile -cpuprofile -memprofile -blockprofile -mutexprofile -trace",
        fills: "-outputdir",
      },
      list: { ...BUILDING, settings: `${BUILDING.settings} -f`, describe: describeList },
      run: {
        ...BUILDING,
        runs: true,
        describe(call, args) {
          checkLinker(call, args);
          (args.operands[0]?.includes("@") ? fetchAndRun : runScript)(call, args.operands);
        },
      },
      fmt: { rewrites: "always", checks: "-n" },
      "doc mod": { describe: reportModules },
      env: { describe: describeEnv },
      tool: {
        commands: { cover: { writes: "-o" } },
        runs: true,
        describe: (call, { operands }) => (KNOWN_LINTERS.has(operands[0] ?? "") ? delegate(call, operands) : undefined),
      },
    },
  },
  "goose migrate dbmate atlas tern sql-migrate": {
    migrates: /(^| )(up|down|redo|reset|drop|force|goto|rollback|apply|migrate$|load)(-to|-by-one)?( |$)/,
  },
  goreleaser: { sends: /^(release\b|$)/ },
});
