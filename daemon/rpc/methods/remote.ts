import { Code, messageOf, ShiinError } from "../../../proto/codes.ts";
import type { NewDevice } from "../../../proto/remote.ts";
import { isSecureUrl } from "../../../proto/urls.ts";
import { pairDevice } from "../../operator/devices.ts";
import type { Methods } from "../method.ts";
import { forOperator } from "./approvals.ts";

export const remoteMethods: Methods = {
  "shiin.remote.pair": forOperator<NewDevice>("pair", async (operator, device, { remote }) => {
    if (![device.secrets.server, device.secrets.page].every(isSecureUrl)) {
      throw new ShiinError(Code.invalidInput, "The server and the page must be HTTPS URLs, or HTTP on loopback.");
    }
    const paired = await operator.make(pairDevice(device));
    await remote?.refresh();
    // The first message is how the device learns that it is paired.
    const fault = await remote?.linkTo(paired.id)?.publish().catch(messageOf);
    return { ...paired, fault };
  }),

  /** It changes nothing itself, so it needs no credential. */
  async "shiin.remote.refresh"(_, { remote }) {
    await remote?.refresh();
    return { unreached: remote?.unreached() ?? [] };
  },
};
