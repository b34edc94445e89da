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
