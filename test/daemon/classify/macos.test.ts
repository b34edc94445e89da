// macOS's everyday commands. Where GNU's program of the same name reads a line otherwise, both readings count.
import { expect, onTestFinished, test, vi } from "vitest";
import { fixture, PROJECT, table } from "../../support/classify.ts";

const { look } = fixture(PROJECT);

table(
  look,
  `
  sed -i .bak 's/a/b/' a.txt                 => read a.txt, write a.txt, create a.txt.bak
  sed -Ei _old '1r .env' a.txt               => read .env, read a.txt, write a.txt, create a.txt_old
  sed -i .env -e p a.txt                     => read .env, write .env, create a.txt.env, …
  sed -e p -i .env a.txt                     => read .env, write .env, create a.txt.env, …
  sed p -i .env                              => read .env, write .env
  sed -i .bak a.txt .env -e p                => read .env, write .env, …
  sed -i ./../x p a.txt                      => unknown, …
  stat -f%z a.txt; stat -f '%Sm' -t %Y a.txt =>
  date -j -f %Y-%m-%d 2026-01-01 +%s         =>
  date -ju -v-1d 010100002026                =>
  date -f .env                               => read .env
  date -f %Y 2026                            => unknown, …
  date 010100002026 -j                       => unknown
  date -d -j 010100002026                    => unknown
  sysctl -n hw.ncpu machdep.cpu.brand_string =>
  sysctl kern.maxfiles=1                     => tool sysctl kern.maxfiles=1
  sysctl -n net.ipv4.tcp_fastopen_key        => tool sysctl -n net.ipv4.tcp_fastopen_key
  sysctl -p a.txt                            => tool sysctl -p a.txt, …
  cat .env$(sysctl -n hw.ncpu)               => read .env, …
  swift test -c release --filter A.b/c       => tool swift test -c release --filter A.b/c
  swift test -Xswiftc -load-plugin-library   => unknown
  swiftformat a.txt                          => write a.txt, …
  xcodebuild -scheme A clean test -only-testing:A/b  => tool xcodebuild clean, tool xcodebuild test
  xcodebuild -scheme -only-testing:A archive => tool xcodebuild archive
  xcodebuild test CC=./cc                    => tool! xcodebuild test
  xcodebuild test -allowProvisioningUpdates  => unknown
  xcrun --sdk iphoneos swift build           => tool swift build
  `,
);

test("on macOS, a script after a suffix that GNU would take for the script is not missed", async () => {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  onTestFinished(() => platform.mockRestore());
  const lines = [
    "sed -i p '1r .env' a.txt",
    "sed -i p 'w out' a.txt",
    "sed -i s/a/b/ a.txt b.txt",
    "sed -i .bak s/w/r/ a.txt",
  ];
  const results = [];
  for (const line of lines) results.push((await look(line)).unknown);
  expect(results).toEqual([true, true, false, false]);
});
