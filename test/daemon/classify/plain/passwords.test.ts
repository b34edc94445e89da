import { describe, expect, test } from "vitest";
import { redactEffect, surroundingsOf } from "../../../../daemon/audit/redact.ts";
import { fixture, PROJECT, table } from "../../../support/classify.ts";

const { look, places } = fixture(PROJECT);

describe("a password is no path, unless a file has its name", () =>
  table(
    look,
    `
    zip -P swordfish out.zip a.txt             =>  create out.zip, read a.txt
    zip -rqP swordfish out.zip a.txt           =>  create out.zip, read a.txt
    zip --password swordfish out.zip a.txt     =>  create out.zip, read a.txt
    zip -P .env out.zip a.txt                  =>  create out.zip, read a.txt, operand .env
    unzip -l -P swordfish a.zip                =>  read a.zip
    unzip -Plpt a.zip                          =>  read a.zip, write ., tool unzip -Plpt a.zip
    cp --password swordfish a.txt new          =>  read a.txt, create new, unknown
    tar --passphrase swordfish -cf x.tar a.txt =>  read a.txt, create x.tar, unknown
    cat --token .env                           =>  operand .env, unknown
    other --password swordfish                 =>  tool other --password swordfish
    other --password .env                      =>  operand .env, …
    7z a -pswordfish x.7z                      =>  tool 7z a -pswordfish x.7z
    openssl enc -pass pass:swordfish           =>  tool openssl enc -pass pass:swordfish
    openssl enc -pass file:.env                =>  operand .env, …
    `,
  ));

const LINES = [
  ...["zip -P % out.zip a.txt", "unzip -P % a.zip", "7z x -p% a.7z", "sh -c 'zip -P % out.zip a.txt'"],
  ...["git clone --password % x", "git log --token %", "rsync --password % a.txt b", "curl --new-token % example.com"],
  ...["touch a.txt --password %", "npx prettier --write --api-key %", "wget --proxy-pass % example.com"],
  ...["scp --passphrase % a.txt host:", "ssh --password % host", "mysql -p % app", "sshpass -p % ssh host"],
];

test.each(["swordfish", "sword.fish", "sword/fish", '"sword fish"', "x@swordfish"])(
  "the password %s is in no logged effect",
  async (password) => {
    const leaks = [];
    for (const line of LINES.map((each) => each.replace("%", password))) {
      const around = surroundingsOf(places.root, line);
      const logged = (await look(line)).effects.map((effect) => redactEffect(effect, effect.action_type, around));
      if (/sword|fish/.test(JSON.stringify(logged))) leaks.push(line);
    }
    expect(leaks).toEqual([]);
  },
);
