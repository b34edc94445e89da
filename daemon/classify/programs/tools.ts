import type { Programs } from "../program.ts";
import { APPLE } from "./tools/apple.ts";
import { CLOUD } from "./tools/cloud.ts";
import { CONTAINERS } from "./tools/containers.ts";
import { DATABASES } from "./tools/databases.ts";
import { GH } from "./tools/gh.ts";
import { GIT } from "./tools/git/index.ts";
import { GO } from "./tools/go.ts";
import { JAVASCRIPT } from "./tools/javascript.ts";
import { JVM } from "./tools/jvm.ts";
import { OTHERS } from "./tools/others.ts";
import { PACKAGES } from "./tools/packages.ts";
import { PYTHON } from "./tools/python.ts";
import { REMOTE } from "./tools/remote.ts";
import { RUBY } from "./tools/ruby.ts";
import { RUNNERS } from "./tools/runners.ts";
import { RUST } from "./tools/rust.ts";
import { SERVICES } from "./tools/services.ts";
import { TARGETS } from "./tools/targets.ts";
import { WEB } from "./tools/web.ts";

/** Programs that run code or helpers which cannot be seen, and those that reach other machines. */
export const TOOLS: Programs = {
  ...GIT,
  ...GH,
  ...RUNNERS,
  ...TARGETS,
  ...PACKAGES,
  ...JAVASCRIPT,
  ...PYTHON,
  ...GO,
  ...RUST,
  ...JVM,
  ...RUBY,
  ...APPLE,
  ...WEB,
  ...REMOTE,
  ...DATABASES,
  ...CONTAINERS,
  ...CLOUD,
  ...SERVICES,
  ...OTHERS,
};
