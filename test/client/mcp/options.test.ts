import { expect, test } from "vitest";
import { resolveOptions, splitArguments } from "../../../client/mcp/options.ts";

function resolve(line) {
  const { flags, command } = splitArguments(line.split(" ").filter(Boolean));
  return resolveOptions(flags, command, { TOKEN: "abc", BROKEN: "s3cret\r\nx: y" });
}

test.each([
  ["", "Give either"],
  ["server", "Put `--` before"],
  ["--colour -- server", "--colour"],
  ["--http https://a.example -- server", "Give either"],
  ["--bearer-env TOKEN -- server", "only with --http"],
  ["--workspace package.json -- server", "not a folder"],
  ["--wait soon -- server", "--wait takes"],
  ["--http ftp://a.example", "must start with https://"],
  ["--http http://a.example", "literal loopback"],
  ["--http http://localhost:1", "literal loopback"],
  ["--http http://127.0.0.1.example", "literal loopback"],
  ["--http https://me:s3cret@a.example", "no credentials"],
  ["--http https://a.example/?key=s3cret", "query"],
  ["--http https://a.example/#", "fragment"],
  ["--http http://127.0.0.1 --bearer-env TOKEN", "even on loopback"],
  ["--http https://a.example --bearer-env s3cret", "is not set"],
  ["--http https://a.example --bearer-env BROKEN", "does not hold a bearer token"],
  ["--http http://127.0.0.1 --header-env X-Key=TOKEN", "even on loopback"],
  ["--http http://a.example --trust-loopback", "literal loopback"],
  ["--http https://a.example --sse https://a.example", "Give either"],
  ["--http https://a.example --header-env s3cret", "HEADER=VARIABLE"],
  ["--http https://a.example --header-env X-Key=BROKEN", "one line"],
  ["--http https://a.example --header-env Host=TOKEN", "cannot be set"],
  ["--http https://a.example --ca-file missing.pem", "ENOENT"],
  ["--http https://a.example --ca-file package.json", "no PEM certificate"],
  ["--http https://a.example --ca-file package-lock.json", "64 KiB"],
])("`%s` is refused, and no secret is repeated", (line, cause) => {
  expect(() => resolve(line)).toThrow(cause);
  expect(() => resolve(line)).not.toThrow("s3cret");
});

test.each(["http://127.0.0.1:1/mcp", "http://[::1]:1/mcp", "https://a.example/mcp"])("%s is accepted", (url) => {
  expect(resolve(`--http ${url}`).server.url.href).toBe(url);
});

test("what follows `--` is the server's, and unnamed servers do not share a name", () => {
  expect(resolve("--name a -- node --name b -- c")).toMatchObject({
    name: "a",
    server: ["node", "--name", "b", "--", "c"],
  });
  expect(resolve("-- node a.js").name).not.toBe(resolve("-- node b.js").name);
});
