// `shiin simulate` on the transcripts that the real hosts write, on a machine where Shiin was never set up.
import { expect, test, vi } from "vitest";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { PROMPT } from "../../../ops/hosts/model.ts";
import { machineWith, shiin } from "./support.ts";

const TRANSCRIPTS = { "claude-code": "../.claude/projects", codex: "../.codex/sessions" };

test.for(chosenAgents().filter(({ host }) => host in TRANSCRIPTS))(
  "simulate and suggest read the transcripts that $host writes",
  { timeout: 180_000 },
  async (agent) => {
    const rig = await machineWith(agent);
    await rig.session(function* () {
      yield agent.read(rig.path("src/app.js"));
      yield agent.edit(rig.path("src/app.js"), "const answer = 41;", "const answer = 42;");
      yield agent.read(rig.path(".env"));
      yield agent.write(rig.path(".git/hooks/pre-commit"), "true");
      yield agent.shell("unheard-of check");
      yield agent.shell("unheard-of check");
    });
    const run = (...args) =>
      JSON.parse(shiin(rig, ...args, TRANSCRIPTS[agent.host], "--since", "1h", "--no-sandbox", "--json"));
    const { decisions, interruptions } = run("simulate");
    expect(decisions).toEqual({ allow: 2, pending: 3, deny: 1 });
    const about = { agent: agent.host, time: expect.any(String) };
    expect(interruptions).toMatchObject(
      ["no-secrets", "git-internals", "unheard-of", "unheard-of"].map((cause) => ({
        ...about,
        cause: expect.stringContaining(cause),
      })),
    );
    expect(run("policy", "suggest").suggestions).toMatchObject([
      { saves: 2, rules: [{ commands: ["unheard-of check"] }] },
    ]);
  },
);

const claude = chosenAgents().find(({ host }) => host === "claude-code");

test.runIf(claude).for([claude ?? { host: "claude-code" }])(
  "suggest heeds a no that was given at the prompt of $host",
  { timeout: 180_000 },
  async (agent) => {
    const rig = await machineWith(agent);
    const call = agent.shell("unheard-of check");
    const suggested = () =>
      JSON.parse(shiin(rig, "policy", "suggest", TRANSCRIPTS[agent.host], "--no-sandbox", "--json"));
    await rig.session(function* () {
      yield call;
      yield call;
    });
    expect(suggested()).toMatchObject({ interruptions: 2, saved: 2 });

    rig.model.follow(function* () {
      yield call;
    });
    const pane = rig.tmux.open(["claude", PROMPT, "--permission-mode", "default"]);
    await pane.shows(/Do you want to proceed/);
    pane.press("Escape");
    const heeded = () => expect(suggested()).toMatchObject({ interruptions: 3, saved: 0 });
    await vi.waitFor(heeded, { timeout: 60_000, interval: 500 });
  },
);
