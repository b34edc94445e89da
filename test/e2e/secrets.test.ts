import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readDecisions } from "../../daemon/audit/read.ts";
import { readReplays } from "../../daemon/audit/replays.ts";
import { evidenceConfig, withEvidence } from "../support/evidence.ts";
import { filesContaining } from "../support/files.ts";
import { sendHook, toolPayload } from "../support/hook.ts";
import { calls, commands, inNames, TOKENS, WORD } from "../support/planted.ts";
import { connectTo, requestFor } from "../support/requests.ts";

/** A file's text, with what its base64 holds. */
function textOf(file) {
  const text = readFileSync(file, "utf8");
  return text + text.replace(/"(?:payload|ciphertext)":"([^"]*)"/g, (_, base64) => atob(base64));
}

test("planted secrets reach neither the database, the audit log, the daemon's log nor any file of evidence", async () => {
  const { machine, project } = await withEvidence({ ".env": `KEY=${WORD}\n`, "src/a.ts": WORD });
  // Undo would keep the source file, as it should.
  machine.write({ [machine.state.config]: evidenceConfig('[undo]\nexclude = ["./src/a.ts"]\n') });
  const daemon = await machine.startDaemon([], { SHIIN_LOG: "trace" });
  const sent = [...calls(machine, WORD), ...TOKENS.flatMap(inNames).map((command) => ["Bash", { command }])];
  for (const [tool, input] of sent) await sendHook(machine, toolPayload(machine, tool, input), { headless: true });
  await sendHook(machine, `{"tool_input": ${WORD}`);

  const api = connectTo(machine);
  const effects = ["command", "url", "sql", "header"].map((kind) => ({
    kind,
    value: `a ${WORD}`,
    confidence: "exact",
  }));
  await api.call("shiin.evaluate", requestFor(machine.project, "shell.exec", "", { effects }));
  await api.call(
    "shiin.evaluate",
    requestFor(machine.project, "fs.read", "/a", { host: { name: "a", payload: { WORD } } }),
  );
  await expect(api.call("shiin.evaluate", { [WORD]: WORD })).rejects.toThrow();
  // While the daemon runs, so that the write-ahead log is searched too.
  expect([WORD, ...TOKENS].flatMap((text) => filesContaining(machine.state.dir, text))).toEqual([]);
  daemon.kill();
  await once(daemon, "exit");

  const files = [
    project.log,
    machine.state.daemonLog,
    ...readdirSync(project.evidence).map((name) => join(project.evidence, name)),
  ];
  const secret = new RegExp([WORD, ...TOKENS].join("|"), "i");
  const leaks = files.flatMap((file) => textOf(file).split("\n")).filter((line) => secret.test(line));
  expect(leaks).toEqual([]);

  // They did arrive, and what is left still says what happened.
  expect([...readDecisions(project.log)].length).toBeGreaterThanOrEqual(sent.length);
  const lines = [];
  for await (const { record } of readReplays(machine.state, project)) lines.push(record.situation.action.line);
  expect(lines).toEqual(expect.arrayContaining(commands(WORD)));
  const shown = machine.shiin(["log", "1000"]).stdout;
  for (const readable of ["git push: example.com", "git commit", "npm test", "./notes.txt", "mcp.tool.vault.store"]) {
    expect(shown).toContain(readable);
  }
});
