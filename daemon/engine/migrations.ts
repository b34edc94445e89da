// Where the common frameworks keep a database's migrations.

export const SCHEMA_CHANGE = "db.schema_change";

/** The last name of each such folder. */
export const MIGRATION_NAMES = ["[mM]igrations", "migration", "migrate", "versions", "changelog", "drizzle"];

const FOLDER = /\/([mM]igrations|(db|ent|database)\/(migration|migrate|changelog)|alembic\/versions|drizzle)(\/|$)/;
/** Copies that a build or an install makes, and prose about migrating. */
const ELSEWHERE = /\/(node_modules|site-packages|vendor|dist|build|target|obj|__pycache__|docs?|\.git)(\/|$)/;

/** Whether a path is such a folder of the workspace, or lies in one. */
export function isMigration(path: string, root: string): boolean {
  if (!path.startsWith(`${root}/`)) return false;
  const rest = path.slice(root.length);
  const at = rest.search(FOLDER);
  return at >= 0 && !ELSEWHERE.test(rest.slice(0, at)) && !rest.includes("/__pycache__");
}
