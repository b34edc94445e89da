import { once } from "node:events";
import { connect, type Socket, type TcpNetConnectOpts } from "node:net";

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

/** The options for a connection to the first of the addresses that answers. Its `host` only tells one list from another. */
export function resolvedAs(addresses: string[], port: number): TcpNetConnectOpts {
  const all = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  const host = `resolved ${addresses.toSorted().join(" ")}`;
  return { host, port, autoSelectFamily: true, lookup: (_name, _options, done) => process.nextTick(done, null, all) };
}

export async function connectTo(addresses: string[], port: number): Promise<Socket> {
  const socket = connect(resolvedAs(addresses, port));
  await once(socket, "connect");
  return socket;
}
