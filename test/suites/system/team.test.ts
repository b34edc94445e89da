// A team on a real machine: several accounts, an administrator, each account's own daemon, and the sandbox.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { resolveRequest } from "../../../daemon/operator/answers.ts";
import { makeLocally } from "../../../daemon/operator/operator.ts";
import { Store } from "../../../daemon/store/store.ts";
import { enrolled } from "../../support/cli.ts";
import { decisionOf, shellPayload } from "../../support/hook.ts";
import { confinedTest, decideLine, runLine } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { sharedMachine } from "../../support/shared-machine.ts";
import { altered, bundleServer, joined, newLead, succeeds, teamPolicy } from "../../support/team.ts";

const denying = (name) =>
  teamPolicy([{ effect: "deny", resources: [`./${name}`] }], {
    extends: "standard",
    team: { remotes: ["git.example/acme/*"] },
  });

async function ok(account, line, options = {}) {
  const { status, stdout, stderr } = await account.sh(line, options);
  expect(status, `${account.name}: ${line}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

test("three accounts follow a bundle from git and HTTPS, and cannot leave the machine's team", {
  timeout: 240_000,
}, async ({ skip }) => {
  if (spawnSync("unshare", ["--mount", "true"]).status !== 0) skip("it needs a root who can mount");
  const { dir, root, users } = await sharedMachine(["ann", "ben", "cy"]);
  const [ann, ben, cy] = users;
  const [lead, site] = [await newLead(), await bundleServer()];
  const [repository, key] = [`${dir}/policy.git`, `${dir}/team.pub`];
  await ok(
    root,
    `git init -q --bare -b main ${repository}; cp ${lead.publicKey} ${key}; cat >> /etc/ssl/certs/ca-certificates.crt`,
    { input: site.cert },
  );
  const publish = (text) => {
    site.body = text;
    lead.commit(text);
    lead.machine.git("push", "-q", repository, "main");
    return text;
  };
  const first = publish(await lead.sign(denying("a")));

  // One text of hooks serves everyone, and nobody runs `setup`.
  const managed = await ok(
    root,
    "mkdir -p /etc/claude-code; shiin setup --managed --host claude-code | tee /etc/claude-code/managed-settings.json",
  );
  const lineFor = (event) => JSON.parse(managed).hooks[event][0].hooks[0].command;
  const call = async (user, command, { line = lineFor("PreToolUse"), env } = {}) => {
    const input = JSON.stringify({ ...shellPayload(user, command), session_id: "one" });
    const { status, stdout } = await user.sh(line, { input, env });
    return stdout === "" && status === 0 ? "silence" : decisionOf(status, JSON.parse(stdout));
  };
  const denied = async (user) => {
    const answers = await Promise.all(
      ["a", "b", "c"].map(async (name) => ((await call(user, `cat ${name}`)) === "deny" ? name : "")),
    );
    return answers.join("");
  };
  const everyone = (work) => Promise.all(users.map(work));
  const restart = (user) => ok(user, `shiin daemon stop; ${lineFor("SessionStart")}`);
  const sources = { ann: repository, ben: site.url, cy: `file://${repository}#main:team.bundle` };
  await everyone(async (user) => {
    await ok(
      user,
      `git init -q; git remote add origin git@git.example:acme/app; shiin team join ${sources[user.name]} --key ${key} --yes`,
    );
    await ok(user, lineFor("SessionStart"));
  });
  expect(await everyone(denied)).toEqual(["a", "a", "a"]);
  expect(await call(ann, "cat c")).toBe("allow");
  expect(await call(ann, "cat a", { env: { HOME: ann.project } })).toBe("deny");
  expect(await call(ann, "cat c", { env: { HOME: ann.project } })).toBe("allow");
  // Her own hook, beside the administrator's, does not decide the same call again.
  expect(await call(ann, "cat c", { line: lineFor("PreToolUse").replace(" --managed", "") })).toBe("silence");
  expect(await ok(ann, "shiin status")).toMatch(/hooks +claude-code/);

  // One asks for the next bundle, and the others' daemons fetch it.
  publish(await lead.sign(denying("b")));
  await Promise.all([ok(ann, "shiin team sync"), restart(ben), restart(cy)]);
  await expect.poll(() => everyone(denied), { timeout: 60_000 }).toEqual(["b", "b", "b"]);
  publish(first);
  for (const { stderr } of await everyone((user) => user.sh("shiin team sync")))
    expect(stderr).toContain("is not newer");
  await ok(cy, "shiin team leave");
  expect(await everyone(denied)).toEqual(["b", "b", ""]);

  // The administrator's file joins all three, with no restart, and outranks their own copies.
  const third = publish(await lead.sign(denying("c")));
  expect((await ann.sh(`shiin team join ${site.url} --key ${key} --yes --all-users`)).stderr).toContain("Only root");
  await ok(root, `umask 077; shiin team join ${site.url} --key ${key} --yes --all-users`);
  site.body = altered(third, (bundle) => ({ ...bundle, policy: denying("none"), version: bundle.version + 1 }));
  await ok(ben, "cat > ~/.shiin/team.bundle", { input: site.body });
  const refusals = await Promise.all([
    ann.sh("shiin team leave"),
    ben.sh(`shiin team join ${repository} --key ${key} --yes`),
    cy.sh("shiin team sync"),
  ]);
  expect(refusals.map(({ status, stderr }) => [status, /cannot leave|not the team's/.exec(stderr)?.[0]])).toEqual([
    [1, "cannot leave"],
    [1, "cannot leave"],
    [1, "not the team's"],
  ]);
  expect(await everyone(denied)).toEqual(["c", "c", "c"]);
  expect(
    await call(cy, "cat c", { line: "shiin hook claude-code --ambient", env: { SHIIN_HOME: `${cy.home}/other` } }),
  ).toBe("deny");

  // With no bundle at all, nothing is allowed until the daemon has fetched one.
  site.answer = (response) => response.writeHead(503).end();
  await ok(root, "rm /etc/shiin/team.bundle");
  expect(await denied(cy)).toBe("abc");
  Object.assign(site, { answer: undefined, body: third });
  await expect.poll(() => denied(cy), { timeout: 60_000, interval: 1000 }).toBe("c");
  expect(readFileSync("/etc/passwd", "utf8")).not.toContain(dir);
});

confinedTest(
  "the sandbox and its proxy keep to the team's ceiling, and a team that requires it leaves no way out",
  async () => {
    const served = [];
    const server = createServer((request, response) => response.end(String(served.push(request.url))));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close());
    const { port } = server.address();
    const own = `version = 1
    extends = "standard"
    not_secret = ["./payroll/**"]
    rule = [
      { id = "local", effect = "allow", action_types = ["net.*"], hosts = ["$LOOPBACK"] },
      { id = "out", effect = "allow", commands = ["python3 *"], outside = true },
    ]`;
    const machine = await enrolled(scratch({ "payroll/pay.csv": "SALARY\n", "infra/main.tf": "kept\n" }), own);
    await machine.startDaemon();
    const probe = `perl -e 'open F, "payroll/pay.csv"; print <F>; open G, ">", "infra/main.tf"; exec "curl", "-sm5", "http://127.0.0.1:${port}/"'`;
    expect((await runLine(machine, probe)).stdout).toBe("SALARY\n1");

    machine.write({ "infra/main.tf": "kept\n" });
    const rules = [
      { effect: "deny", resources: ["./payroll/**"] },
      { effect: "pending", action_types: ["fs.write"], resources: ["./infra/**"] },
      { effect: "deny", hosts: [`$LOOPBACK:${port}`] },
    ];
    await joined(machine, teamPolicy(rules, { team: { require_confinement: true } }));
    await succeeds(machine, "pause", "5");
    expect((await runLine(machine, probe)).stdout).not.toContain("SALARY");
    expect([machine.read("infra/main.tf"), served.length]).toEqual(["kept\n", 1]);
    machine.git("init", "-q", "clone");
    machine.write({ "clone/payroll/pay.csv": "SALARY\n", "clone/open.txt": "open\n" });
    expect((await runLine(machine, "perl -e 'print `cat clone/*/*.csv clone/*.txt`'")).stdout).toBe("open\n");
    machine.write({ "peek.py": "import os\nprint('peek', os.popen('cat pay' + 'roll/*').read())\n" });
    expect((await runLine(machine, "python3 peek.py")).stdout.trim()).toBe("peek");
    expect((await runLine(machine, "git add peek.py && git commit -qm one && git log --format=%s")).stdout).toBe(
      "one\n",
    );
    for (const line of ["shiin outside -- python3 peek.py", "sudo ls"]) {
      expect(await decideLine(machine, line), line).toMatchObject({ decision: { decision: "deny" }, monitored: false });
    }
    machine.write({ [machine.state.config]: "[confine]\nenabled = false\n" });
    expect(await decideLine(machine, "ls")).toMatchObject({
      notice: expect.stringContaining("must run inside the sandbox"),
    });
  },
);

confinedTest("an answer opens a file that the team holds to a tool, and a standing grant does not", async () => {
  const own = 'version = 1\nextends = "standard"\nrule = [{ id = "ask", effect = "pending", commands = ["node *"] }]';
  const machine = await enrolled(scratch({ "notes/a.js": 'console.log("NOTE")' }), own);
  await joined(machine, teamPolicy([{ effect: "pending", action_types: ["fs.read"], resources: ["./notes/a.js"] }]));
  await machine.startDaemon();
  const store = new Store(machine.state);
  onTestFinished(() => store.close());
  const scope = { agent: "tester", action_types: ["shell.exec"], resource: "*", workspace: machine.project };
  const printed = [];
  for (const answer of [{ resolution: "allow_once" }, { resolution: "allow_always", scope }]) {
    const { ticket } = (await decideLine(machine, "node notes/a.js")).decision.approval;
    await makeLocally(store, resolveRequest({ ticket, ...answer }));
    printed.push((await runLine(machine, "node notes/a.js")).stdout);
  }
  expect(printed).toEqual(["NOTE\n", ""]);
});
