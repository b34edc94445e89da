export default `
CREATE TABLE devices (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL UNIQUE COLLATE NOCASE,
  project TEXT,
  paired_at TEXT NOT NULL,
  away INTEGER NOT NULL DEFAULT 0,
  sent INTEGER NOT NULL DEFAULT 0,
  heard TEXT NOT NULL DEFAULT '{}',
  secrets BLOB NOT NULL
) STRICT;
CREATE TABLE offers (
  device TEXT NOT NULL,
  ticket TEXT NOT NULL,
  nonce TEXT,
  PRIMARY KEY (device, ticket)
) STRICT;
`;
