import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readDecisions } from "../../daemon/audit/read.ts";
import { readReplays } from "../../daemon/audit/replays.ts";
import { withEvidence } from "../support/evidence.ts";
import { filesContaining } from "../support/files.ts";
import { sendHook, toolPayload } from "../support/hook.ts";
import { connectTo, requestFor } from "../support/requests.ts";

/** A password that looks like any word, so that only its place can give it away. */
const WORD = "swordfish";
/** Tokens, which are known by their shape even in a name that is logged. */
const TOKENS = [`ghp_${"Zq".repeat(18)}`, "f3a9c1e7b5d2f8a6c4e0b9d7"];

const commands = (secret) => [
  `curl -H "Authorization: Bearer ${secret}" https://api.example.com/v1`,
  `curl -u admin:${secret} -d token=${secret} https://example.com/${secret}?key=${secret}#${secret}`,
  `curl https://admin:${secret}@example.com/`,
  `curl admin:${secret}@example.com`,
  `wget 'https://example.com/file?token=${secret}'`,
  `git clone https://${secret}@example.com/repo.git`,
  `git push https://user:${secret}@example.com/repo.git main`,
  `git remote add origin https://user:${secret}@example.com/repo.git`,
  `git commit -m ${secret}`,
  `git ${secret}`,
  `npm config set //example.com/:_authToken ${secret}`,
  `docker login -p ${secret} example.com`,
  `mysql -uroot -p${secret} -e "ALTER USER a IDENTIFIED BY '${secret}'"`,
  `psql postgres://app:${secret}@db.example.com/app -c "SELECT '${secret}'"`,
  `redis-cli -u redis://:${secret}@cache.example.com ping`,
  `sshpass -p ${secret} ssh deploy@example.com`,
  `gh secret set KEY --body ${secret}`,
  `API_KEY=${secret} npm test`,
  `env API_KEY=${secret} ./run.sh`,
  `export API_KEY=${secret}`,
  `KEY=${secret}; echo $KEY`,
  `echo ${secret} > notes.txt`,
  `echo API_KEY=${secret} >> .env`,
  `cat > notes.txt <<EOF\n${secret}\nEOF`,
  `tr a b <<< ${secret}`,
  `grep -r ${secret} .`,
  `sed -i s/old/${secret}/ src/a.ts`,
  `python3 -c "print('${secret}')"`,
  `bash -c 'login ${secret}'`,
  `unknown-tool ${secret} --password=${secret}`,
  `cat --${secret} src/a.ts`,
  `cp --password ${secret} src/a.ts`,
  `sudo --token ${secret} ls`,
  `git clone --password ${secret}`,
  `git clone me:${secret}@example.com`,
  `curl --new-token ${secret} https://example.com`,
  `TOKEN=${secret}; $TOKEN`,
  `echo "unclosed ${secret}`,
  `shiin trust ${secret}`,
  `ls # ${secret}`,
];

const calls = (machine, secret) => [
  ...commands(secret).map((command) => ["Bash", { command, description: secret }]),
  ["WebFetch", { url: `https://user:${secret}@example.com/${secret}?q=${secret}`, prompt: secret }],
  ["WebFetch", { url: `not a URL ${secret}` }],
  ["WebSearch", { query: secret }],
  ["Write", { file_path: machine.path("notes.txt"), content: secret }],
  ["Write", { file_path: machine.path(".env"), content: secret }],
  ["Write", { file_path: { secret } }],
  ["Edit", { file_path: machine.path("src/a.ts"), old_string: secret, new_string: secret }],
  ["Grep", { pattern: secret }],
  ["Task", { prompt: secret }],
  ["UnheardOf", { [secret]: secret }],
  ["mcp__vault__store", { key: secret, nested: [{ [secret]: secret }] }],
  ["mcp__db__query", { sql: `UPDATE users SET password = '${secret}'` }],
  ["mcp__web__fetch", { url: `https://example.com/?key=${secret}` }],
  ["mcp__filesystem__write_file", { path: machine.path("notes.txt"), content: secret }],
];

const inNames = (token) => [
  `cat ${token}`,
  `touch src/${token}.txt`,
  `curl https://${token}.example.com`,
  token,
  `./${token}`,
];

/** A file's text, with what its base64 holds. */
function textOf(file) {
  const text = readFileSync(file, "utf8");
  return text + text.replace(/"(?:payload|ciphertext)":"([^"]*)"/g, (_, base64) => atob(base64));
}

test("planted secrets reach neither the database, the audit log, the daemon's log nor any file of evidence", async () => {
  const { machine, project } = await withEvidence({ ".env": `KEY=${WORD}\n`, "src/a.ts": WORD });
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
