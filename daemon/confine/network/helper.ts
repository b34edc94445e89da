// A small process in a space's network. It makes sockets there and hands them to the daemon, which cannot enter that
// network itself. No confined process can see or signal it, and it ends when the daemon lets go of it.
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { clientInodeOf, loopbackListeners, type TcpConnection } from "./tcp-table.ts";

export type HelperRequest =
  | { ask: "listen" | "connect"; address: string; port: number }
  | { ask: "listeners" }
  | { ask: "client"; connection: TcpConnection };

async function socketFor({ ask, address, port }: Extract<HelperRequest, { port: number }>): Promise<Server | Socket> {
  if (ask === "listen") {
    const server = createServer().listen(port, address);
    await once(server, "listening");
    return server;
  }
  const socket = connect(port, address).pause();
  await once(socket, "connect");
  return socket;
}

process.on("message", async ({ id, request }: { id: number; request: HelperRequest }) => {
  if (request.ask === "listeners") process.send?.({ id, value: loopbackListeners() });
  else if (request.ask === "client") process.send?.({ id, value: clientInodeOf(request.connection) });
  else {
    const handle = await socketFor(request).catch(() => undefined);
    // Sending a socket gives it away. A server stays open here too, and would take some of its connections.
    process.send?.({ id }, handle, () => handle && "close" in handle && handle.close());
  }
});
process.on("disconnect", () => process.exit(0));
