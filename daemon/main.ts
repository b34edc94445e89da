#!/usr/bin/env node
import { loadBundle } from "./base/bundles.ts";

await loadBundle<typeof import("./rpc/run.ts")>("daemon").runDaemon();
