// Whether the person would hear of a hold where they asked to.
import { lastValidConfig } from "../../base/config.ts";
import { allDevices, readDeviceSecrets } from "../../store/devices.ts";
import type { Here } from "../../workspace/workspace.ts";
import { type InstallFinding, ok, warning } from "../findings.ts";
import { refreshDaemon } from "../service/refresh.ts";

export async function checkRemote({ home, store }: Here): Promise<InstallFinding[]> {
  const devices = allDevices(store);
  const settings = Object.entries(lastValidConfig(home).notify).flatMap(([name, value]) => (value ? name : []));
  const names = [...settings, ...devices.map(({ name, away }) => (away ? `${name} (you are away)` : name))];
  if (names.length === 0) return [];
  const lost = devices.filter(({ id }) => !readDeviceSecrets(store, id));
  const warnings = [
    ...lost.map(({ name }) =>
      warning("notify", `${name}'s keys were lost with state.key.`, "Remove it, and pair it again."),
    ),
    ...((await refreshDaemon(home)) ?? []).map(({ name, fault }) =>
      warning("notify", `${name}: ${fault}`, "Mend that. `shiin remote test` tries again."),
    ),
  ];
  return warnings.length > 0 ? warnings : [ok("notify", names.join(", "))];
}
