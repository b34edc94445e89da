import { spawnSync } from "node:child_process";

export const canConfine =
  spawnSync("bwrap", "--unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc true".split(" ")).status ===
  0;
