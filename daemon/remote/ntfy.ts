// The approver's ntfy client, as this machine uses it: through the person's proxy.
import { sendWith } from "../../client/approver/ntfy.ts";
import type { WebRequest } from "../base/outbound.ts";

export { DeliveryError, deliver, publishSealed, Subscription, topicUrl } from "../../client/approver/ntfy.ts";

sendWith(async (url, init) => (await import("../base/outbound.ts")).webFetch(url, init as WebRequest));
