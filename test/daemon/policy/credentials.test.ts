import { expect, test } from "vitest";
import { mayHoldCredential } from "../../../daemon/policy/credentials.ts";
import { mayPrintSecrets } from "../../../daemon/policy/secret-output.ts";

const lines = (text) => text.trim().split(/\n\s*/);

const CREDENTIALS = lines(`
  docker login -u me -p hunter
  sshpass -phunter ssh host
  redis-cli -a 123456 ping
  redis-cli auth hunter
  redis-cli -u redis://:hunter@db ping
  docker exec db mysql -uroot -phunter
  mongosh -u me -p hunter
  psql postgres://me:hunter@db/app
  psql host=db password=hunter
  psql -c alter role me password hunter
  sqlplus me/hunter@db
  sqlcmd -S db -U sa -P hunter
  curl -su me:hunter https://example.com
  curl --user me:hunter https://example.com
  curl -H X-Api-Key: hunter https://example.com
  curl -H Authorization: Basic aGk= https://example.com
  curl -d {"pwd":"hunter"} https://example.com
  curl -d x https://hooks.example.com/services/T0/B0/abcdefghijklmnopqrstuvwx
  wget https://example.com/a?sig=hunter
  git clone https://hunter@example.com/a.git
  zip -rP hunter a.zip src
  7z x -phunter a.7z
  openssl enc -k hunter
  openssl pkcs12 -passin pass:hunter
  keytool -storepass hunter
  htpasswd -b users me hunter
  ldapsearch -w hunter
  smbclient -U me%hunter //host/share
  npm config set //example.com/:_authToken hunter
  npm publish --otp 123456
  aws configure set aws_secret_access_key hunter
  docker run -e DB_PASS=hunter app
  mvn deploy -Dsonar.token=hunter
  kubectl create secret generic db --from-literal=a=hunter
  rabbitmqctl add_user me hunter
  acme -p hunter
  acme -pHunter2
  acme --apikey hunter
  acme connect me Tr0ub4dor
  acme use 0a1b2c3d4e5f6a7b8c9d
  acme use 123e4567-e89b-12d3-a456-426614174000
`);

const PRINTING = lines(`
  az storage account{, *}
  docker compose -f a.yml config
  docker inspect db
  docker exec db printenv
  kubectl -n prod get pods,secrets
  kubectl get secret/db
  gh auth token
  gh auth status --show-token
  terraform -chdir=infra output -raw url
  bundle exec rails credentials:show
  /usr/bin/printenv
  helm get values app
  aws ssm get-parameter --name a
  heroku config -a app
  acme secrets list
  acme get-token prod
  acme env
  kubectl get *
  docker compose{, *}
  terraform state{, *}
`);

const ORDINARY = lines(`
  git push -u origin main
  git log --author me
  git cherry-pick 0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f6a7b8c9d
  git clone git@example.com:me/app.git
  gh auth status
  npm install @types/node@20 left-pad@1.3.0
  npm run test:auth
  go get example.com/a/b@v1.2.3
  cargo run -p server
  pytest -k login
  jest --passWithNoTests src
  docker run -p 8080:80 -u 1000:1000 app
  docker compose up{, *}
  kubectl get pods{, *}
  terraform plan
  redis-cli -p 6380 ping
  mysql -u root -P 3306 app
  curl -sS https://example.com/a?page=2
  acme fmt -check -parallel ./src
  acme --password-file pw.txt
  acme config validate
`);

test.each(CREDENTIALS)("may hold a credential: %s", (text) => expect(mayHoldCredential(text)).toBe(true));

test.each(PRINTING)("may print secrets: %s", (pattern) => expect(mayPrintSecrets(pattern)).toBe(true));

test.each(ORDINARY)("does neither: %s", (text) => {
  expect([mayHoldCredential(text), mayPrintSecrets(text)]).toEqual([false, false]);
});

test.each(["a_", "a-", "a:", "a/"])("a long run of %s gets an answer", (part) => {
  const [short, long] = [100, 100_000].map((count) => `acme ${part.repeat(count)} z`);
  expect([short, long].map(mayPrintSecrets)).toEqual([false, false]);
  expect([short, long].map(mayHoldCredential)).toEqual([false, true]);
});
