import { describe, expect, test } from "vitest";
import { hasSecretVariable } from "../../../daemon/classify/secrets/content.ts";
import { isSecretFile, linkedSecrets, mayBeSecret } from "../../../daemon/classify/secrets/files.ts";
import { fixture } from "../../support/classify.ts";

const pem = (label) => `-----BEGIN ${label}-----\nTm90IGEga2V5\n-----END ${label}-----\n`;
const ACCOUNT = JSON.stringify({ type: "service_account", private_key: pem("PRIVATE KEY") }, null, 2);

const SECRET = {
  ".envrc": "use flake\nexport API_TOKEN=made-up\n",
  "ignored/.envrc": "export ANYTHING=1\n",
  "deploy/prod.env": "A=1\n",
  "deploy/app.env": "\ufeffDATABASE_URL=postgres://app:made-up@db/app\r\n",
  "config/env.staging": "STRIPE_KEY='made-up'\n",
  ".env~": "A=1\n",
  ".env-prod": "A=1\n",
  ".env_local.bak": "A=1\n",
  "..env.swp": "",
  ".npmrc": "//packages.example.com:8443/:_authToken=made-up\n",
  ".yarnrc.yml": 'npmAuthToken: "made-up"\n',
  ".pypirc": "[own]\nusername = __token__\npassword = made-up\n",
  ".boto": "[Credentials]\naws_secret_access_key = made-up\n",
  ".streamlit/secrets.toml": 'api_key = "made-up"\n',
  "keys/deploy": pem("OPENSSH PRIVATE KEY"),
  "keys/id_rsa_work.old": pem("RSA PRIVATE KEY"),
  "keys/cle\u0301.pem": pem("EC PRIVATE KEY"),
  "keys/bundle.pem": pem("CERTIFICATE") + pem("PRIVATE KEY").replaceAll("\n", "\r\n"),
  "keys/jwt.key": "00112233445566778899aabbccddeeff\n",
  "keys/client.p12": "",
  "keys/putty.ppk": "PuTTY-User-Key-File-3: ssh-ed25519\n",
  "service-account.json": ACCOUNT,
  "shop-0123456789ab.json": ACCOUNT,
  "client_secret_1.json": '{"installed":{"client_id":"1","client_secret":"made-up"}}',
  kubeconfig: "users:\n- user:\n    token: made-up\n",
  "infra/terraform.tfstate": "{}",
  "infra/terraform.tfstate.backup": "{}",
  "infra/prod.tfvars": 'db_password = "made-up"\n',
  "gems/shop/prod.env": "A=1\n",
  "pkg/mod/prod.env": "A=1\n",
  "tests/real.env": "API_TOKEN=made-up\n",
};

const UNTELLING = { "notes.txt": pem("PRIVATE KEY"), "shared/values.cfg": "A=1\n", "shared/web.conf": "B=1\n" };

const ORDINARY = {
  "plain/.envrc": "use flake\nexport GOFLAGS=-mod=mod\nexport API_TOKEN=$(pass show api)\n",
  "plain/.npmrc": "engine-strict=true\nalways-auth=true\n//packages.example.com/:_authToken=$" + "{NPM_TOKEN}\n",
  "plain/one/.npmrc": "legacy-peer-deps=true\n",
  "plain/.pypirc": "[own]\nusername = __token__\n",
  "plain/versions.env": "NODE_VERSION=20\nPOSTGRES_PASSWORD=postgres\nKEY_FILE=a.pem\nAPI_KEY=\n",
  "plain/cert.pem": pem("CERTIFICATE"),
  "plain/signing.key": pem("PGP PUBLIC KEY BLOCK"),
  "plain/id_work.pub": "ssh-ed25519 AAAA dev\n",
  "plain/process.env.ts": "export const API_TOKEN = 'made-up';\n",
  "plain/env.d.ts": "",
  "plain/secrets.py": `KEY = """\n${pem("PRIVATE KEY")}"""`,
  "plain/README.md": pem("PRIVATE KEY"),
  "plain/Makefile": "TOKEN=made-up\n",
  "plain/prod.env.example": "API_TOKEN=made-up\n",
  "plain/example.env": "API_TOKEN=made-up\n",
  "plain/.env-sample": "API_TOKEN=made-up\n",
  "plain/secret.yaml": "kind: Secret\ndata:\n  password: {{ .Values.password }}\n  secretName: db\n",
  "plain/region.tfvars": 'region = "north"\n',
  "plain/gems/tls-1.2.0/key.pem": pem("PRIVATE KEY"),
  "plain/debug.keystore": "",
  "plain/tests/tls/server.key": pem("PRIVATE KEY"),
  "plain/testdata/terraform.tfstate": "{}",
  "plain/node_modules/a/key.pem": pem("PRIVATE KEY"),
};

const { machine, places, look } = fixture({
  ...SECRET,
  ...UNTELLING,
  ...ORDINARY,
  ".gitignore": "ignored/\nreal.env\n",
  ".env": "-> shared/values.cfg",
  "apps/web/.env.local": "-> ../../shared/web.conf",
  "apps/api/.env": "-> ../../plain/prod.env.example",
  "../../tmp/made/key.pem": pem("PRIVATE KEY"),
});
const raises = async (line) => (await look(line)).signals.includes("secret_path");

describe("the classifier and the exported test agree", () => {
  test.each(Object.keys({ ...SECRET, ...UNTELLING }))("%s is secret", async (name) => {
    expect(await raises([{ op: "read", path: name }])).toBe(true);
    expect(isSecretFile(machine.path(name), places)).toBe(true);
    expect(mayBeSecret(machine.path(name), places)).toBe(name in SECRET);
  });

  test.each(Object.keys(ORDINARY))("%s is not", async (name) => {
    expect(await raises([{ op: "read", path: name }])).toBe(false);
    expect(isSecretFile(machine.path(name), places)).toBe(false);
  });
});

test("links with a secret's name make their targets secret, templates aside", () => {
  expect([...linkedSecrets(places.root)].sort()).toEqual(
    ["shared/values.cfg", "shared/web.conf"].map((name) => machine.path(name)),
  );
});

test.each([
  "grep -r a keys",
  "grep -r a shared",
  "cp .npmrc copy",
  "mv deploy tests",
  "echo > .envrc",
  "rm infra/terraform.tfstate",
  "node script.js keys/deploy",
  "git add service-account.json",
  "git show HEAD:gone/prod.env",
  "cat $TMPDIR/made/key.pem",
])("%s touches a secret", async (line) => expect(await raises(line.replace("$TMPDIR", places.temp[0]))).toBe(true));

test.each([
  "grep -r a plain",
  "ls -R keys",
  "cat missing/.npmrc missing/.envrc",
  "cp plain/prod.env.example plain/prod.env",
  "rm -r $TMPDIR/made",
])("%s does not", async (line) => expect(await raises(line.replace("$TMPDIR", places.temp[0]))).toBe(false));

test("a megabyte of near misses is read to its end", () => {
  for (const piece of ["a", "a=", "://a:", " "]) {
    expect(hasSecretVariable(`${piece.repeat(2 ** 20 / piece.length)}\nTOKEN=made-up`)).toBe(true);
  }
});
