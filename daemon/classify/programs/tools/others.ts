// Other languages' interpreters and tools, programs that raise privileges, and every program that has no description.
import { basename } from "node:path";
import type { Program, Programs } from "../../program.ts";
import { rewrite } from "./operands.ts";
import { inline, runScript } from "./runners.ts";
import { noticeWrapped } from "./services.ts";
import { noteMigration, type Tool, tools } from "./tool.ts";
import { checkVariables, HARMLESS } from "./variables.ts";

/** What these go on to run is not followed. sudo and su, which are, are described with the wrappers. */
const RAISE_PRIVILEGES = `sudoedit sudo-rs sg newgrp ksu gosu su-exec setpriv capsh setcap chroot nsenter machinectl visudo
  passwd chpasswd useradd usermod adduser gpasswd insmod modprobe`;

const RAISING: Program = {
  kind: "tool",
  operands: "operand",
  describe(call, { operands }) {
    call.signal("privilege_escalation");
    if (call.name === "sudoedit") for (const file of operands) call.write(file);
    noticeWrapped(call);
  },
};

const DOCTRINE =
  /(?:^| )d(?:octrine)?:(?:m(?:igrations)?:(?:m|migrate|execute)|schema:(?:update|drop|create)|database:drop)(?: |$)/;
/** tmux takes another command after `;`, and a format can run one or print a variable. Only plain fields do neither. */
const TMUX_RUNS = /;$|#(?!\{[a-z]+_[a-z_]+\}|[DFHIPSTW])/;

/** `code` lists the options that take inline code. */
function interpreter(code: string, rest: Tool = {}): Tool {
  return {
    ...rest,
    runs: true,
    settings: code,
    describe(call, args) {
      const pieces = args.values(...code.split("|"));
      if (args.has("-i")) for (const file of args.operands) rewrite(call, file);
      if (pieces.length > 0) inline(call, pieces.join("\n"), args.operands);
      else runScript(call, args.operands);
      const [script = "", ...words] = args.operands;
      if (basename(script) === "artisan") call.run(["artisan", ...words], { foreign: true });
      if (basename(script) === "console" && DOCTRINE.test(words.join(" "))) noteMigration(call);
    },
  };
}

export const OTHERS: Programs = {
  ...tools({
    // `-0` and `-l` take only digits, which read as further flags.
    perl: interpreter("-e|-E", { optional: "-i -F -x -C -d -D -V", loads: "-I", refused: "-M -m" }),
    php: interpreter("-r|-B|-R|-E", { values: "-d -S -t" }),
    "lua luajit osascript Rscript julia elixir groovy": interpreter("-e|-E|--eval"),
    "pwsh powershell": interpreter("-c|-Command|-command|-EncodedCommand", { whole: true }),
    artisan: { migrates: /^(migrate(?!:status)|db:wipe)/ },
    sail: { migrates: /^(php )?(artisan|art|a) (migrate(?!:status)|db:wipe)/ },
    "console symfony": { migrates: DOCTRINE },
    phinx: { values: "-e|--environment", migrates: /^(migrate|rollback)\b/ },
    "dotnet-ef": { migrates: /^database (update|drop)\b/ },
    mix: { migrates: /\becto\.(migrate|rollback|reset|drop|setup)\b/, sends: /\bhex\.publish\b/ },
    dotnet: { migrates: /^ef database (update|drop)\b/, sends: /^nuget (push|delete)\b/ },
    "dart flutter": { sends: /^pub publish\b/ },
    pod: { sends: /^(trunk|repo) (push|delete|deprecate)\b/ },
    "shellcheck yamllint hadolint typos taplo": { rewrites: "-w --write-changes" },
    "bats zizmor sqlfluff pkl stylua": { values: "--filter", rewrites: "-w --write --fix" },
    buf: {
      rewrites: "-w --write",
      describe(call, { operands }) {
        // An input such as `host/owner/module` is fetched from that host.
        for (const input of operands)
          if (/^[\w-]+(\.[\w-]+)+(:\d+)?\//.test(input) && !call.kindOf(input)) call.fetch(`https://${input}`);
      },
    },
    "lefthook hk": {},
    // An issue tracker that keeps its data in the repository.
    bd: { flags: "--readonly --json -q|--quiet", commands: { dolt: { sends: /^push\b/ } }, sends: /^sync\b/ },
    actionlint: { whole: true, refused: "-shellcheck -pyflakes" },
    "shfmt clang-format": { flags: "-w|--write", rewrites: "-w" },
  }),
  [RAISE_PRIVILEGES.replace(/\s+/g, " ")]: RAISING,
  tmux: {
    kind: "tool",
    operands: "operand",
    describe(call) {
      if (call.words.some((word) => TMUX_RUNS.test(word))) call.unknown("an argument may hold another command");
      noticeWrapped(call);
    },
  },
  // With no operand it only lists.
  mount: { ...RAISING, describe: (call, args) => (call.words.length > 0 ? RAISING.describe?.(call, args) : undefined) },
  "*": {
    kind: "tool",
    operands: "operand",
    harmless: HARMLESS,
    describe(call) {
      checkVariables(call);
      noticeWrapped(call);
    },
  },
};
