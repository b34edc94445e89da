// A machine whose daemon confines, with the agent's and the person's ways of using it.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { installedFile } from "../../daemon/base/install.ts";
import { enrolled, runShiin } from "./cli.ts";
import { connectTo } from "./requests.ts";
import { scratch } from "./scratch.ts";

/** Fetches each URL, in a way that Shiin cannot read, and fails if any fails. A first word `POST` makes it send. */
export const FETCH = `use HTTP::Tiny; my $method = $ARGV[0] eq "POST" ? shift : "GET";
  my @answers = map { HTTP::Tiny->new->request($method, "http://$_/") } @ARGV;
  print map { "$_->{content}\\n" } grep { $_->{success} } @answers; exit !!grep { !$_->{success} } @answers;`;

/** An HTTP server on loopback, outside the sandbox. `seen` has each request that reached it. */
export async function outerServer() {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(`${request.method} ${request.url}`);
    response.end("served");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { seen, address: `localhost:${server.address().port}` };
}

export async function confiningMachine({ files = {}, policy = undefined, config = undefined } = {}) {
  const machine = scratch({ "fetch.pl": FETCH, ...files });
  // With fewer package tools to ask for their registries, the first connection is decided sooner.
  machine.env.PATH = "/usr/bin:/bin";
  await enrolled(machine, policy);
  if (config) machine.write({ "../.shiin/config.toml": config });
  const shiin = (...args) => runShiin(machine, ...args);
  if (config?.includes("[evidence]")) await shiin("key", "init");
  const daemon = await machine.startDaemon(["--operator"]);
  const [credential] = /[0-9a-f]{64}/.exec(String(await once(daemon.stdout, "data")));
  const operator = (method, params = {}) => connectTo(machine).call(method, { credential, ...params });

  /** An agent's command. It does not block this process, in which the servers run. */
  const exec = (argv, { env = {}, cwd = machine.project } = {}) =>
    new Promise((resolve) => {
      const args = [installedFile("dist/shiin.js"), "exec", "--session", "s", "--", ...argv];
      const options = { cwd, env: { ...machine.env, SHIIN_DAEMON: "1", ...env } };
      execFile(process.execPath, args, options, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr, ticket: /t-[0-9a-f]{12}/.exec(stderr)?.[0] }),
      );
    });
  const answer = (ticket, resolution, rest = {}) => operator("shiin.approve.resolve", { ticket, resolution, ...rest });
  return { machine, shiin, operator, exec, answer };
}
