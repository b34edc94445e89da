// Two agents and a person change one project at random. Undoing must give back each earlier tree exactly.
import fc from "fast-check";
import { expect } from "vitest";
import { Scratch } from "../../../ops/scratch.ts";
import { fuzz } from "../../support/fuzz.ts";
import { agentIn, FILES, OPEN_POLICY, treeOf } from "../../support/undo.ts";

const SETUP = String.raw`git add -A; git commit -qm First; echo stashed >> README.md; git stash -q
  mkdir data; printf 'a\r\nb\r\n' > crlf.txt; echo rows > data/db; echo latin > $'caf\xe9'; ln -s src/a.ts link
  git init -q --template= lib; cd lib; echo l > l; git add l; git commit -qm l`;

const path = fc.constantFrom(
  ...String.raw`src src/a.ts src/new crlf.txt data data/db $'caf\xe9' link lib lib/l x x/y`.split(" "),
);
const line = fc
  .tuple(fc.nat(10), path, path, fc.nat(99))
  .map(
    ([kind, a, b, n]) =>
      [
        String.raw`printf '${n}\r\n' >> ${a}`,
        `echo ${n} > ${a}`,
        `rm -rf ${a}`,
        `mv ${a} ${b}`,
        `cp -a ${a} ${b}`,
        `mkdir -p ${a}/${n}`,
        `chmod ${n % 2 ? 700 : 755} ${a}`,
        `rm -rf ${a}; ln -s nowhere-${n} ${a}`,
        `rm -rf ${a}; echo ${n} > ${a}`,
        `rm -rf ${a}; mkdir ${a}; echo ${n} > ${a}/y`,
        `test -d lib/.git && git -C lib commit -q --allow-empty -m ${n}`,
      ][kind],
  );
const agentStep = fc.record({
  who: fc.constantFrom("one", "two"),
  line,
  how: fc.constantFrom("read", "read", "opaque", "opaque", "edit", "no after-event"),
});
const personStep = fc.record({ who: fc.constant("person"), line });
const steps = fc.array(fc.oneof(agentStep, agentStep, personStep), { minLength: 3, maxLength: 7 });

async function act(agent, { who, line, how }) {
  const { machine } = agent;
  const edit = ["Write", { file_path: machine.path("src/b.ts"), content: line }];
  const call = await agent.begin(how === "edit" ? edit : how === "opaque" ? "npm test" : line, { session: who });
  if (call.decision === "deny") return undefined;
  agent.sh(how === "edit" ? `test -d src && echo ${line.length} > src/b.ts` : line);
  if (how !== "no after-event") await call.end();
  return call.id;
}

async function withProject(check) {
  const machine = new Scratch(FILES);
  machine.run("bash", ["-c", SETUP]);
  const agent = await agentIn(machine, OPEN_POLICY);
  const git = treeOf(machine.path(".git"));
  try {
    await check(agent);
    expect(treeOf(machine.path(".git")), "the project's index, refs, stash and objects").toEqual(git);
  } finally {
    await agent.close();
    machine.remove();
  }
}

fuzz(
  "undoing the agents' actions, last first, gives back each tree",
  fc.array(agentStep, { minLength: 2, maxLength: 6 }),
  (history) =>
    withProject(async (agent) => {
      const done = [];
      for (const step of history.map((each) => ({ ...each, how: each.how.replace("no after-event", "read") }))) {
        done.unshift({ before: agent.tree(), id: await act(agent, step) });
      }
      const last = agent.tree();
      for (const { id, before } of done) {
        const ran = id && (await agent.shiin("undo", id, "--yes"));
        expect(agent.tree(), ran && ran.stdout + ran.stderr).toEqual(before);
      }
      for (const { id } of (await agent.changes()).filter(({ kind }) => kind === "undo").reverse()) {
        await agent.shiin("undo", id, "--yes", "--force");
      }
      expect(agent.tree()).toEqual(last);
    }),
  12,
);

fuzz(
  "undoing both sessions keeps every edit of the person's, and otherwise says why it stops",
  steps,
  (history) =>
    withProject(async (agent) => {
      const first = agent.tree();
      /** By path, what the person last left there. */
      const theirs = new Map();
      for (const step of history) {
        const before = agent.tree();
        if (step.who === "person") agent.sh(step.line);
        else await act(agent, step);
        const after = agent.tree();
        const changed = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
        if (step.who === "person") for (const name of changed) theirs.set(name, after[name]);
      }
      const last = agent.tree();
      const { stdout } = await agent.shiin("undo", "--since", "1h", "--yes", "--partial");
      const tree = agent.tree();
      const isFolder = (state) => state?.endsWith("folder");
      for (const name of Object.keys({ ...first, ...last, ...tree })) {
        const wanted = theirs.has(name) ? theirs.get(name) : first[name];
        if (tree[name] === wanted || (isFolder(tree[name]) && last[name] === undefined)) continue;
        // What is not as the person left it was not touched, and the output has a reason for that.
        expect(tree[name], `${name}\n${stdout}`).toBe(last[name]);
        expect(stdout, name).toMatch(
          /: (it has changed since|something else|the change may be your own|it holds|its repo|.* no longer)/,
        );
      }
    }),
  20,
);
