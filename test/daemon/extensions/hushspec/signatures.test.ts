// Signed documents. The envelopes are made here with node:crypto, as the signing specification describes them.

import { execFile } from "node:child_process";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { rmSync } from "node:fs";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { installedFile } from "../../../../daemon/base/install.ts";
import { contentHash } from "../../../../daemon/extensions/hushspec/evaluator/document.ts";
import { mergeDocuments } from "../../../../daemon/extensions/hushspec/evaluator/merge.ts";
import { validate } from "../../../../proto/validate.ts";
import { runShiin } from "../../../support/cli.ts";
import { policyText } from "../../../support/engine.ts";
import { governedBy, yamlOf } from "../../../support/hushspec.ts";
import { selfSigned, serveWeb } from "../../../support/mcp/web.ts";
import { gateOf } from "../../../support/requests.ts";
import { scratch } from "../../../support/scratch.ts";

function newKey() {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const digest = createHash("sha256").update(publicKey.export({ type: "spki", format: "der" }));
  const entry = { key_id: `sha256:${digest.digest("hex")}`, algorithm: "ed25519" };
  return { privateKey, entry: { ...entry, public_key: publicKey.export({ type: "spki", format: "pem" }) } };
}

const [KEY, OTHER] = [newKey(), newKey()];
const PARTS = { name: "team", rules: { shell_commands: { forbidden_patterns: ["mkfs"] } } };
const SIGNED_AT = "2026-01-01T00:00:00.000Z";
const keyring = (...keys) => JSON.stringify({ keyring_version: "0.2", keys });

function envelope(more = {}, { key = KEY, parts = PARTS, after = {} } = {}) {
  const claims = {
    format_version: "0.2",
    algorithm: "ed25519",
    key_id: key.entry.key_id,
    signed_at: SIGNED_AT,
    content_hash: contentHash({ hushspec: "1.0.0", ...parts }),
    policy_name: "team",
    policy_version: 4,
    ...more,
  };
  const input = JSON.stringify(claims, Object.keys(claims).sort());
  return JSON.stringify({
    ...claims,
    signature: sign(null, Buffer.from(input), key.privateKey).toString("base64url"),
    ...after,
  });
}

test("`verify` gives each of the specification's reasons", async () => {
  const machine = scratch();
  const usual = { "a.yaml": yamlOf(PARTS), "a.yaml.sig": envelope(), keys: keyring(KEY.entry) };
  const signature = (...how) => ({ "a.yaml.sig": envelope(...how) });
  const asSaved = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`;
  for (const [expected, files] of [
    ["valid", {}],
    [
      "valid",
      {
        "a.yaml": `# Reformatted\n${yamlOf({ ...PARTS, rules: { shell_commands: { ...PARTS.rules.shell_commands, enabled: true } } })}`,
      },
    ],
    ["valid", { keys: `# Ours\n${KEY.entry.public_key}` }],
    ["valid", { keys: asSaved(KEY.entry.public_key), "a.yaml.sig": asSaved(envelope()) }],
    [
      "valid",
      { keys: asSaved(`// Ours\n${keyring(OTHER.entry, { ...KEY.entry, not_after: "2026-01-01T00:00:00.001Z" })}`) },
    ],
    ["valid", signature({ signed_at: "2026-06-01T00:05:00.000Z" })],
    ["malformed_envelope", { "a.yaml.sig": "<html>" }],
    ["malformed_envelope", signature({ signed_at: "2026-02-30T00:00:00.000Z" })],
    ["malformed_envelope", signature({ note: "more" })],
    ["unsupported_format_version", signature({ format_version: "0.1.0" })],
    ["unsupported_algorithm", signature({ algorithm: "rsa" })],
    ["unknown_key_id", signature({}, { key: OTHER })],
    [
      "unknown_key_id",
      {
        keys: keyring({ ...OTHER.entry, key_id: KEY.entry.key_id }),
        ...signature({ key_id: KEY.entry.key_id }, { key: OTHER }),
      },
    ],
    ["key_revoked", { keys: keyring(KEY.entry, { ...KEY.entry, revoked: true }) }],
    ["key_retired", { keys: keyring({ ...KEY.entry, not_after: SIGNED_AT }) }],
    ["signed_at_in_future", signature({ signed_at: "2026-06-01T00:05:00.001Z" })],
    ["expired", signature({ expires_at: "2026-06-01T00:00:00.000Z" })],
    ["signature_mismatch", signature({}, { after: { policy_version: 9 } })],
    ["content_hash_mismatch", { "a.yaml": yamlOf({ name: "team" }) }],
    ["content_hash_mismatch", { "a.yaml": "rules: [" }],
    ["policy_version_rollback", signature({ policy_version: 3 })],
  ]) {
    machine.write({ ...usual, ...files });
    const flags = ["--keyring", "keys", "--now", "2026-06-01T00:00:00Z", "--last-seen-version", "4", "--json"];
    const { status, stdout } = await runShiin(machine, "hushspec", "verify", "a.yaml", ...flags);
    expect
      .soft([JSON.parse(stdout).reason ?? "valid", status], JSON.stringify(files))
      .toEqual([expected, expected === "valid" ? 0 : 1]);
  }
  machine.write({ keys: KEY.privateKey.export({ type: "pkcs8", format: "pem" }) });
  expect((await runShiin(machine, "hushspec", "verify", "a.yaml", "--keyring", "keys")).stderr).toContain(
    "private key",
  );
});

