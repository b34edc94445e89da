// node shim.mjs HOST SOCKET [--timeout=SECONDS] [--ambient] [--allow] [--paired] [--after] [--denial=JSON]
import { forward } from "./forward.ts";

const [host = "", socket = "", ...flags] = process.argv.slice(2);
await forward({ host, socket, flags });
