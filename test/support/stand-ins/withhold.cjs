// Preloaded into a daemon. As macOS does to a background process, it lets WITHHELD and all below it be seen but not opened.
const fs = require("node:fs");

for (const name of ["openSync", "opendirSync", "readdirSync", "readFileSync"]) {
  const real = fs[name];
  fs[name] = (path, ...rest) => {
    if (!`${path}/`.startsWith(`${process.env.WITHHELD}/`)) return real(path, ...rest);
    throw Object.assign(new Error(`EPERM: operation not permitted, ${path}`), { code: "EPERM" });
  };
}
require("node:module").syncBuiltinESMExports();