function signedProject(parts, files, settings = {}) {
  const hushspec_enforcement = { keyring: "rules/keys.json", ...settings };
  const machine = governedBy(parts, { hushspec_enforcement }, { "rules/keys.json": keyring(KEY.entry), ...files });
  const decide = gateOf(machine);
  const answer = async (line = "ls") => {
    const { decision, notice = "" } = await decide(line);
    return /not verified \((\w+)\)/.exec(notice)?.[1] ?? decision.reason;
  };
  return { machine, answer };
}

test("a policy with a keyring denies everything once its document, or a base of it, is not as signed", async () => {
  const resolved = mergeDocuments({ hushspec: "1.0.0", ...PARTS }, { hushspec: "1.0.0", name: "child" });
  const signed = { "rules/base.yaml": yamlOf(PARTS), "rules/team.sig": envelope({}, { parts: resolved }) };
  const { machine, answer } = signedProject({ name: "child", extends: "base.yaml" }, signed);
  expect([await answer(), await answer("echo mkfs")]).toEqual(["allow.policy", "deny.policy"]);
  expect([await answer("rm rules/team.sig"), await answer("echo > rules/keys.json")]).toEqual([
    "deny.builtin",
    "deny.builtin",
  ]);
  const [receipt] = JSON.parse((await runShiin(machine, "hushspec", "receipts", "1", "--json")).stdout);
  expect(validate("hushspec-receipt", receipt).policy.signature).toEqual({ verified: true, key_id: KEY.entry.key_id });

  for (const [reason, files] of Object.entries({
    content_hash_mismatch: { "rules/base.yaml": yamlOf({ name: "team" }) },
    key_revoked: { "rules/keys.json": keyring({ ...KEY.entry, revoked: true }) },
    policy_version_rollback: { "rules/team.sig": envelope({ policy_version: 3 }, { parts: resolved }) },
  })) {
    machine.write(files);
    expect(await answer()).toBe(reason);
    machine.write({ ...signed, "rules/keys.json": keyring(KEY.entry) });
    expect(await answer()).toBe("allow.policy");
  }
  rmSync(machine.path("rules/team.sig"));
  expect(await answer()).toBe("missing_signature");
});

test("a signature that expires under a running gate denies, also where the document is monitored or the policy file gone", async () => {
  const expires = Date.now() + 3_600_000;
  const files = { "rules/team.yaml.sig": envelope({ expires_at: new Date(expires).toISOString() }) };
  const { machine, answer } = signedProject(PARTS, files, { mode: "monitor" });
  const policy = machine.read(".shiin/policy.toml");
  rmSync(machine.path(".shiin/policy.toml"));
  expect(await answer()).toBe("allow.policy");
  vi.useFakeTimers({ toFake: ["Date"], now: expires + 1 });
  onTestFinished(() => vi.useRealTimers());
  expect(await answer()).toBe("deny.policy");

  machine.write({ ".shiin/policy.toml": policy, "rules/team.yaml.sig": envelope() });
  expect((await runShiin(machine, "trust", "--yes")).status).toBe(0);
  expect(await answer()).toBe("allow.policy");
});

test("`fetch --signatures` stores what a document and its base on a server need", async () => {
  const child = mergeDocuments({ hushspec: "1.0.0", ...PARTS }, { hushspec: "1.0.0", name: "child" });
  const pages = {
    "/team.yaml": yamlOf({ name: "child", extends: "base.yaml" }),
    "/team.yaml.sig": envelope({}, { parts: child }),
    "/base.yaml": yamlOf(PARTS),
  };
  const tls = selfSigned();
  const site = await serveWeb(({ url }, response) => response.writeHead(url in pages ? 200 : 404).end(pages[url]), tls);
  const named = { hushspec: [new URL("/team.yaml", site).href], hushspec_enforcement: { keyring: "key.pem" } };
  const machine = scratch({
    ".shiin/policy.toml": policyText([], named),
    ".shiin/key.pem": KEY.entry.public_key,
    "ca.pem": tls.cert,
  });
  const options = { cwd: machine.project, env: { ...machine.env, NODE_EXTRA_CA_CERTS: "ca.pem" } };
  const fetched = async () => {
    await promisify(execFile)(
      process.execPath,
      [installedFile("dist/shiin.js"), "hushspec", "fetch", "--signatures"],
      options,
    );
    const { status, stdout, stderr } = await runShiin(machine, "policy", "validate");
    return status === 0 ? "valid" : stdout + stderr;
  };
  expect(await fetched()).toMatch(/base\.yaml is not verified \(missing_signature\).*fetch --signatures/s);
  pages["/base.sig"] = envelope();
  expect(await fetched()).toBe("valid");
});
