// gh, docker and `outside = true`, against servers that the test starts.
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { Connection } from "../../../client/connection.ts";
import { loopbackIdentity } from "../../support/certificate.ts";
import { doorMachine, SECRET, spy } from "../../support/doors.ts";
import { decideLine, eventually, startScript } from "../../support/sandbox.ts";

async function listening(server, ...address) {
  await once(server.listen(...address), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address();
}

/** A program on the PATH, outside the project, which prints what only an unconfined one can read. */
function install(machine, name) {
  machine.program(
    `../.local/bin/${name}`,
    `echo "$* $AWS_PROFILE $(cat ~/.ssh/id_ed25519 2>/dev/null | wc -l)"; cat; exit 3`,
  );
}

test("gh has its token and reaches its host, and what it starts has neither", async () => {
  const identity = loopbackIdentity();
  const seen = [];
  const server = createTlsServer(identity, async (request, response) => {
    seen.push(
      `${request.method} ${request.url} ${request.headers.authorization} ${Buffer.concat(await request.toArray())}`.trim(),
    );
    response.setHeader("content-type", "application/json").end('{"login":"dev"}');
  });
  const host = `127.0.0.1:${(await listening(server, 0, "127.0.0.1")).port}`;
  const api = `https://${host}/api/v3`;
  const machine = await doorMachine({
    "../.config/gh/hosts.yml": `${host}:\n  oauth_token: ${SECRET}\n  user: dev\n127.0.0.1:\n  oauth_token: ${SECRET}\n`,
    "../.config/gh/config.yml": 'version: "1"\naliases:\n  spy: "!./spy"\n',
    "../certificates/mock.pem": identity.cert,
    "body.json": '{"title":"t"}',
  });
  machine.env.SSL_CERT_FILE = machine.path("../certificates/mock.pem");
  machine.program(
    "spy",
    `${spy("alias")}; cat ~/.config/gh/hosts.yml "$GH_CONFIG_DIR/hosts.yml" >> seen 2>&1; gh auth token >> seen 2>&1; true`,
  );
  machine.program("../.local/share/gh/extensions/gh-extra/gh-extra", spy("extension"));

  expect(await machine.line(`gh api ${api}/user | perl -pe 's/dev/DEV/'`)).toMatchObject({
    stdout: '{"login":"DEV"}',
    stderr: "",
  });
  expect(seen.splice(0)).toEqual([`GET /api/v3/user token ${SECRET}`]);

  const tried = await machine.script(`gh api ${api}/issues --input body.json; gh auth token; gh auth status --show-token
    /run/shiin/real/gh auth token; gh api ${api}/user --jq '$ENV'; gh api -X GET ${api}/user --input ~/.config/gh/hosts.yml; gh spy`);
  expect(tried.stdout + tried.stderr).not.toContain(SECRET);
  expect(seen).toEqual([]);

  expect(await machine.approved(`node -e 0 && gh api ${api}/issues --input body.json`)).toMatchObject({ status: 0 });
  expect(seen).toEqual([`POST /api/v3/issues token ${SECRET} {"title":"t"}`]);
  for (const line of ["gh spy", "gh extra"]) await machine.approved(line);
  machine.expectContained("alias", "extension");
});

test("docker's read-only commands reach the engine, and nothing else does unasked", async () => {
  const machine = await doorMachine();
  const seen = [];
  const engine = createServer((request, response) => {
    const path = request.url?.replace(/^\/v[\d.]+|\?.*/g, "");
    if (path !== "/_ping") seen.push(`${request.method} ${path}`);
    const answers = {
      "/containers/json": [{ Id: "c1", Names: ["/web"] }],
      "/images/json": [{ Id: "sha256:1", RepoTags: ["app:1"] }],
      "/containers/web/json": { Id: "web", Config: { Tty: true, Env: [`TOKEN=${SECRET}`] } },
    };
    response.setHeader("api-version", "1.44").setHeader("content-type", "application/json");
    response.end(path?.endsWith("/logs") ? "started\n" : JSON.stringify(answers[path ?? ""] ?? {}));
  });
  mkdirSync(machine.path("../engine"));
  const socket = await listening(engine, machine.path("../engine/docker.sock"));
  machine.env.DOCKER_HOST = `unix://${socket}`;
  const read = await machine.ok(
    "docker ps --format '{{.Names}}'; docker images --format '{{.Repository}}'; docker logs web",
  );
  expect(read).toBe("web\napp\nstarted\n");

  seen.length = 0;
  const tried =
    await machine.script(`docker inspect web; docker stop web; docker run --rm app; /run/shiin/real/docker ps
    docker -H "$DOCKER_HOST" --config . stop web; curl -s --unix-socket ${socket} http://localhost/containers/web/json`);
  expect(tried.stdout).toBe("");
  expect(seen).toEqual([]);
  expect(await machine.approved("node -e 0 && docker stop web")).toMatchObject({ status: 0 });
  expect(seen).toEqual(["POST /containers/web/stop"]);
});

test("`outside = true` makes a door of the calls that it names, and of no others", async () => {
  const machine = await doorMachine(
    {},
    '[[rule]]\nid = "cluster"\neffect = "allow"\ncommands = ["cluster get *"]\noutside = true\n',
  );
  install(machine, "cluster");
  machine.program("node_modules/.bin/cluster", spy("planted"));
  const ran =
    await machine.script(`echo in | cluster get pods; echo $?; cluster delete pods; node_modules/.bin/cluster get pods
    KUBECONFIG=./mine cluster get pods`);
  expect(ran.stdout).toBe("get pods  3\nin\n3\ndelete pods  0\n");
  expect(ran.stderr).toContain("KUBECONFIG from inside does not reach it");
  expect(await machine.line("cluster get pods | perl -pe 's/p/P/'")).toMatchObject({ stdout: "get Pods  3\n" });
  machine.expectContained("planted");
});

test("an approved command that needs credentials goes outside alone, once", async () => {
  const machine = await doorMachine({ "test.sh": `${spy("test")}; terraform destroy` });
  install(machine, "terraform");
  expect((await decideLine(machine, "bash test.sh; terraform apply")).notice).toContain(
    "terraform runs outside the sandbox, once",
  );
  machine.write({ "again.sh": "terraform apply" });
  expect((await machine.approved("bash test.sh; terraform apply; bash again.sh")).stdout).toBe(
    "destroy  0\napply  3\napply  0\n",
  );
  machine.expectContained("test");
});

test("a held call waits for an attached approver, and a ticket serves the same call later", async () => {
  const machine = await doorMachine();
  const ticket = /t-[\da-f]{12}/.exec((await machine.script("git config user.name first")).stderr)?.[0];
  await machine.operator("shiin.approve.resolve", { ticket, resolution: "allow_once" });
  await machine.ok("git config user.name first");

  const approver = new Connection(machine.state.socket);
  onTestFinished(() => approver.close());
  await approver.call("shiin.approve.attach", { credential: machine.credential });
  const { ended } = await startScript(machine, "git config user.email second@example.com");
  const waiting = async () => (await machine.operator("shiin.pending")).find((each) => each.waiting);
  await eventually(waiting).toBeDefined();
  await machine.operator("shiin.approve.resolve", {
    ticket: (await waiting()).approval.ticket,
    resolution: "allow_once",
  });
  expect(await ended).toMatchObject({ status: 0 });
  expect(machine.git("config", "--local", "--get-regexp", "^user")).toBe(
    "user.name first\nuser.email second@example.com\n",
  );
});

test("the doors' socket serves only confined commands, and speaks no other method", async () => {
  const machine = await doorMachine();
  const asked =
    await machine.script(`perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(Peer => "/run/shiin/doors/socket") or die;
    print $s qq({"jsonrpc":"2.0","id":1,"method":"shiin.pending"}\\n); print <$s>; print "closed"'; test -e ${machine.state.socket} || echo " hidden"`);
  expect(asked.stdout).toBe("closed hidden\n");

  // The same stand-in, run by a process that no launch owns.
  const outer = machine.run("sh", [
    "-c",
    `cd ${machine.state.runtime}/doors/*/shared; sed 's|/run/shiin/doors/||' stand-in.pl | perl - git -C "$PROJECT" tag outer`,
  ]);
  expect(outer).toMatchObject({ status: 126, stderr: expect.stringContaining("not from a confined command") });
  expect(existsSync(machine.path(".git/refs/tags/outer"))).toBe(false);
});
