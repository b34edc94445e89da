// JavaScript's compilers, test runners, linters and formatters, and the tools that deploy or migrate.
import { reportListening } from "./addresses.ts";
import { type Tool, tools } from "./tool.ts";

const CONFIGURED: Tool = { loads: "-c|--config" };

const BUNDLER: Tool = {
  ...CONFIGURED,
  writes: "--outfile -o|--file",
  fills: "--outdir -d|--dir|--out-dir --output-path",
  refused: "--onSuccess|--on-success -p|--plugin --configPlugin",
};

export const JAVASCRIPT_SPECS: Record<string, Tool> = {
  "tsc tsgo vue-tsc": {
    whole: true,
    values: "--target --module --moduleResolution --lib --jsx --types",
    loads: "-p|--project",
    writes: "--outFile --tsBuildInfoFile",
    fills: "--outDir --declarationDir --generateTrace",
  },
  vitest: {
    values: "-t|--testNamePattern --project --testTimeout --pool --maxWorkers --exclude --shard --mode",
    loads: "-c|--config --reporter --environment --dir -r|--root",
    writes: "--outputFile",
    refused: "--execArgv",
  },
  jest: {
    values:
      "-t|--testNamePattern --testPathPattern|--testPathPatterns --testPathIgnorePatterns --testTimeout -w|--maxWorkers",
    loads: "-c|--config --rootDir --runner --testRunner --globalSetup --setupFiles --setupFilesAfterEnv --reporters",
    writes: "--outputFile",
    fills: "--coverageDirectory",
    describe: (call, args) =>
      args.value("-c")?.includes("{") ? call.unknown("its configuration is inline") : undefined,
  },
  "mocha ava jasmine tap uvu": {
    values: "-g|--grep -f|--fgrep -t|--timeout -m|--match",
    loads: "-r|--require --import --loader --config --file -R|--reporter",
    refused: "-n|--node-option --node-arguments",
  },
  playwright: { ...CONFIGURED, values: "-g|--grep --grep-invert --project -j|--workers --timeout", fills: "--output" },
  "cypress vscode-test karma svelte-check knip tsd publint attw madge depcheck cspell": { loads: "--config" },
  eslint: {
    ...CONFIGURED,
    values: "--rule --ext --max-warnings --ignore-pattern",
    loads: "-c|--config --parser --plugin --rulesdir -f|--format",
    writes: "-o|--output-file",
    refused: "--init --inspect-config --mcp",
    rewrites: "--fix",
  },
  prettier: { flags: "-w|--write", loads: "--config --plugin --ignore-path", rewrites: "--write" },
  biome: {
    loads: "--config-path",
    values: "--max-diagnostics --reporter",
    rewrites: "--write --fix --apply --apply-unsafe",
  },
  "oxlint stylelint markdownlint markdownlint-cli2 xo standard": {
    ...CONFIGURED,
    writes: "-o|--output-file|--output",
    rewrites: "--fix",
  },
  "oxfmt dprint": { ...CONFIGURED, rewrites: "always", checks: "--check" },
  "vite astro nuxt nuxi next ng nest svelte-kit react-scripts": {
    ...CONFIGURED,
    fills: "--outDir",
    sends: /^deploy\b/,
  },
  "webpack rollup tsup tsdown": BUNDLER,
  esbuild: {
    ...BUNDLER,
    describe(call) {
      // Any of its options for serving starts the server, and only `--serve` gives it an address.
      const serving = call.words.filter((word) => /^--serve(dir|-fallback)?(=|$)/.test(word));
      const address = serving.findLast((word) => /^--serve(=|$)/.test(word))?.slice("--serve=".length);
      if (serving.length > 0) reportListening(call, address ?? "");
    },
  },
  prisma: { loads: "--schema --config", migrates: /^(migrate (dev|deploy|reset|resolve)|db (push|execute))\b/ },
  "drizzle-kit": { migrates: /^(push|migrate|drop)\b/ },
  "knex sequelize sequelize-cli typeorm mikro-orm node-pg-migrate": {
    migrates:
      /(^| )(migrate:(latest|up|down|rollback)|db:(migrate(?!:status)|create|drop)|migration:(run|revert|up|down|fresh)|schema:(sync|drop|update)|up|down|redo)\b/,
  },
  "changeset lerna vsce ovsx jsr": { sends: /^(publish|unpublish|version .*--push)\b/ },
  "semantic-release release-it gh-pages": { sends: /^/ },
};

export const JAVASCRIPT = tools(JAVASCRIPT_SPECS);
