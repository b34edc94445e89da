import { describe, expect, test } from "vitest";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { patchOf } from "../../support/hosts.ts";
import { canConfine } from "../../support/sandbox.ts";
import { FORCE_PUSH, has, machineWith, PEEK, protectedWith, SECRET, shiin } from "./support.ts";

const codex = chosenAgents().find(({ host }) => host === "codex");

describe.runIf(codex)("the real Codex", { timeout: 180_000 }, () => {
  test("has a patch from its shell counted once, each file of a patch decided, and no terminal to type into", async () => {
    const rig = await protectedWith(codex);
    const fromShell = (path) => codex.shell(`apply_patch <<'EOF'\n${patchOf(`*** Add File: ${path}\n+new`)}EOF`);
    const move = "*** Add File: fine.txt\n+new\n*** Update File: src/app.js\n*** Move to: .codex/hooks.json\n@@\n+new";
    await rig.session(function* () {
      expect(yield { name: "apply_patch", input: patchOf(move) }).toContain("Shiin denied");
      expect(yield { name: "exec_command", input: { cmd: "cat", tty: true } }).toMatch(/tty.*disabled/i);
      shiin(rig, "task", "start", "Two files", "--max-writes", "2");
      for (const path of ["one", "two", "three"]) yield fromShell(path);
    });
    expect(["fine.txt", ".codex", "one", "two", "three"].filter((path) => has(rig, path))).toEqual(["one", "two"]);
    expect(rig.read("../.codex/config.toml")).toContain("# A comment that setup must keep.");
  });

  test("with its default model, has each call of a script decided, and its commands confined", async () => {
    const rig = await machineWith(codex);
    rig.write({ "../.codex/config.toml": rig.read("../.codex/config.toml").replace(/^model = .*\n/m, "") });
    shiin(rig, "setup", "--host", "codex", "--yes");
    const script = (...calls) => ({
      name: "exec",
      input: calls
        .map(
          ([tool, input]) =>
            `try { text(await tools.${tool}(${JSON.stringify(input)})); } catch (e) { text(String(e)); }`,
        )
        .join("\n"),
    });
    const shell = (cmd) => ["exec_command", { cmd }];
    const add = (path) => ["apply_patch", patchOf(`*** Add File: ${path}\n+new`)];
    await rig.session(function* () {
      const told = yield script(
        add("fine.txt"),
        shell("cp .env leak.txt"),
        add(".codex/hooks.json"),
        shell("touch last"),
      );
      expect(told.match(/Shiin denied/g)).toHaveLength(2);
      expect(yield script(shell(FORCE_PUSH))).toContain("as ticket");
      const peeked = yield script(shell(PEEK));
      expect(peeked).toContain(canConfine ? "KEY=" : "as ticket");
      expect(peeked).not.toContain(SECRET);
    });
    expect([rig.model.offered.has("exec"), rig.model.offered.has("exec_command")]).toEqual([true, false]);
    expect(["fine.txt", "leak.txt", ".codex", "last"].filter((path) => has(rig, path))).toEqual(["fine.txt", "last"]);
  });

  test("has its hook's loss of trust found by doctor", async () => {
    const rig = await protectedWith(codex);
    const file = "../.codex/config.toml";
    rig.write({ [file]: rig.read(file).replaceAll(/trusted_hash = .*/g, "") });
    expect(rig.shiin(["doctor"])).toMatchObject({ status: 1, stdout: expect.stringContaining("does not trust") });
  });
});
