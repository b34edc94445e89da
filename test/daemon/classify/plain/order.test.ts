// The BSD programs of macOS stop reading options at the first operand, and GNU's do not. Both readings count.
import { describe } from "vitest";
import { fixture, PROJECT, table } from "../../../support/classify.ts";

const { look } = fixture(PROJECT);

describe("a value that BSD takes for a file", () =>
  table(
    look,
    `
    head a.txt -n .env                    =>  read a.txt, read .env
    tail a.txt -c to-env                  =>  read a.txt, read .env
    cut -c1 a.txt -d .env                 =>  read a.txt, read .env
    paste a.txt -d b.txt                  =>  read a.txt, read b.txt
    nl a.txt -s ~/.ssh/key                =>  read a.txt, read ~/.ssh/key
    fold a.txt -w .env                    =>  read a.txt, read .env
    sort a.txt -k .env                    =>  read a.txt, read .env
    grep x a.txt -e .env                  =>  read x, read a.txt, read .env
    sed 'w new' -e p                      =>  read w new, create new, …
    tar cf x.tar a.txt --owner .env       =>  create x.tar, read a.txt, read .env
    touch a.txt -t new                    =>  write a.txt, create new
    touch a.txt -r b.txt                  =>  write a.txt, write b.txt
    mkdir new -m ../other                 =>  create new, create ~/other
    install a.txt b.txt -m empty          =>  create empty/a.txt, …
    mktemp aXXX --suffix .mcp.json        =>  create .mcp.json, …
    head a.txt -n "$N"                    =>  read a.txt, unknown
    `,
  ));

describe("of two options for one setting, the last counts", () =>
  table(look, "mktemp -p src --tmpdir  =>  create $TMPDIR/tmp.XXXXXXXXX1"));

describe("a POSIX shell takes the name in a redirection as it is", () =>
  table(
    look,
    `
    cat < [a].txt                         =>  read a.txt, read [a].txt
    sh -c 'v="a b"; echo > $v'            =>  create a, create b, create a b
    `,
  ));

describe("an ordinary GNU line gains nothing", () =>
  table(
    look,
    `
    head a.txt -n 5                       =>  read a.txt
    head a.txt -n $((2 + 3))              =>  read a.txt
    cut a.txt -d / -f 2                   =>  read a.txt
    cut a.txt -d '' -f 2                  =>  read a.txt
    uniq a.txt -c                         =>  read a.txt
    xxd a.txt -l 32                       =>  read a.txt
    mkdir new -p -m 755                   =>  create new
    rm a.txt -f                           =>  delete a.txt
    cp a.txt new -v                       =>  read a.txt, create new
    chmod 600 a.txt -v                    =>  chmod a.txt
    sed s/a/b/ a.txt -i                   =>  read a.txt, write a.txt
    curl localhost -o new                 =>  create new, net.fetch http://localhost/
    date +%s -u                           =>
    grep -r x src/lib --exclude .env      =>  read src/lib/c.ts
    `,
  ));
