import { once } from "node:events";
import { connect, type Socket } from "node:net";

/** Passes bytes both ways until both sides have finished. A fault on either side ends the other. */
export function relay(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.setNoDelay().on("error", () => to.destroy());
    from.on("close", () => to.destroySoon()).pipe(to);
    if (from.destroyed) to.destroy();
  }
}

/** Connects to the first of the addresses that answers. */
export async function connectTo(addresses: string[], port: number): Promise<Socket> {
  const all = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  const socket = connect({
    host: "resolved",
    port,
    autoSelectFamily: true,
    lookup: (_name, _options, done) => done(null, all),
  });
  await once(socket, "connect");
  return socket;
}
