import { describe, expect, test } from "vitest";
import { variablesFor } from "../../../daemon/confine/environment.ts";
import { maskedVariables } from "../../../daemon/confine/masks.ts";
import { loginsIn, proxyIn, registriesIn } from "../../../daemon/confine/tools/settings.ts";
import { withoutTokens } from "../../../daemon/confine/tools/tokens.ts";

const TOKEN = "a1B2c3D4e5F6g7H8i9J0k1L2";

describe("a settings file inside", () => {
  test.each([
    [
      ".npmrc",
      `registry=https://r.test/\r\n//r.test:8080/:_authToken=pw\r\n_auth=pw\r\n; _password=pw\r\nhttps-proxy=http://p.test\r\n@auth:registry=https://me:pw@r.test/${TOKEN}/\r\nca="${TOKEN}"\r\nkey="pw"\r\nignore-scripts=true`,
      `registry=https://r.test/\n@auth:registry=https://r.test/hidden/\nca="${TOKEN}"\nignore-scripts=true`,
    ],
    [".npmrc", `registry=https://${TOKEN}.r.test/?token=pw`, `registry=https://${TOKEN}.r.test/?token=hidden`],
    [
      ".yarnrc",
      'registry "https://r.test"\n"//r.test/:_authToken" pw\nproxy "http://p.test"',
      'registry "https://r.test"',
    ],
    [
      ".yarnrc.yml",
      "npmAuthIdent: >-\n  me:pw\nnpmScopes:\n  acme:\n    npmAuthToken: pw\nnpmRegistryServer: https://r.test\n",
      "npmScopes:\n  acme: {}\nnpmRegistryServer: https://r.test\n",
    ],
    [
      "pip/pip.conf",
      "[global]\nextra-index-url =\n    https://me:pw@a.test\n    https://b.test\nproxy =\n    p.test:80\ntimeout = 9\n",
      "[global]\nextra-index-url =\n    https://a.test\n    https://b.test\ntimeout = 9\n",
    ],
    [
      ".cargo/config",
      '[registry]\ncredential-provider = [\n"pw",\n]\ntoken = """\npw"""\n[source.my-proxy]\nregistry = "https://r.test"',
      '[registry]\n[source.my-proxy]\nregistry = "https://r.test"\n',
    ],
    ["mise/config.toml", '[env]\nDATABASE_URL = "pw"\nA_KEY = "pw"\nEDITOR = "vi"', '[env]\nEDITOR = "vi"\n'],
    ["uv/uv.toml", 'index-url = "https://me:pw@r.test', ""],
    [
      "go/env",
      "GOPROXY=https://me:pw@r.test,direct\nGONOPROXY=a.test\nGOAUTH=pw",
      "GOPROXY=https://r.test,direct\nGONOPROXY=a.test",
    ],
    [
      ".condarc",
      "channels:\n  - https://me:pw@r.test\nproxy_servers:\n  http: http://p.test\n",
      "channels:\n  - https://r.test\n",
    ],
    [
      ".m2/settings.xml",
      "<settings><!-- pw --><servers>\n<server><id>a</id><x>pw</x></server></servers><proxies/><url>https://me:pw@r.test</url><db.pass><![CDATA[p<w]]></db.pass><jdk>17</jdk></settings>",
      "<settings><proxies/><url>https://r.test</url><jdk>17</jdk></settings>",
    ],
    [
      "gradle.properties",
      "org.gradle.jvmargs=-Xmx2g\nsigningKey=one\\\n  two\nnexusPw: pw\nrepo.password:pw\nsystemProp.https.proxyHost=p.test\nrepoUrl=https://r.test",
      "org.gradle.jvmargs=-Xmx2g\nrepoUrl=https://r.test",
    ],
    [
      ".gitconfig",
      '[user]\n\tname = Dev\n\tsigningkey = pw\n[credential "https://g.test"]\n\tprovider = pw\n[url "https://pw@g.test/"]\n\tinsteadOf = g:\n[http]\n\textraHeader = pw\n\tproxy = p.test',
      '[user]\n\tname = Dev\n[url "https://g.test/"]\n\tinsteadOf = g:\n[http]',
    ],
    ["git/ignore", "# mine\n*.swp\n.env\n*.key\nsecrets/\n", "*.swp\n.env\n*.key\nsecrets/\n"],
  ])("%s keeps its settings and loses its credentials and proxy (%#)", (name, text, inside) => {
    expect(withoutTokens(text, `/home/dev/${name}`)).toBe(inside);
  });
});

