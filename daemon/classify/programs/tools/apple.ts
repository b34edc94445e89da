// Swift, Xcode and the tools around them, described from their manuals.
import type { Grammar } from "../../options.ts";
import type { Call } from "../../program.ts";
import { shown } from "../../words.ts";
import { passOn, passValue } from "./operands.ts";
import { judgeTargets } from "./targets.ts";
import { ruleNameOf, type Tool, tools } from "./tool.ts";

const SWIFT_PACKAGE: Tool = {
  flags: "-v|--verbose -q|--quiet --parallel --no-parallel --skip-build --build-tests --enable-code-coverage",
  values:
    "-c|--configuration -j|--jobs --filter --skip -s|--specifier --product --target --arch --num-workers --format",
  moves: "--package-path",
  fills: "--scratch-path|--build-path --cache-path",
  writes: "--xunit-output -o|--output-path",
  refused: `-Xswiftc -Xcc -Xcxx -Xlinker -Xmanifest -Xbuild-tools-swiftc -Xxcbuild --toolchain --toolset --destination
    --config-path --security-path --netrc-file`,
  whole: true,
};

const SWIFT_FORMAT: Tool = { flags: "-i|--in-place -r|--recursive", loads: "--configuration", rewrites: "-i" };

/** What xcodebuild does in place of an action. */
const QUESTIONS = ["-list", "-version", "-showsdks", "-showdestinations", "-showBuildSettings", "-showTestPlans"];

/** Not open: an option can make it export, upload, install components or change a developer account. */
const XCODEBUILD: Grammar = {
  whole: true,
  flags: `${QUESTIONS.join(" ")} -json -quiet -verbose -alltargets -parallelizeTargets -hideShellScriptEnvironment
    -showBuildTimingSummary -retry-tests-on-failure -disableAutomaticPackageResolution -skipPackageUpdates
    -onlyUsePackageVersionsFromResolvedFile -only-testing: -skip-testing:`,
  values: `-scheme -target -configuration -destination -destination-timeout -arch -jobs -testPlan -only-testing
    -skip-testing -enableCodeCoverage -parallel-testing-enabled -parallel-testing-worker-count -test-iterations
    -enableAddressSanitizer -enableThreadSanitizer`,
  settings: "-project -workspace -sdk -xctestrun -derivedDataPath -resultBundlePath -clonedSourcePackagesDirPath",
  refused: "-xcconfig -toolchain",
};

/** Any other build setting may name a compiler, a script or a place to write. */
const HARMLESS_SETTING =
  /^(CODE_SIGNING_(ALLOWED|REQUIRED)|ONLY_ACTIVE_ARCH|ENABLE_TESTABILITY|COMPILER_INDEX_STORE_ENABLE|\w+_TREAT_WARNINGS_AS_ERRORS)=(YES|NO)$|^CODE_SIGN_IDENTITY=-?$/;

function describeXcodebuild(call: Call): void {
  const words = call.words.map((word) => /^-(?:only|skip)-testing:/.exec(word)?.[0] ?? word);
  const args = call.parse(words, XCODEBUILD);
  for (const path of args.values("-project", "-workspace", "-sdk", "-xctestrun")) passOn(call, path);
  for (const folder of args.values("-derivedDataPath", "-resultBundlePath", "-clonedSourcePackagesDirPath")) {
    call.write(folder);
    passValue(call, folder);
  }
  const strange = args.operands.find((word) => word.includes("=") && !HARMLESS_SETTING.test(word));
  if (strange !== undefined) call.unvouchable(`${shown(strange)} may change what runs`);
  const actions = args.operands.filter((word) => !word.includes("="));
  if (actions.length > 0) judgeTargets(call, actions);
  else call.spell([args.last(...QUESTIONS) ?? "build"], ruleNameOf(call));
}

const XCRUN: Grammar = {
  whole: true,
  stop: true,
  flags: `-f|--find -n|--no-cache --show-sdk-path --show-sdk-version --show-sdk-build-version --show-sdk-platform-path
    --version`,
  settings: "--sdk",
};

function describeXcrun(call: Call): void {
  const args = call.parse(call.words, XCRUN);
  if (args.value("--sdk")?.includes("/")) call.unvouchable("it takes its tools from a folder");
  if (args.operands.length === 0 || args.has("-f")) call.spell(["--find"], ruleNameOf(call));
  else call.become(args.operands, { foreign: true });
}

export const APPLE = tools({
  swift: {
    commands: {
      "build test": SWIFT_PACKAGE,
      package: { ...SWIFT_PACKAGE, commands: { "describe dump-package show-dependencies clean": {} } },
      format: SWIFT_FORMAT,
      "package-registry": { sends: /^publish\b/ },
    },
  },
  "swift-format": SWIFT_FORMAT,
  swiftformat: {
    flags: "--lint --dryrun",
    loads: "--config",
    writes: "--output --report",
    rewrites: "always",
    checks: "--lint --dryrun",
  },
  swiftlint: {
    flags: "--fix|--autocorrect",
    loads: "--config",
    writes: "--output --write-baseline",
    rewrites: "--fix",
  },
  "xcbeautify xcpretty": { fills: "--report-path", writes: "-o|--output", refused: "-f|--formatter" },
  xcodebuild: { raw: describeXcodebuild },
  xcrun: { raw: describeXcrun },
  "altool notarytool": { raw: (call) => call.signal("remote_write") },
  "pod fastlane": { sends: /^(trunk|repo) push\b|\b(deliver|pilot|supply|release|beta)\b/ },
});
