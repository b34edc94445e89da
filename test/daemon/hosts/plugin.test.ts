// A plugin's file, and what every plugin does with a hook's line.
import { afterEach, describe, expect, test, vi } from "vitest";
import { findProblems, settingsFile } from "../../../daemon/hosts/inspect.ts";
import { HOSTS } from "../../../daemon/hosts/registry.ts";
import { addHooks, removeHooks } from "../../../daemon/hosts/settings.ts";
import { askHook, tellHook } from "../../../shims/plugins/hooks.ts";
import { scratch } from "../../support/scratch.ts";

const options = { runner: { kind: "perl", interpreter: "/usr/bin/perl", script: "/o'b\u2028/shim.pl", socket: "/s" } };

describe.each(HOSTS.filter(({ wiring }) => wiring.plugin))("$name's plugin", (host) => {
  test("is found as it is saved, and reported once it is edited", async () => {
    const machine = scratch();
    const env = { HOME: machine.home };
    const problemsWith = async (text) => {
      machine.write({ [settingsFile(host, env)]: text });
      return (await findProblems(host, { env, root: machine.project })).map(({ message }) => message);
    };
    const text = addHooks(host, "", options);
    for (const saved of [text, `\uFEFF${text.replaceAll("\n", "\r\n")}`]) expect(await problemsWith(saved)).toEqual([]);
    expect(await problemsWith(text.slice(0, -40))).toEqual([expect.stringContaining("was edited")]);
    const reformatted = text.replace("const SHIIN = {", "const SHIIN = {\n");
    expect(await problemsWith(reformatted)).toEqual([expect.stringContaining("has no Shiin hook")]);
    expect([addHooks(host, reformatted, options), removeHooks(host, reformatted)]).toEqual([text, ""]);
  });

  test("does not replace or remove someone else's file of that name", () => {
    const theirs = "// Calls shiin in my own way.\n";
    expect(() => addHooks(host, theirs, options)).toThrow("not Shiin's");
    expect(removeHooks(host, theirs)).toBe(theirs);
  });
});

describe("a plugin's hook", () => {
  const ALLOW = `echo '{"decision":"allow"}'`;
  const hooked = (command, timeout = 60) => {
    vi.stubGlobal("SHIIN", { hooks: { before: [{ command, timeout }], after: [{ command, timeout }] } });
  };
  afterEach(() => void vi.unstubAllGlobals());

  test("gets the payload, and its answer is passed on", async () => {
    hooked("cat");
    const reply = { decision: "ask", updatedInput: { command: "é".repeat(200_000) } };
    expect(await askHook(reply)).toEqual(reply);
  });

  test.each([
    ["is silent", "true"],
    ["is missing", "/no/such/shim"],
    ["prints a word", "echo allow"],
    ["prints null", "echo null"],
    ["prints an unknown decision", `echo '{"decision":"pending"}'`],
    ["allows and then fails", `${ALLOW}; exit 1`],
    ["allows and is killed", `${ALLOW}; kill -9 $$`],
    ["allows and then hangs", `${ALLOW}; sleep 600; true`, 0.1],
  ])("denies when it %s", async (_, command, timeout) => {
    hooked(command, timeout);
    const payload = { unread: "x".repeat(2 ** 20) };
    expect(await askHook(payload)).toEqual({ decision: "deny", reason: expect.stringMatching(/\w/) });
    await expect(tellHook("after", payload)).resolves.toBeUndefined();
  });

  test("denies when the person interrupts it, and when there is none", async () => {
    hooked(`sleep 600; ${ALLOW}`);
    expect((await askHook({}, AbortSignal.timeout(50))).decision).toBe("deny");
    vi.stubGlobal("SHIIN", { hooks: {} });
    expect((await askHook({})).decision).toBe("deny");
  });
});