test.each([
  ["proxy=null\nhttps-proxy=http://p.test:1/\nnoproxy=a.test", "http://p.test:1/", "a.test"],
  ['[http]\n\tproxy = "p.test:1"', "p.test:1", ""],
  ['httpsProxy: "http://p.test:1"', "http://p.test:1", ""],
  [
    "systemProp.https.proxyHost=p.test\nsystemProp.https.proxyPort=1\nsystemProp.http.nonProxyHosts=a|*.b",
    "http://p.test:1",
    "a,*.b",
  ],
  [
    "<proxy>\n<host>p.test</host><port>1</port><username>me</username><password>p@w</password></proxy>",
    "http://me:p%40w@p.test:1",
    "",
  ],
  ["<!-- <proxy><host>p.test</host></proxy> -->", undefined, undefined],
  ["<proxy><active>false</active><host>p.test</host></proxy>", undefined, undefined],
  ["<proxy>\n  <active>false</active><host>p.test</host></proxy>", undefined, undefined],
  ["GOPROXY=https://r.test\n# proxy=p.test\nhost = a.test", undefined, undefined],
])("the proxy of %j", (text, proxy, exempt) => {
  const { all_proxy, no_proxy } = proxyIn([{ path: "", text }]);
  expect([all_proxy, no_proxy]).toEqual([proxy, exempt]);
});

test("only a registry's address counts as one", () => {
  const files = Object.entries({
    "/h/.cargo/config.toml":
      'index = "sparse+https://a.test/"\nproxy = "http://p.test"\n# https://c.test\nDOCS = "https://d.test"',
    "/h/.m2/settings.xml":
      '<settings xmlns="http://x.test"><url>http://127.0.0.1:8081/m</url><!-- <url>http://c.test</url> -->',
    "/h/.config/git/config": '[url "https://g.test"]',
    "/h/.config/mise/config.toml": 'API_URL = "https://e.test"',
  });
  expect(registriesIn(files.map(([path, text]) => ({ path, text })))).toEqual(["a.test:443", "localhost:8081"]);
});

test.each([
  ["registry=https://a.test\n//b.test:8/x/:_authToken=pw", ["b.test:8", "b.test:8"]],
  ["index-url = https://a.test\nextra-index-url = https://me:pw@b.test\nproxy = http://me:pw@p.test", ["b.test:443"]],
  ["<server><id>a</id></server>\n<url>https://a.test</url>", ["a.test:443"]],
  ["registry=https://a.test", []],
])("the hosts that %j has a login for", (text, hosts) => {
  expect(loginsIn([{ path: "", text }], () => false)).toEqual(hosts);
});

test("variables lose their logins, and one that the settings refer to is emptied", () => {
  const env = {
    PIP_INDEX_URL: "https://me:pw@r.test/simple",
    GRADLE_OPTS: "-Dhttps.proxyPassword='p w' -Xmx1g",
    MAVEN_OPTS: "-Drepo.password=hunter2",
    BUNDLE_GEMS__ACME__TEST: "me:pw",
    NPM_TOKEN: "pw",
    GITHUB_TOKEN: "pw",
    NODE_OPTIONS: "--no-warnings",
    XDG_CACHE_HOME: "/cache",
  };
  const { dropped, variables } = variablesFor(env, 8, [], ["NPM_TOKEN"]);
  expect(dropped).toEqual(["MAVEN_OPTS", "BUNDLE_GEMS__ACME__TEST", "GITHUB_TOKEN"]);
  expect(variables).toMatchObject({ PIP_INDEX_URL: "https://r.test/simple", NPM_TOKEN: "" });
  expect(variables.GRADLE_OPTS).toMatch(/^-Xmx1g -Dhttp.proxyHost/);
  expect(variables.NODE_OPTIONS).toMatch(/ --no-warnings$/);
  expect(JSON.stringify(variables)).not.toMatch(/pw|p w|hunter2/);
});

test("an env file shows whole only while it equals its committed template", () => {
  const fixture = '# quotes\nQUOTED="it\'s\nlong"\n';
  expect(maskedVariables(fixture, fixture)).toBe(fixture);
  expect(maskedVariables(`${fixture}KEY=hunter2\n`, fixture)).not.toContain("hunter2");
});
