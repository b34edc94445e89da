// curl and wget. With the options listed here, a request and its files are all they do. Any other option is unknown.
import { basename, join } from "node:path";
import { atPort, pathOfFileUrl } from "../../network.ts";
import type { Args } from "../../options.ts";
import type { Call, Programs } from "../../program.ts";
import { isKnown } from "../../words.ts";
import { noticeSocket } from "./control.ts";

/** Reports one URL. Another protocol than HTTP can say anything to a server, so it is a connection. */
function request(call: Call, url: string, method: string, args: Args): void {
  const path = pathOfFileUrl(url);
  if (path !== undefined) {
    if (/[{[]/.test(url)) call.unknown("its URL is a pattern");
    call[args.has("--upload-file") ? "write" : "read"](path);
  } else if (/^(?!https?:)[a-z][\w+.-]*:\/|^(dict|ftp|imap|ldap|pop3|smtp)\./i.test(url)) {
    call.connect(url, method === "GET" ? {} : { signals: ["remote_write"] });
  } else call.fetch(url, method, mayLogIn(url, args) ? { login: true } : {});
}

const LOGIN_OPTIONS =
  "--user --password --oauth2-bearer --cookie --load-cookies --netrc --netrc-file --url-query --get";

function mayLogIn(url: string, args: Args): boolean {
  const isUsual = (header: string) =>
    /^(?:accept|content-type|user-agent|x-github-api-version):[^\r\n]*$/i.test(header);
  const breaksLine = args.options.some(({ value = "" }) => /[\r\n]/.test(value));
  const isInUrl = /^(?:\w+:\/\/)?[^/]*@|[?&][^=&]*(?:token|secret|%)/i.test(url);
  return isInUrl || breaksLine || args.has(...LOGIN_OPTIONS.split(" ")) || !args.values("--header").every(isUsual);
}

function noteProxies(call: Call, named: string[]): void {
  const set = [...call.env].flatMap(([name, value]) => (/^(https?|all)_proxy$/i.test(name) && value ? value : []));
  for (const proxy of [...named, ...set]) if (proxy !== "") call.connect(atPort(proxy, []));
}

function readInput(call: Call, file: string | undefined): void {
  if (file === "-" || file === ".") call.stdin();
  else if (file) call.read(file);
}

const fileNameOf = (url: string) => basename(url.replace(/[?#].*$/s, "").replace(/^(\w+:\/\/)?[^/]*/, ""));

const BODIES = ["--data", "--data-raw", "--data-urlencode", "--form", "--form-string", "--upload-file"];

/** The files that curl's options name with `@` or `<`. */
function filesSent(args: Args): (string | undefined)[] {
  return [
    ...args.values("--data", "--header", "--write-out").map((value) => /^@(.*)/s.exec(value)?.[1]),
    ...args.values("--data-urlencode", "--url-query").map((value) => /^[^=@]*@(.*)/s.exec(value)?.[1]),
    ...args.values("--form").flatMap((value) => /^[^=]*=[@<]([^;]*)/.exec(value)?.[1]?.replaceAll('"', "").split(",")),
    ...args.values("--cookie").filter((value) => !value.includes("=")),
    ...args.values("--upload-file"),
  ];
}

function describeCurl(call: Call, args: Args): void {
  const urls = [...args.operands, ...args.values("--url")];
  const sends = args.has(...BODIES) && (!args.has("--get") || args.has("--form", "--form-string", "--upload-file"));
  // With another `Host`, a shared front end hands the request to a site that no rule allowed.
  const overridden = args.values("--header").some((header) => /^(@|x-(http-)?method|host\s*:)/i.test(header));
  const named = args.value("--request") ?? "GET";
  const method = (sends || overridden) && /^(GET|HEAD|OPTIONS)$/i.test(named) ? "POST" : named;
  for (const url of urls) request(call, url, method, args);
  noteProxies(call, args.values("--proxy"));
  for (const file of filesSent(args)) readInput(call, file);
  if (args.has("--netrc")) call.read(join(call.places.home, ".netrc"));
  for (const socket of args.values("--unix-socket")) {
    noticeSocket(call, socket);
    call.unknown("it talks to a Unix socket");
  }
  const outputs = [...args.values("--output"), ...(args.has("--remote-name") ? urls.map(fileNameOf) : [])];
  const folder = args.value("--output-dir");
  for (const file of outputs) if (file !== "-") call.write(folder === undefined ? file : `${folder}/${file}`);
  const isPattern = (text: string) => !args.has("--globoff") && /[{[]/.test(text);
  if (
    outputs.some((file) => /#\d/.test(file) || (args.has("--remote-name") && urls.some(isPattern))) ||
    args.values("--upload-file").some(isPattern) ||
    args.values("--write-out").some((format) => /^@|%output\{/.test(format)) ||
    args.values("--form").some((field) => /;\s*headers=[@<]/.test(field))
  ) {
    call.unknown("which files it uses is decided at run time");
  }
}

function describeWget(call: Call, args: Args): void {
  const named = args.value("--method") ?? "GET";
  const isRedirected = args.values("--header").some((header) => /^host\s*:/i.test(header));
  const method =
    (args.has("--post-data", "--post-file") || isRedirected) && /^(GET|HEAD|OPTIONS)$/i.test(named) ? "POST" : named;
  noteProxies(call, []);
  for (const url of args.operands) {
    request(call, url, method, args);
    if (args.has("-O", "--spider") || !isKnown(url)) continue;
    // Wget decodes escapes in the name, and keeps the query.
    if (/[%?]/.test(url)) call.unknown("which file it writes is decided at run time");
    call.write(join(args.value("-P") ?? ".", url.endsWith("/") ? "index.html" : fileNameOf(url) || "index.html"));
  }
}

export const WEB: Programs = {
  curl: {
    kind: "plain",
    options: {
      flags: `-s|--silent -S|--show-error -f|--fail --fail-with-body -L|--location -i|--include|--show-headers -I|--head
        -v|--verbose -k|--insecure -N|--no-buffer -g|--globoff -G|--get -O|--remote-name|--remote-name-all -q|--disable
        -n|--netrc|--netrc-optional -#|--progress-bar --no-progress-meter -4|--ipv4 -6|--ipv6 -0|--http1.0 --http1.1 --http2
        --http2-prior-knowledge --compressed --create-dirs --retry-connrefused --retry-all-errors --path-as-is --raw
        --tlsv1.2 --tlsv1.3 --no-keepalive -V -h`,
      values:
        "-m|--max-time --connect-timeout --retry --retry-delay --retry-max-time --max-redirs --max-filesize --limit-rate",
      settings: `-X|--request -H|--header -d|--data|--data-binary|--data-ascii|--json --data-raw --data-urlencode --url-query
        -F|--form --form-string -T|--upload-file -b|--cookie -w|--write-out -o|--output --output-dir --url -x|--proxy
        --unix-socket|--abstract-unix-socket -u|--user -A|--user-agent -e|--referer -r|--range -C|--continue-at --noproxy
        --oauth2-bearer --proto`,
      reads: "--cacert --netrc-file",
      writes: "-D|--dump-header -c|--cookie-jar --trace --trace-ascii --stderr",
    },
    describe: describeCurl,
  },
  wget: {
    kind: "plain",
    options: {
      flags: `-q|--quiet -v|--verbose -n --no-verbose -S|--server-response -c|--continue --spider --no-check-certificate
        --show-progress --retry-connrefused -4 -6`,
      values: "-T|--timeout -t|--tries -w|--wait --waitretry --max-redirect --progress",
      settings: "-P|--directory-prefix --method --post-data|--body-data --header -U|--user-agent --user --password",
      reads: "--post-file|--body-file --load-cookies",
      writes: "-O|--output-document -o|--output-file -a|--append-output --save-cookies",
    },
    describe: describeWget,
  },
};
