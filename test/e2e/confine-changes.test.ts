// The sandbox of a command that is already running, while the disk changes around it.
import { existsSync, renameSync } from "node:fs";
import { expect } from "vitest";
import { doorMachine, SECRET } from "../support/doors.ts";
import { confinedTest, decideLine, eventually, startLauncher } from "../support/sandbox.ts";

const rule = (id, effect, types, resources) =>
  `[[rule]]\nid = "${id}"\neffect = "${effect}"\naction_types = ${JSON.stringify(types)}\nresources = ${JSON.stringify(resources)}\n`;
const RULES = [
  rule("private", "deny", ["fs.*"], ["./private/**", "./conf/prod.yml", "./lent/late.yml"]),
  rule("hook", "deny", ["fs.write", "fs.create"], ["./deploy-hook"]),
].join("");
const until = (name) => `until [ -e ${name} ]; do sleep 0.03; done`;

confinedTest("what appears or is replaced while a command runs stays out of its reach", async () => {
  const machine = await doorMachine(
    {
      "conf/other": "",
      "lent/other": "",
      "../notes/.env": `A=${SECRET}\n`,
      "take.py": `import os, socket, time
server = socket.socket(socket.AF_UNIX); server.bind("\\0handed"); server.listen(); open("listening", "w")
folder = socket.recv_fds(server.accept()[0], 1, 1)[1][0]
while not os.path.exists("take"): time.sleep(0.03)
try: print(os.read(os.open("late.yml", os.O_RDONLY, dir_fd=folder), 999))
except OSError as error: print(error)`,
      "give.py": `import os, socket
client = socket.socket(socket.AF_UNIX); client.connect("\\0handed"); socket.send_fds(client, [b"."], [os.open("lent", 0)])`,
    },
    RULES,
  );
  const appears = (name) => eventually(() => existsSync(machine.path(name))).toBe(true);
  /** Starts a background job, which runs the code once the person has written the files and Shiin has looked. */
  const job = async (name, code) => {
    await machine.ok(`(set +e; ${until(`${name}.go`)}; ${code}; touch ${name}.done) > ${name}.out 2>&1 &`);
    return async (files = {}) => {
      machine.write(files);
      await machine.ok(`sleep 0.2; touch ${name}.go`);
      await appears(`${name}.done`);
      return machine.read(`${name}.out`);
    };
  };
  /** A secret file that appears in a command's first moments is taken to be that command's. */
  const idle = () => decideLine(machine, "true");

  const peek = await job("peek", "cat private/notes; mv conf moved");
  machine.write({ "private/notes": SECRET, "conf/prod.yml": SECRET });
  await idle();
  expect.soft(await peek(), "a new hidden folder").not.toContain(SECRET);
  expect.soft(existsSync(machine.path("moved")), "the folder above a new secret").toBe(false);

  const give = await job("give", "python3 give.py");
  machine.write({ "lent/late.yml": SECRET });
  await idle();
  await machine.ok(`(python3 take.py > taken 2>&1; touch took) >/dev/null 2>&1 & ${until("listening")}`);
  await give();
  // Each of these needs other mounts, so the kept ones make room.
  for (let count = 0; count < 6; count++) {
    machine.write({ [`more-${count}/.env`]: "A=b\n" });
    await machine.ok("sleep 0.1");
  }
  machine.write({ take: "" });
  await appears("took");
  expect.soft(machine.read("taken"), "a late mask in a folder that was handed on").toContain("Permission denied");

  const key =
    "-----BEGIN OPENSSH PRIVATE KEY-----\\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ\\n-----END OPENSSH PRIVATE KEY-----\\n";
  await machine.ok(
    `(${until("plant")}; sleep 0.1; printf -- '${key}' > draft; mv draft deploy-hook; touch planted) >/dev/null 2>&1 &`,
  );
  machine.write({ plant: "" });
  await appears("planted");
  await idle();
  expect.soft(existsSync(machine.path("deploy-hook")), "a guarded file that holds a key").toBe(false);

  machine.write({ "wait.sh": `touch waiting; ${until("replaced")}; sleep 0.5; cat ~/notes/.env` });
  const line = "grep -r x ~/notes; sh wait.sh";
  const { ticket } = (await decideLine(machine, line)).decision.approval;
  await machine.operator("shiin.approve.resolve", { ticket, resolution: "allow_once" });
  const { ended } = startLauncher(machine, (await decideLine(machine, line)).launcher);
  await appears("waiting");
  machine.write({ "../draft": `A=${SECRET}\n` });
  renameSync(machine.path("../draft"), machine.path("../notes/.env"));
  machine.write({ replaced: "" });
  expect.soft(await ended, "a replaced secret in an opened folder").toMatchObject({ status: 137, stdout: "" });
});
