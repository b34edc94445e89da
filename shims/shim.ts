// node shim.mjs HOST SOCKET [--timeout=SECONDS] [--ambient] [--allow] [--paired] [--after] [--denial=JSON]
import { accountHome } from "./account.ts";
import { forward } from "./forward.ts";

const [host = "", socket = "", ...flags] = process.argv.slice(2);
await forward({ host, socket: socket === "-" ? `${accountHome()}/.shiin/runtime/shiind.sock` : socket, flags });
