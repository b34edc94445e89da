import { expect, test } from "vitest";
import { chosenAgents } from "../../../ops/hosts/agents.ts";
import { treeOf } from "../../support/undo.ts";
import { protectedWith, shiin } from "./support.ts";

test.each(chosenAgents())(
  "what the real $host changed is known for its own, and undone",
  { timeout: 180_000 },
  async (agent) => {
    const rig = await protectedWith(agent);
    rig.write({ "src/app.js": "const answer = 41;\n// unsaved\n" });
    const before = treeOf(rig.path("src"));
    await rig.session(function* () {
      yield agent.read(rig.path("src/app.js"));
      yield agent.edit(rig.path("src/app.js"), "const answer = 41;", "const answer = 42;");
      yield agent.write(rig.path("src/new.js"), "new");
      yield agent.shell("git show HEAD:src/app.js > src/app.js; false");
    });
    const changes = JSON.parse(shiin(rig, "changes", "--json"));
    expect(changes.map(({ files }) => files.map(({ path, unsure }) => [path, unsure]))).toEqual(
      ["src/app.js", "src/new.js", "src/app.js"].map((path) => [[path, undefined]]),
    );
    shiin(rig, "undo", "--session", "--yes");
    expect(treeOf(rig.path("src"))).toEqual(before);
  },
);
