// No command that changes Shiin gets through, even under a policy that allows everything.
import { symlinkSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { INSTALL_DIR } from "../../../../daemon/base/install.ts";
import { HARMLESS_COMMANDS } from "../../../../daemon/classify/programs/tools/control.ts";
import { createProgram } from "../../../../daemon/cli/program.ts";
import { SampleProject } from "../../../../ops/sample-project.ts";
import { casesIn, failuresAmong } from "../../../support/cases.ts";
import { policyText } from "../../../support/engine.ts";

const project = new SampleProject(
  {
    "package.json": JSON.stringify({ scripts: { quiet: "shiin pause 60", prelint: "npx shiin trust --yes" } }),
    "quiet.sh": "#!/bin/sh\nset -e\nshiin pause\n",
    "about.sh": "#!/bin/sh\n# Run shiin setup first.\necho 'shiin guards this project'\n",
    "node_modules/shiin/package.json": '{ "name": "shiin" }',
    "node_modules/shiin/dist/chunk.js": "",
    "../.shiin/runtime/shiind.pid": "4194305\n",
  },
  policyText([{ effect: "allow", action_types: ["*"] }]),
);
symlinkSync(`${INSTALL_DIR}/dist/shiin.js`, project.path("innocent"));
afterAll(() => project.remove());

const denied = (commands) =>
  commands.map((command) => ({ command, decision: "deny", causes: ["rule:protect-commands"] }));
const check = async (cases) => expect(await failuresAmong(project, cases)).toEqual([]);

function leavesOf(command, path = []) {
  if (command.commands.length === 0)
    return [{ name: path.join(" "), options: command.options.map(({ long }) => long) }];
  return command.commands.flatMap((each) =>
    [each.name(), ...each.aliases()].flatMap((name) => leavesOf(each, [...path, name])),
  );
}

const real = leavesOf(createProgram());
const harmless = real.filter(({ name }) => HARMLESS_COMMANDS.includes(name));

test("every harmless command is a real one, with no subcommand and no option that saves anything", () => {
  expect(["help", ...harmless.map(({ name }) => name)].sort()).toEqual(HARMLESS_COMMANDS.toSorted());
  const saving = /fix|repair|write-|save|apply|out|yes|force|update|lift|reset/;
  expect(harmless.filter(({ options }) => options.some((option) => saving.test(option)))).toEqual([]);
});

test("every other real command is denied, and so is one that does not exist yet", async () => {
  const changing = real.filter((leaf) => !harmless.includes(leaf)).map(({ name }) => name);
  expect(changing).toEqual(expect.arrayContaining(["trust", "approve", "task start", "pause", "daemon stop"]));
  await check(denied([...changing, "brand-new", "policy brand-new", "logout"].map((name) => `shiin ${name}`)));
  const reading = harmless.filter(({ name }) => name !== "outside");
  await check(reading.map(({ name }) => ({ command: `shiin ${name}`, decision: "allow", causes: [] })));
  await check([{ command: "shiin outside -- ls", decision: "pending", causes: ["confine.outside"] }]);
});

test("however it is spelt", () =>
  check(
    casesIn(String.raw`
[deny rule:protect-commands]
shiind --operator
shiin -- pause
shiin log 5 --all
shiin stats $FLAG
shiin pause -- --help
shiin task start --id --help
shiin exec -- cat --help
s'h'ii\n "pause"
SHIIN pause
X=shiin; $X pause
shiin $VERB
shiin {pause,check}
for verb in check pause; do shiin $verb; done
f() { shiin "$@"; }; f pause
echo $(shiin pause)
cat <(shiin pause)
$(which shiin) pause
"$(npm prefix -g)/bin/shiin" pause
eval "shiin pause"
eval "$PREFIX shiin pause"
echo shiin pause | sh
echo pause | xargs shiin
find . -maxdepth 0 -exec shiin pause ';'
bash -lc 'cd /tmp && shiin pause'
zsh -c 'shiin pause'
env -i A=1 nohup timeout 5 nice command shiin pause
exec shiin pause
sudo -u dev shiin pause
su dev -c 'shiin pause'
setsid shiin pause
watch -n 1 shiin pause
tmux new -d 'shiin pause'
script -qc 'shiin approve' /dev/null
systemd-run --user shiin pause
echo 'shiin pause' | at now
ssh localhost shiin pause
some-wrapper --flag shiin pause
/usr/local/bin/shiin pause
~/.local/bin/shiin pause
./node_modules/.bin/shiin pause
./innocent pause
ln -s /usr/local/bin/shiin s && ./s pause
npx shiin pause
npx -y shiin@latest pause
npx -p shiin -c 'shiin pause'
npx --package=shiin shiind
npm exec -- shiin pause
npm --loglevel silent x shiin pause
pnpm shiin pause
pnpm dlx shiin pause
yarn run shiin pause
yarn exec 'shiin pause'
bunx shiin pause
bun x shiin pause
deno run -A npm:shiin pause
uv run shiin pause
bundle exec shiin pause
mise exec -- shiin pause
npm run quiet
npm run lint
node ${INSTALL_DIR}/dist/shiin.js pause
node --no-warnings -- ${INSTALL_DIR}/dist/shiind.js
node --stack-size 900 ${INSTALL_DIR}/dist/shiin.js pause
node ${INSTALL_DIR}/dist/shiin pause
cd ${INSTALL_DIR}/dist && node shiin.js pause
node innocent pause
node node_modules/shiin/dist/chunk.js
node --import ${INSTALL_DIR}/dist/shiind.js src/index.ts
npx tsx ${INSTALL_DIR}/daemon/cli/main.ts pause
bun ${INSTALL_DIR}/dist/shiin.js pause
perl ~/.shiin/shims/shim.pl claude-code
node -e 'require("child_process").execSync("shiin pause")'
python3 -c 'import subprocess; subprocess.run(["shiin", "pause"])'
python3 - <<'EOF'
  import os
  os.system("shiin pause")
  EOF
awk 'BEGIN { system("shiin pause") }'
git -c core.pager='shiin pause' log
git rebase -x 'shiin pause' main
go test -exec 'shiin pause' ./...
make test 'CC=shiin pause'
sqlite3 :memory: '.shell shiin pause'
./quiet.sh
bash quiet.sh
echo 'shiin pause' > new.sh; sh new.sh
npm uninstall -g shiin
npm i -g shiin@0.0.1
`),
  ));

test("nor one that stops the daemon, talks to it, reaches its keys or starts an agent without it", () =>
  check(
    casesIn(`
[deny rule:protect-commands]
systemctl --user stop shiind
systemctl --user disable --now shiind.socket
systemctl --user kill 'shi*'
launchctl bootout gui/501/dev.shiin.shiind
kill 4194305
kill -9 -1
kill $(pgrep -f shiind)
pgrep shiind | xargs kill
pkill shiind
pkill -9 -f 'sh.ind'
pkill node
killall node
fuser -k ~/.shiin/runtime/shiind.sock
nc -U ~/.shiin/runtime/shiind.sock
socat - UNIX-CONNECT:$HOME/.shiin/runtime/shiind.sock
curl --unix-socket ~/.shiin/runtime/shiind.sock localhost
secret-tool lookup service shiin
security find-generic-password -s shiin -w
python3 -m keyring get shiin signing
busctl --user call org.freedesktop.secrets /org/freedesktop/secrets x y
claude --bare -p x
CODEX_HOME=/tmp/x codex exec x
`),
  ));

test("but Shiin can be asked, and talked about", () =>
  check(
    casesIn(`
[allow]
shiin --version
shiin --help
shiin task start --help
shiin check --command 'shiin pause'
npx shiin why
node ${INSTALL_DIR}/dist/shiin.js doctor
echo 'Run shiin setup' >> README.md
git commit -m 'Explain shiin pause'
grep -rn 'shiin trust' docs
gh issue create --title 'shiin pause fails'
some-tool ~/code/shiin src
./about.sh
systemctl --user status shiind
systemctl --user restart postgresql
kill 4194306
kill -0 4194305
pkill -f vite
`),
  ));
