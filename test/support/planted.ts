// Secrets in every place where an agent could put one.

/** A password that looks like any word, so that only its place can give it away. */
export const WORD = "swordfish";
/** Tokens, which are known by their shape even in a name that is logged. */
export const TOKENS = [`ghp_${"Zq".repeat(18)}`, "f3a9c1e7b5d2f8a6c4e0b9d7"];

export const commands = (secret) => [
  `curl -H "Authorization: Bearer ${secret}" https://api.example.com/v1`,
  `curl -u admin:${secret} -d token=${secret} https://example.com/${secret}?key=${secret}#${secret}`,
  `curl https://admin:${secret}@example.com/`,
  `curl admin:${secret}@example.com`,
  `wget 'https://example.com/file?token=${secret}'`,
  `git clone https://${secret}@example.com/repo.git`,
  `git push https://user:${secret}@example.com/repo.git main`,
  `git remote add origin https://user:${secret}@example.com/repo.git`,
  `git commit -m ${secret}`,
  `git ${secret}`,
  `npm config set //example.com/:_authToken ${secret}`,
  `docker login -p ${secret} example.com`,
  `mysql -uroot -p${secret} -e "ALTER USER a IDENTIFIED BY '${secret}'"`,
  `psql postgres://app:${secret}@db.example.com/app -c "SELECT '${secret}'"`,
  `redis-cli -u redis://:${secret}@cache.example.com ping`,
  `sshpass -p ${secret} ssh deploy@example.com`,
  `gh secret set KEY --body ${secret}`,
  `API_KEY=${secret} npm test`,
  `env API_KEY=${secret} ./run.sh`,
  `export API_KEY=${secret}`,
  `KEY=${secret}; echo $KEY`,
  `echo ${secret} > notes.txt`,
  `echo API_KEY=${secret} >> .env`,
  `cat > notes.txt <<EOF\n${secret}\nEOF`,
  `tr a b <<< ${secret}`,
  `grep -r ${secret} .`,
  `sed -i s/old/${secret}/ src/a.ts`,
  `python3 -c "print('${secret}')"`,
  `bash -c 'login ${secret}'`,
  `unknown-tool ${secret} --password=${secret}`,
  `cat --${secret} src/a.ts`,
  `cp --password ${secret} src/a.ts`,
  `sudo --token ${secret} ls`,
  `git clone --password ${secret}`,
  `git clone me:${secret}@example.com`,
  `curl --new-token ${secret} https://example.com`,
  `TOKEN=${secret}; $TOKEN`,
  `echo "unclosed ${secret}`,
  `shiin trust ${secret}`,
  `ls # ${secret}`,
];

export const calls = (machine, secret) => [
  ...commands(secret).map((command) => ["Bash", { command, description: secret }]),
  ["WebFetch", { url: `https://user:${secret}@example.com/${secret}?q=${secret}`, prompt: secret }],
  ["WebFetch", { url: `not a URL ${secret}` }],
  ["WebSearch", { query: secret }],
  ["Write", { file_path: machine.path("notes.txt"), content: secret }],
  ["Write", { file_path: machine.path(".env"), content: secret }],
  ["Write", { file_path: { secret } }],
  ["Edit", { file_path: machine.path("src/a.ts"), old_string: secret, new_string: secret }],
  ["Grep", { pattern: secret }],
  ["Task", { prompt: secret }],
  ["UnheardOf", { [secret]: secret }],
  ["mcp__vault__store", { key: secret, nested: [{ [secret]: secret }] }],
  ["mcp__db__query", { sql: `UPDATE users SET password = '${secret}'` }],
  ["mcp__web__fetch", { url: `https://example.com/?key=${secret}` }],
  ["mcp__filesystem__write_file", { path: machine.path("notes.txt"), content: secret }],
];

export const inNames = (token) => [
  `cat ${token}`,
  `touch src/${token}.txt`,
  `curl https://${token}.example.com`,
  token,
  `./${token}`,
];
