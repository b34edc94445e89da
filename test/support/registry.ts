// A package registry and a company's proxy, on this machine's loopback.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request as httpRequest } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { connect } from "node:net";
import { onTestFinished } from "vitest";

/** Not exempt from the sandbox's proxy, as 127.0.0.1 is. */
export const FAR_ADDRESS = "127.0.0.2";

async function listening(server, address) {
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  await once(server.listen(0, address), "listening");
  return server.address().port;
}

/** Serves `files` by path, and 404 for the rest. With `login`, it answers 401 to any other Authorization header. */
export async function startRegistry({ address = FAR_ADDRESS, login = undefined, identity = undefined } = {}) {
  const registry = { files: {}, requests: [], connections: 0, port: 0, url: "" };
  const server = (identity ? createTlsServer(identity) : createServer()).on("request", ({ url, headers }, response) => {
    registry.requests.push({ url, login: headers.authorization });
    const file = registry.files[url];
    const type = url.endsWith("/") ? { "content-type": "text/html" } : {};
    response.writeHead(login && headers.authorization !== login ? 401 : file === undefined ? 404 : 200, type).end(file);
  });
  server.on("connection", () => registry.connections++);
  registry.port = await listening(server, address);
  registry.url = `http${identity ? "s" : ""}://${address}:${registry.port}`;
  return registry;
}

/** Packs a folder of these files, and gives the archive. */
export function archiveOf(machine, folder, files) {
  const named = Object.entries(files).map(([name, text]) => [`../packed/${folder}/${name}`, text]);
  machine.write(Object.fromEntries(named));
  machine.run("tar", ["-czf", "archive.tgz", folder], { cwd: machine.path("../packed") });
  return readFileSync(machine.path("../packed/archive.tgz"));
}

/** Publishes the package `greeting`, and makes the project depend on it through a lock file. */
export function dependOnGreeting(machine, registry, url = registry.url) {
  const manifest = { name: "greeting", version: "1.0.0" };
  const files = { "package.json": JSON.stringify(manifest), "index.js": "module.exports = 'hello';" };
  const archive = archiveOf(machine, "package", files);
  registry.files["/greeting/-/greeting-1.0.0.tgz"] = archive;
  const integrity = `sha512-${createHash("sha512").update(archive).digest("base64")}`;
  const versions = { "1.0.0": { ...manifest, dist: { tarball: `${url}/greeting/-/greeting-1.0.0.tgz`, integrity } } };
  registry.files["/greeting"] = JSON.stringify({ name: "greeting", "dist-tags": { latest: "1.0.0" }, versions });
  const project = { name: "app", dependencies: { greeting: "1.0.0" } };
  const locked = { version: "1.0.0", resolved: `${url}/greeting/-/greeting-1.0.0.tgz`, integrity };
  machine.write({
    "package.json": JSON.stringify(project),
    "package-lock.json": JSON.stringify({
      lockfileVersion: 3,
      packages: { "": project, "node_modules/greeting": locked },
    }),
  });
}

/** A proxy that takes every request to one registry, whatever host it names. With `identity`, it speaks TLS. */
export async function startUpstream(registry, identity = undefined) {
  const seen = [];
  const note = ({ method, url, headers }) =>
    seen.push(`${method} ${url} ${atob(headers["proxy-authorization"]?.slice("Basic ".length) ?? "")}`.trim());
  const { hostname: host, port } = new URL(registry.url);
  const server = identity ? createTlsServer(identity) : createServer();
  server.on("request", (request, response) => {
    note(request);
    const onward = httpRequest({ host, port, path: new URL(request.url).pathname, headers: request.headers });
    onward.end().on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
  });
  server.on("connect", (request, socket) => {
    note(request);
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, host).on("error", () => {})).pipe(socket);
  });
  return { seen, authority: `127.0.0.1:${await listening(server, "127.0.0.1")}` };
}
