// Agents that really run what the hook lets through, and exact pictures of a tree.
import { createHash, randomUUID } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { savedBytes } from "../../daemon/undo/chunks.ts";
import { UndoDatabase } from "../../daemon/undo/database.ts";
import { enrolled, runShiin } from "./cli.ts";
import { hookPathOf, payloadOf } from "./hosts.ts";

/** Allows whatever can be read, so that such a line is held only for undo's sake. */
export const OPEN_POLICY = `version = 1
[capabilities.all]
id = "all"
allow = true
action_types = ["*"]
[defaults]
decision = "pending"
[[rule]]
id = "commands"
effect = "allow"
action_types = ["shell.exec"]
[[rule]]
id = "files"
effect = "allow"
action_types = ["fs.*"]
resources = ["./**", "$TMPDIR/**"]
`;

export const FILES = {
  ".gitignore": "build/\ndata/\n.env\n",
  "README.md": "# Project\n",
  "src/a.ts": "export const a = 1;\n",
  "src/b.ts": "export const b = 1;\n",
};

/** Every path under a folder with its kind, mode and content. Its own `.git` and `.shiin` are left out. */
export function treeOf(root, leftOut = [".git", ".shiin"]) {
  const tree = {};
  const visit = (relative) => {
    const at = (path) => Buffer.concat([Buffer.from(root), Buffer.from(path, "latin1")]);
    for (const name of readdirSync(at(relative), "latin1")) {
      if (relative === "" && leftOut.includes(name)) continue;
      const path = `${relative}/${name}`;
      const stats = lstatSync(at(path));
      const mode = (stats.mode & 0o7777).toString(8);
      if (stats.isSymbolicLink()) tree[path] = `link ${readlinkSync(at(path), "latin1")}`;
      else if (stats.isFile())
        tree[path] = `${mode} ${createHash("sha1")
          .update(readFileSync(at(path)))
          .digest("hex")}`;
      else tree[path] = `${mode} folder`;
      if (stats.isDirectory()) visit(path);
    }
  };
  visit("");
  return tree;
}

export function storeFolderOf(machine) {
  const [project] = readdirSync(machine.state.projects);
  return join(machine.state.projects, project);
}

/** All that the store holds, as text: its files as they are on the disk, and every chunk inflated. */
export function storedText(machine) {
  const db = new UndoDatabase(storeFolderOf(machine));
  const chunks = db.tuples("SELECT digest FROM chunks").flatMap(([digest]) => [...savedBytes(db, digest)]);
  // Another process reads the files, because closing one here would drop this process's locks on it.
  const files = machine.run("sh", ["-c", 'cat "$0"/*', db.folder]).stdout;
  db.close();
  return files + Buffer.concat(chunks).toString();
}

/** Enrols the machine's project, and puts Claude Code in it. Call `close` when done. */
export async function agentIn(machine, policy) {
  await enrolled(machine, policy);
  const path = hookPathOf(machine);
  const sh = (line) => machine.run("bash", ["-c", line]);

  /** Asks about a shell line or a `[tool, input]`. `end` sends its after-event. */
  const begin = async (call, { session = "one", hook, ...more } = {}) => {
    const [tool, input] = typeof call === "string" ? ["Bash", { command: call }] : call;
    const fields = { session_id: session, tool_use_id: randomUUID(), ...more };
    const payload = payloadOf("claude-code", machine.project, [tool, input, fields]);
    const { decision, outcome } = await path.send("claude-code", payload, { explicitAllow: true, ...hook });
    const end = () => path.send("claude-code", { ...payload, hook_event_name: "PostToolUse" });
    return { decision, outcome, notice: outcome?.notice, id: outcome?.decision?.request_id, end };
  };
  return {
    machine,
    path,
    sh,
    begin,
    /** The whole of one shell call. A question is answered yes. */
    async run(line, options) {
      const call = await begin(line, options);
      if (call.decision === "deny") return call;
      sh(line);
      await call.end();
      return call;
    },
    shiin: (...args) => runShiin(machine, ...args),
    changes: async (...args) => JSON.parse((await runShiin(machine, "changes", "--json", ...args)).stdout),
    tree: () => treeOf(machine.project),
    close: () => path.close(),
  };
}
