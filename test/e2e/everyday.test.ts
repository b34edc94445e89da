// What the standard preset allows in the sandbox also works there, and gets no more than it needs.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { enrolInProcess } from "../support/enrol.ts";
import { confinedTest, runLine } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const SECRET = "hunter2-do-not-leak";
const STANDARD = 'version = 1\nextends = "standard"\n';

async function start(files, policy = STANDARD) {
  const machine = enrolInProcess(scratch(files), policy);
  await machine.startDaemon();
  return machine;
}

confinedTest("a tool that is given a secret gets its mask", async () => {
  const machine = await start({
    ".env": `PORT=3000\nAPI_KEY=${SECRET}\n`,
    "show.js": "console.log(process.env.PORT, process.env.API_KEY)",
  });
  for (const line of ["node --env-file=.env show.js", "set -a; . ./.env; node show.js"]) {
    expect(await runLine(machine, line)).toMatchObject({ status: 0, stdout: "3000 \n" });
  }
});

confinedTest("any request reaches the agent's own server, and none that sends reaches another", async () => {
  const methods = [];
  const outer = createServer((request, response) => response.end(String(methods.push(request.method))));
  await once(outer.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void outer.close());
  const server =
    "require('http').createServer((q, r) => r.end(q.method, () => process.exit())).listen(47311, '127.0.0.1')";
  const machine = await start({ "server.js": server });

  const own =
    "node server.js & curl -s --retry 20 --retry-connrefused --retry-delay 1 -X DELETE http://127.0.0.1:47311/";
  expect((await runLine(machine, own)).stdout).toBe("DELETE");
  const url = `http://127.0.0.1:${outer.address().port}/`;
  for (const line of [`curl -s -d x=1 ${url}`, `curl -s ${url}; curl -s -X PUT ${url}`]) {
    expect((await runLine(machine, line)).stderr).toContain("The sandbox blocked the connection");
  }
  expect(methods.filter((method) => method !== "GET")).toEqual([]);
});

confinedTest("a file that is declared not secret has no mask, and a template makes a new env file", async () => {
  const files = { ".env.test": "API_KEY=published\n", ".env.local": `API_KEY=${SECRET}\n`, ".env.example": "PORT=1\n" };
  const machine = await start(
    { ...files, "show.sh": "cat .env.test .env.local" },
    `${STANDARD}not_secret = ["./.env.test"]\n`,
  );
  const { stdout } = await runLine(machine, "cp .env.example .env && bash show.sh");
  expect(stdout).toContain("API_KEY=published");
  expect(stdout).not.toContain(SECRET);
  await runLine(machine, "true");
  expect(machine.read(".env")).toBe("PORT=1\n");
});

confinedTest("code runs in another worktree, under the same restrictions", async () => {
  const script = "echo made > made.txt; cat .env vault/a; echo x > .git; git status --short";
  const vault = '[[rule]]\nid = "vault"\neffect = "deny"\nresources = ["./vault/**"]\n';
  const machine = await start({ "work.sh": script, "vault/a": SECRET }, STANDARD + vault);
  machine.git("add", "work.sh", "vault");
  machine.git("commit", "-qm", "First");
  machine.git("worktree", "add", "-q", "../other");
  machine.write({ "../other/.env": `API_KEY=${SECRET}\n` });
  const { stdout } = await runLine(machine, "cd ../other && bash work.sh");
  expect(stdout).toContain("?? made.txt");
  expect(stdout).not.toContain(SECRET);
  expect(machine.read("../other/.git")).toMatch(/^gitdir/);
});
