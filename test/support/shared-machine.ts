// A machine with several real accounts, in a mount namespace of its own, so that the real /etc is never written.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { attempt } from "../../daemon/base/disk.ts";
import { installedFile } from "../../daemon/base/install.ts";
import { removeScratchFolder, scratchFolder } from "../../ops/scratch.ts";

const FIRST_UID = 61_001;

/** Only root can become other users. The checkout and Node are mounted where all of them can read. */
const PREPARE = `set -e
  cd "$1"; mkdir layer shiin home; touch node
  mount -t tmpfs none layer; mkdir layer/upper layer/work
  mount -t overlay none -o "lowerdir=/etc,upperdir=$1/layer/upper,workdir=$1/layer/work" /etc
  mount --bind "$2" shiin; mount --bind "$3" node
  uid=${FIRST_UID}
  for name in $4; do
    echo "$name:x:$uid:$uid::$1/home/$name:/bin/sh" >> /etc/passwd
    install -d -m 700 -o $uid -g $uid "home/$name" "home/$name/app"
    uid=$((uid + 1))
  done
  install -d -m 700 home/root home/root/app
  echo ready; read end`;

/** Gives `root` and an account for each name. Each has `sh(line, {input, env})`, which runs in its folder `~/app`. */
export async function sharedMachine(names) {
  const dir = scratchFolder();
  chmodSync(dir, 0o755);
  const words = [dir, installedFile("."), process.execPath, names.join(" ")];
  const holder = spawn("unshare", ["--mount", "--propagation", "private", "sh", "-c", PREPARE, "sh", ...words]);
  const failure = text(holder.stderr).then((said) => new Error(said));
  onTestFinished(async () => {
    for (const file of names.map((name) => `${dir}/home/${name}/.shiin/runtime/shiind.pid`)) {
      attempt(() => process.kill(Number(readFileSync(file, "utf8")), "SIGKILL"));
    }
    holder.stdin.end();
    await failure;
    removeScratchFolder(dir);
  });
  const started = await Promise.race([once(holder.stdout, "data"), failure]);
  if (started instanceof Error) throw started;

  function accountOf(name, uid) {
    const home = `${dir}/home/${name}`;
    async function sh(line, { input = "", env = {} } = {}) {
      const script = `shiin() { ${dir}/node ${dir}/shiin/dist/shiin.js "$@"; }; cd ${home}/app; ${line}`;
      const args = ["--target", holder.pid, "--mount", "--setuid", uid, "--setgid", uid, "/bin/sh", "-c", script];
      const child = spawn("nsenter", args.map(String), {
        env: { PATH: "/usr/bin:/bin", HOME: home, SHIIN_SERVICE: "none", ...env },
      });
      child.stdin.on("error", () => {}).end(input);
      const [stdout, stderr, [status]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "exit"),
      ]);
      return { status, stdout, stderr };
    }
    return { name, home, project: `${home}/app`, sh };
  }
  return { dir, root: accountOf("root", 0), users: names.map((name, index) => accountOf(name, FIRST_UID + index)) };
}
