// Node can read certificates but not make one, and the tests may need neither openssl nor a private key in the checkout.
import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";

function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part) : part)));
  return Buffer.concat([Buffer.from([tag, ...(body.length < 128 ? [] : [0x81]), body.length]), body]);
}

const sequence = (...parts) => der(0x30, ...parts);
const bytes = (tag, hex) => der(tag, Buffer.from(hex, "hex"));

/** A new key, and a self-signed certificate for 127.0.0.1, or the address in `hex`. Every part stays under the 256 bytes that `der` can count. */
export function loopbackIdentity(hex = "7f000001") {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const ed25519 = sequence(bytes(0x06, "2b6570"));
  const name = sequence(der(0x31, sequence(bytes(0x06, "550403"), der(0x0c, "t"))));
  const validity = sequence(der(0x17, "200101000000Z"), der(0x17, "491231000000Z"));
  const address = sequence(bytes(0x06, "551d11"), der(0x04, sequence(bytes(0x87, hex))));
  const [version, serial] = [der(0xa0, bytes(0x02, "02")), bytes(0x02, "01")];
  const key = publicKey.export({ type: "spki", format: "der" });
  const body = sequence(version, serial, ed25519, name, validity, name, key, der(0xa3, sequence(address)));
  const certificate = sequence(body, ed25519, der(0x03, "\0", sign(null, body, privateKey)));
  return {
    key: privateKey.export({ type: "pkcs8", format: "pem" }),
    cert: new X509Certificate(certificate).toString(),
  };
}
