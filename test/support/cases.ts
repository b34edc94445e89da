/**
 * Reads shell lines under headings such as `[pending risk.remote_write]`. An indented line continues the one before,
 * without its first two spaces, and `#` starts a comment.
 */
export function casesIn(text) {
  const cases = [];
  let heading = [];
  for (const line of text.split("\n")) {
    if (/^\[\w.*\]$/.test(line)) heading = line.slice(1, -1).split(" ");
    else if (line.startsWith("  ")) cases.at(-1).command += `\n${line.slice(2)}`;
    else if (/^[^#]/.test(line)) cases.push({ command: line, decision: heading[0], causes: heading.slice(1) });
  }
  return cases;
}

/** The cases that a sample project decides otherwise, each with what it found. */
export async function failuresAmong(project, cases, supposed = {}) {
  const failures = [];
  for (const { command, decision, causes } of cases) {
    const { verdict, situation } = await project.judge(command, supposed);
    const { commands, effects } = situation.action;
    const objections = verdict.findings.filter(({ result }) => result !== "allow").map(({ cause }) => cause);
    const found = [...objections, ...effects.map(({ action_type }) => action_type)];
    const isMet = (cause) => (cause.startsWith("!") ? !found.includes(cause.slice(1)) : found.includes(cause));
    if (verdict.decision === decision && causes.every(isMet)) continue;
    const seen = commands.map(({ text, why }) => (why ? `${text} (${why})` : text)).join(" ; ");
    failures.push(
      `${command} => ${verdict.decision} ${objections.join(" ")}, not ${decision} ${causes.join(" ")}: ${seen}`,
    );
  }
  return failures;
}
