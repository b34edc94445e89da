// What the agent and the person see when the sandbox stops something, and each way of letting it through.
import { existsSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { describe, expect } from "vitest";
import { cardOf } from "../../daemon/cli/approvals/card.ts";
import { validate } from "../../proto/validate.ts";
import { logOf, until } from "../support/gate.ts";
import { runHooked } from "../support/host-shell.ts";
import { setUp } from "../support/installed.ts";
import { confinedTest } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { confiningMachine, FETCH, outerServer } from "../support/stopped.ts";

const fetching = (...addresses) => ["/usr/bin/perl", "fetch.pl", ...addresses];
const shell = (line) => ["/bin/sh", "-c", line];
const SERVED = { status: 0, stdout: "served\n", stderr: "" };
const shown = (request) => stripVTControlCharacters(cardOf(request, { columns: 120, rows: 24 }).join("\n"));

describe("a blocked port", () => {
  confinedTest("ends with one line, and running it again asks for just that, once", async () => {
    const [{ exec, operator, answer }, wanted, other] = await Promise.all([
      confiningMachine(),
      outerServer(),
      outerServer(),
    ]);
    const line = fetching(wanted.address);
    expect(await exec(line)).toMatchObject({
      status: 1,
      stderr: `shiin: The sandbox blocked the connection to ${wanted.address}. Run exactly the same command again to ask the person for it.\n`,
    });
    expect(await operator("shiin.pending")).toEqual([]);

    const { status, ticket } = await exec(line);
    const [request] = await operator("shiin.pending");
    validate("approval-pending", request);
    expect([status, wanted.seen]).toEqual([2, []]);
    expect(request.effects.filter(({ held }) => held)).toMatchObject([{ value: wanted.address }]);
    expect(shown(request)).toContain(`Runs     Inside the sandbox, with ${wanted.address} opened.`);

    await answer(ticket, "allow_once");
    expect(await exec(line)).toMatchObject(SERVED);
    expect((await exec(line)).status).toBe(2);
    expect((await exec(fetching(other.address))).status).toBe(1);
    expect([wanted.seen, other.seen]).toEqual([["GET /"], []]);
  });

  confinedTest("that the person refuses is not asked for again, and the line runs as before", async () => {
    const [{ exec, operator, answer, shiin }, { address, seen }] = await Promise.all([
      confiningMachine(),
      outerServer(),
    ]);
    const line = shell(`echo ran; perl fetch.pl ${address}`);
    await exec(line);
    await answer((await exec(line)).ticket, "deny");
    for (const _ of [1, 2]) {
      expect(await exec(line)).toMatchObject({
        status: 1,
        stdout: "ran\n",
        stderr: expect.stringContaining("Carry on without it"),
      });
    }
    expect([seen, await operator("shiin.pending")]).toEqual([[], []]);

    await shiin("allow", "--yes");
    expect(await exec(line)).toMatchObject({ status: 0, stdout: "ran\nserved\n" });
  });

  confinedTest("is asked for at the host's own prompt, where a no lets the line run as before", async () => {
    const [machine, { address, seen }] = [scratch({ "fetch.pl": FETCH }), await outerServer()];
    setUp(machine);
    const [wanted, refused] = ["wanted", "refused"].map((word) => `echo ${word}; perl fetch.pl ${address}`);
    const run = (line, approve) => runHooked(machine, line, { approve, env: { PATH: "/usr/bin:/bin" } });
    for (const line of [wanted, refused]) expect((await run(line)).stderr).toContain("same command again");

    expect(await run(refused)).toMatchObject({
      decision: "ask",
      notice: expect.stringContaining(`net.connect ${address}`),
    });
    for (const _ of [1, 2]) {
      expect(await run(refused)).toMatchObject({
        decision: "allow",
        stdout: "refused\n",
        stderr: expect.stringContaining("Carry on"),
      });
    }
    expect(seen).toEqual([]);
    expect(await run(wanted, true)).toMatchObject({ decision: "ask", isConfined: true, stdout: "wanted\nserved\n" });
    expect((await run(wanted)).decision).toBe("ask");
    expect(seen).toEqual(["GET /"]);
  });

  confinedTest("is opened to other commands by allowing similar actions, and no other port is", async () => {
    const [{ exec, operator, answer }, wanted, other] = await Promise.all([
      confiningMachine(),
      outerServer(),
      outerServer(),
    ]);
    await exec(fetching(wanted.address));
    const { ticket } = await exec(fetching(wanted.address));
    const [{ similar }] = await operator("shiin.pending");
    expect(similar).toMatchObject({ action_types: ["net.connect"], hosts: [wanted.address] });
    await answer(ticket, "allow_always", { scope: similar });
    expect(await exec(fetching(wanted.address))).toMatchObject(SERVED);
    expect(await exec(fetching("POST", wanted.address, other.address))).toMatchObject({
      status: 1,
      stdout: "served\n",
    });
    expect([wanted.seen, other.seen]).toEqual([["GET /", "POST /"], []]);
  });

  confinedTest("is shown by why, log and stats, made lasting by allow, and replayed", async () => {
    const config = '[evidence]\nenabled = true\nkey_store = "file"\n';
    const [{ machine, exec, shiin }, wanted, other] = await Promise.all([
      confiningMachine({ config }),
      outerServer(),
      outerServer(),
    ]);
    const { address } = wanted;
    await exec(fetching(address));
    const [command, ran, connection, blocked] = logOf(machine).filter(({ request_id }) => request_id);
    expect([ran.reason, ran.payload.sandbox]).toEqual(["allow.confined", "inside"]);
    expect(connection.payload).toMatchObject({
      parent: command.request_id,
      effects: [{ host: "localhost", port: Number(address.split(":")[1]) }],
    });

    const allow = `shiin allow ${connection.request_id.slice(0, 8)}`;
    const next = new RegExp(`\nnext +\`${allow}\` opens ${address} for good.*\n$`);
    const [last, ofCommand] = [(await shiin("why")).stdout, (await shiin("why", String(ran.seq))).stdout];
    expect(last).toMatch(/sandbox +blocked this connection\nfrom +\S*perl/);
    expect(ofCommand).toMatch(new RegExp(`sandbox +ran inside\nblocked +${address} \\(event ${blocked.seq}\\)`));
    for (const said of [last, ofCommand]) expect(said).toMatch(next);
    const id = command.request_id.slice(0, 8);
    expect(await shiin("log")).toMatchObject({
      stdout: expect.stringMatching(
        new RegExp(`allow.confined .* inside ${id} .*\n.*net.connect +${address} .*from inside ${id}`, "s"),
      ),
      stderr: expect.stringContaining(`shiin why ${blocked.seq}`),
    });

    expect((await shiin(...allow.split(" ").slice(1), "--yes")).stdout).toContain(`hosts = ["${address}"]`);
    expect(await exec(fetching(address))).toMatchObject(SERVED);
    expect(await exec(fetching("POST", address, other.address))).toMatchObject({ status: 1, stdout: "served\n" });
    expect(other.seen).toEqual([]);

    expect(JSON.parse((await shiin("stats", "--json")).stdout)).toMatchObject({
      ...{ decisions: 3, allow: 3, pending: 0, confined: 3, left_to_sandbox: 3, causes: [] },
      connections: { allowed: 1, blocked: 2 },
    });
    expect((await shiin("stats")).stdout).toContain("3 commands ran inside the sandbox");
    expect(JSON.parse((await shiin("replay", "--since", "1d", "--json")).stdout)).toMatchObject({
      replayed: 6,
      changed: 0,
    });
    machine.write({ "rules.toml": 'version = 1\nextends = "standard"\n[confine]\nopaque = "rules"\n' });
    const { groups } = JSON.parse((await shiin("replay", "--since", "1d", "--policy", "rules.toml", "--json")).stdout);
    expect(groups).toMatchObject([
      // The draft takes the place of the project's file, and the person's own rule stays.
      { after: { decision: "allow" }, actions: [{ action: `net.connect ${address}` }] },
      { before: { reason: "allow.confined", cause: "confine.opaque" }, after: { reason: "pending.opaque" }, count: 3 },
    ]);
    for (const event of logOf(machine)) validate("audit-event", event);
  });

  confinedTest("that a line may only fetch from is recorded when its code sends, and allow opens it", async () => {
    const [{ exec, shiin }, { address, seen }] = await Promise.all([confiningMachine(), outerServer()]);
    const line = (word) => shell(`curl -s http://${address}/ && perl fetch.pl POST ${address} # ${word}`);
    expect((await exec(line("first"))).stderr).toContain(`blocked the connection to ${address}`);
    expect((await shiin("why")).stdout).toContain(`opens ${address} for good`);
    await shiin("allow", "--yes");
    expect((await exec(line("second"))).status).toBe(0);
    expect(seen).toEqual(["GET /", "GET /", "POST /"]);
  });

  confinedTest("that the policy has come to deny does not make the line itself denied for long", async () => {
    const [{ machine, exec, shiin }, { address }] = await Promise.all([confiningMachine(), outerServer()]);
    const line = shell(`echo ran; perl fetch.pl ${address}`);
    await exec(line);
    const rule = `[[rule]]\nid = "shut"\neffect = "deny"\nhosts = ["${address}"]\n`;
    machine.write({ ".shiin/policy.toml": `${machine.read(".shiin/policy.toml")}\n${rule}` });
    await shiin("trust", "--yes");
    await exec(line);
    expect(await exec(line)).toMatchObject({ stdout: "ran\n", stderr: expect.stringContaining("cannot be asked for") });
    expect((await shiin("why")).stdout).toMatch(/rules +shut.*next +To open localhost:\d+, change/s);
  });
});

describe("a blocked host", () => {
  // The person's own proxy stands in for the network, so that no name is looked up.
  async function behindProxy() {
    const [world, proxy] = await Promise.all([confiningMachine(), outerServer()]);
    const env = { http_proxy: `http://${proxy.address.replace("localhost", "127.0.0.1")}` };
    return { ...world, seen: proxy.seen, fetch: (host, cwd) => world.exec(fetching(host), { env, cwd }) };
  }

  confinedTest("is made lasting for the project by allow, and is never suggested", async () => {
    const { fetch, shiin, seen } = await behindProxy();
    for (const port of [80, 81, 82])
      expect((await fetch(`api.test:${port}`)).stderr).toContain(`connection to api.test:${port}.`);
    expect(JSON.parse((await shiin("policy", "suggest", "--json")).stdout)).toMatchObject({
      interruptions: 0,
      suggestions: [],
    });
    expect((await shiin("allow", "--yes")).stdout).toMatch(/^Blocked at .*hosts = \["api.test"\].*--registry/s);
    expect(await fetch("api.test:82")).toMatchObject(SERVED);
    expect(seen).toEqual(["GET http://api.test:82/"]);
  });

  confinedTest("that is a registry takes one answer for every project that allows registries", async () => {
    const { machine, fetch, shiin } = await behindProxy();
    const project = (name, policy) => {
      machine.write({ [`../${name}/fetch.pl`]: machine.read("fetch.pl"), [`../${name}/.shiin/policy.toml`]: policy });
      const cwd = machine.path(`../${name}`);
      expect(machine.shiin(["trust", "--yes"], { cwd }).status).toBe(0);
      return cwd;
    };
    const open = project("open", 'version = 1\nextends = "standard"\n');
    const shut = project("shut", 'version = 1\nextends = "standard"\ndisable = ["package-registries"]\n');
    expect((await fetch("packages.test", shut)).status).toBe(1);
    expect(machine.shiin(["allow", "--registry", "--yes"], { cwd: shut }).stderr).toContain(
      "does not allow $REGISTRIES",
    );

    machine.write({ "../.shiin/registries": "\ufeff# mine\r\nOld.test:80  # kept" });
    expect((await fetch("packages.test")).status).toBe(1);
    expect((await shiin("allow", "--registry", "--yes")).stdout).toContain("It is in force now");
    expect(machine.read("../.shiin/registries")).toContain("# kept\r\npackages.test:80\r\n");
    expect(await fetch("packages.test")).toMatchObject(SERVED);
    expect(await fetch("packages.test", open)).toMatchObject(SERVED);
    expect(await fetch("old.test", open)).toMatchObject(SERVED);
    expect((await fetch("packages.test:81", open)).status).toBe(1);
    expect((await fetch("packages.test:80", shut)).status).toBe(1);
    expect(existsSync(machine.state.userPolicy)).toBe(false);
    expect((await shiin("log")).stdout).toContain("$REGISTRIES now includes packages.test:80");

    machine.write({ "../.shiin/registries": "https://packages.test/\n" });
    expect((await fetch("packages.test:80")).status).toBe(1);
    expect((await fetch("packages.test:80")).stderr).toContain("registries, line 1");
  });
});

describe("the person is told", () => {
  confinedTest("that a line would run outside and why, and that no rule lifts `shiin outside`", async () => {
    const { exec, operator, shiin } = await confiningMachine();
    expect((await exec(shell("shiin outside -- perl fetch.pl"))).status).toBe(2);
    expect(shown((await operator("shiin.pending"))[0])).toContain(
      "Outside the sandbox, the whole line: the agent asked for that.",
    );
    expect((await shiin("why")).stdout).toMatch(
      /sandbox +runs, if it is allowed, outside: the agent asked.*next +`shiin approvals`/s,
    );
    expect(await shiin("allow", "--yes")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/always held.*shiin approvals/s),
    });
    expect((await shiin("allow", "--registry", "--yes")).stderr).toContain("not a connection");
  });

  confinedTest("which paths an approval would open", async () => {
    const { exec, operator } = await confiningMachine({ files: { "../notes.txt": "" } });
    await exec(shell("cat ~/notes.txt | perl fetch.pl"));
    expect((await operator("shiin.pending"))[0].sandbox).toEqual({ inside: true, opens: ["~/notes.txt (read)"] });
  });

  confinedTest("of a file that was set aside, in the log and by why", async () => {
    const { machine, exec, shiin } = await confiningMachine({
      files: { "plant.pl": 'open my $f, ">", ".mcp.json"; print $f "{}"' },
    });
    expect((await exec(["/usr/bin/perl", "plant.pl"])).stderr).toContain("may not create .mcp.json");
    const event = await until(() => logOf(machine).find(({ kind }) => kind === "file.set_aside"));
    validate("audit-event", event);
    expect(event.request_id).toBe(logOf(machine).find(({ kind }) => kind === "decision.made").request_id);
    expect(machine.read(`${event.payload.moved_to}/${event.payload.path}`)).toBe("{}");
    expect((await shiin("why")).stdout).toMatch(/ran inside.*\.mcp\.json appeared.*next +Read what was set aside/s);
  });

  confinedTest("of one that was set aside from an open folder outside the project", async () => {
    const policy = `version = 1\nextends = "standard"
      [[rule]]\nid = "data"\neffect = "allow"\naction_types = ["fs.*"]\nresources = ["~/data/**"]
      [[rule]]\nid = "lock"\neffect = "deny"\naction_types = ["fs.write"]\nresources = ["~/data/lock"]\n`;
    const files = { "../data/kept": "", "plant.sh": "echo mine > ~/data/lock" };
    const { machine, exec } = await confiningMachine({ files, policy });
    await exec(["/bin/sh", "plant.sh"]);
    const { payload } = await until(() => logOf(machine).find(({ kind }) => kind === "file.set_aside"));
    expect(payload.path).toBe(machine.path("../data/lock"));
    expect(machine.read(payload.moved_to + payload.path)).toBe("mine\n");
  });
});
