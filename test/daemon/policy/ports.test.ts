// Ports, from the command line to the decision.
import { expect, test } from "vitest";
import { matchesHost } from "../../../daemon/engine/patterns/names.ts";
import { bindingOf, requestOf } from "../../../daemon/engine/request.ts";
import { ZERO_DIGEST } from "../../../proto/canonical.ts";
import { fixture } from "../../support/classify.ts";
import { actionOf, fetching, policyOf, policyText, verdictOf } from "../../support/engine.ts";

const { look } = fixture({ "a.txt": "" });

const networkOf = async (action) =>
  (await look(action)).effects.filter(({ action_type }) => action_type.startsWith("net."));

// `?` is a port that cannot be told.
test.each([
  ["curl localhost", "localhost 80"],
  ["curl https://a.test/x:1", "a.test 443"],
  ["curl HTTPS://u:123@a.test", "a.test 443"],
  ["curl -g 'http://[::1]:3000/'", "::1 3000"],
  ["curl 'localhost:[1-9]'", "localhost ?"],
  ["curl -x http://proxy.test a.test:8080", "a.test 8080, proxy.test ?"],
  ["wget -O- ftp://a.test/f", "a.test 21"],
  ["https a.test", "a.test 443"],
  ["http :3000", "localhost 3000"],
  ["psql -h localhost -c 'select 1'", "localhost 5432"],
  ["psql -h localhost -p 5433 -c 'select 1'", "localhost 5433"],
  ["PGPORT=6000 psql -h localhost -c 'select 1'", "localhost 6000"],
  ["psql 'host=db.test port=7' -c 'select 1'", "db.test 7"],
  ["psql 'postgres://db.test:5432/x?port=22' -c 'select 1'", "db.test ?"],
  ["psql -h localhost -p \"$P\" -c 'select 1'", "localhost ?"],
  ["mysql -h db.test -P 3307 -e 'select 1'", "db.test 3307"],
  ["nc localhost 6379", "localhost 6379"],
  ["nc ::1 80", "::1 80"],
  ["nc -z localhost 20-30", "localhost ?"],
  ["nc -z localhost 80 22", "localhost ?"],
  ["echo > /dev/tcp/localhost/25", "localhost 25"],
  ["ssh me@a.test", "a.test 22"],
  ["ssh a.test -p 2222", "a.test 2222"],
  ["ssh -o Port=1 -p 2 a.test", "a.test ?"],
  ["scp a.txt a.test:443", "a.test 22"],
  ["scp -P 99 a.txt a.test:x@b.test", "a.test 99"],
  ["rsync -e 'ssh -p 2200' a.txt a.test:d", "a.test 2200"],
  ["rsync a.txt a.test::module", "a.test 873"],
  ["git ls-remote git@a.test:443/r.git", "a.test 22"],
  ["git ls-remote ssh://git@a.test:2222/r.git", "a.test 2222"],
  ["ping a.test", "a.test ?"],
])("%s reaches %s", async (line, wanted) => {
  expect((await networkOf(line)).map(({ host, port = "?" }) => `${host} ${port}`).join(", ")).toBe(wanted);
});

test.each([
  ["localhost:5432", "localhost", 5432, true],
  ["localhost:5432", "localhost", 5433, false],
  ["localhost:5432", "127.0.0.1", 5432, false],
  ["localhost", "localhost", 5433, true],
  ["[::1]:80", "::1", 80, true],
  ["[::1]:80", "::1", 81, false],
  ["::1", "::1", 81, true],
  ["*.Example.com.:443", "api.example.com", 443, true],
  ["*.example.com:443", "api.example.com", 80, false],
  ["$LOOPBACK:3000", "127.0.0.2", 3000, true],
  ["$LOOPBACK:3000", "example.com", 3000, false],
  ["*:25", "example.com", 25, true],
])("%s against %s on port %i: %s, in a rule of either kind and in a scope", (pattern, host, port, matches) => {
  const effect = fetching(host, { port });
  const under = (...rules) => verdictOf(policyOf(policyText(rules)), actionOf(effect)).reason;
  expect(under({ effect: "allow", hosts: [pattern] })).toBe(matches ? "allow.policy" : "deny.default");
  expect(under({ effect: "deny", hosts: [pattern] })).toBe(matches ? "deny.policy" : "deny.default");
  expect(matchesHost([pattern], effect)).toBe(matches);
});

test("a port that is not known meets every restriction on its host, and only what allows any port", () => {
  const effect = fetching("localhost");
  const under = (rule) => verdictOf(policyOf(policyText([rule])), actionOf(effect)).reason;
  expect(under({ effect: "deny", hosts: ["localhost:22"] })).toBe("deny.policy");
  expect(under({ effect: "allow", hosts: ["localhost:22"] })).toBe("deny.default");
  expect(under({ effect: "allow", hosts: ["localhost"] })).toBe("allow.policy");
  expect(matchesHost(["localhost:22"], effect)).toBe(false);
});

test("an approval for one port is none for another", async () => {
  const bindingFor = async (host) =>
    bindingOf(requestOf(actionOf(...(await networkOf([{ op: "connect", host }]))), ZERO_DIGEST));
  expect(await bindingFor("db.test:5432")).toBe(await bindingFor("db.test:5432"));
  expect(await bindingFor("db.test:5432")).not.toBe(await bindingFor("db.test:22"));
});
