// Which commands `policy suggest` may propose a rule for. A doubtful one is left out.
const INTERPRETERS = new RegExp(
  `^(${`py python pypy ipython jupyter node nodejs deno bun tsx ts-node vite-node zx ruby irb jruby perl php lua luajit
    java jshell groovy kotlin scala clojure elixir iex erl escript ghci runghc julia r rscript tclsh expect swift
    ocaml racket guile sbcl clisp octave matlab swipl raku cmd
    osascript pwsh powershell sh bash zsh dash ksh fish csh tcsh nu busybox awk gawk sed find xargs env eval exec
    source watch parallel script screen tmux vi vim nvim emacs gdb lldb npx pnpx bunx uvx pipx ssh sudo doas su`
    .split(/\s+/)
    .join("|")})([\\d.][\\w.-]*)?$`,
  "i",
);
const SECRET_STORES = /^(gpg|age|security)$/;
/** Code given inline, a script that the agent can edit, or a subcommand that runs either. */
const RUNS_CODE = /^(-[ce]|--(eval|command|exec\w*|script)(=.*)?|exec|eval|script|runner|console|repl|shell|dlx)$/;
const SCRIPT = /\.([cm]?[jt]sx?|py|rb|pl|php|lua|sh|bash|zsh|go|java|exs|jl|r|dart|kts|ps1)$/i;
/** These run a script by its name in the project's manifest; any other `run` takes code. */
const NAMED_SCRIPTS = /^(npm|pnpm|yarn|mise|turbo|nx|gh)$/;

/** False for a command, or the action type of a tool, that may run the agent's own code or handle secrets. */
export function isSafeCommand(text: string): boolean {
  const [program = "", ...words] = text.split(" ");
  if (program.includes("/") || INTERPRETERS.test(program) || SECRET_STORES.test(program)) return false;
  if (/^(mcp\.|x-).*(exec|eval|shell|bash|run|script|repl|command|terminal)/i.test(program)) return false;
  const runsCode = (word: string) => RUNS_CODE.test(word) || (word === "run" && !NAMED_SCRIPTS.test(program));
  const operand = words.find((word) => !word.startsWith("-")) ?? "";
  return !words.some(runsCode) && !SCRIPT.test(operand) && !mentionsSecret(text);
}

/** Whether a command or a path so much as mentions a secret. Wider than `mayHoldCredential`. */
export function mentionsSecret(text: string): boolean {
  const isRandom = (run: string) => /\d/.test(run) && /[a-z]/i.test(run);
  const named = /token|secret|passw|credential|bearer|authoriz|api[-_]?key|\.(pem|key|p12|pfx)\b|:\/\/[^/ ]*:[^/ ]*@/i;
  return named.test(text) || (text.match(/\w{20,}/g) ?? []).some(isRandom);
}
