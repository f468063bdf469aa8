import type { DetectedKind } from '../../ecosystems/ecosystem.ts';

/** What a command is for. `service` prepares a database, and `setup` is what intray does in its own way. */
export type Role = DetectedKind | 'format' | 'service' | 'setup' | 'rewrites' | 'browser' | 'unknown';

const JAVA_CHECK = String.raw`(?:clean|compile|test-compile|test|package|verify|check|build|assemble|[\w:]*(?:[cC]heck|Test))`;

/**
 * Each pattern is tried on a call without its launcher, and the first that fits decides. What it matches names the
 * tool, so two calls with the same match are the same program.
 */
const KNOWN: [Role, RegExp][] = [
  ['setup', /^\S+( \S+)? (--version|-V|version)$|^(node|npm|pnpm|yarn|ruby|php) -v$|^(go env|java -version)/],
  ['rewrites', /^\S+(?=.* (--write|--fix|--apply(-unsafe)?|--update-?[sS]napshots?|--snapshot-update)(=true)?( |$))/],
  ['rewrites', /^(prettier|gofmt|gofumpt|goimports)(?=.* -\w*w\w*( |$))|^(jest|vitest)(?=.* -u( |$))/],
  ['format', /^(prettier|oxfmt)(?=.* (--check|-c|--list-different|-l)( |$))|^(dprint check|biome format)/],
  ['format', /^(black|isort|ruff format|cargo fmt|rustfmt|deno fmt|taplo (fmt|format))(?=.* --check(-only)?( |$))/],
  ['format', /^ruff format(?=.* --diff( |$))|^go mod tidy(?= -diff$)/],
  ['rewrites', /^(prettier|oxfmt|dprint|black|isort|ruff format|cargo fmt|rustfmt|deno fmt|go fmt|go mod tidy)/],
  ['browser', /^(playwright test|cypress run|wdio|karma)/],
  ['typecheck', /^(tsc|tsgo|vue-tsc|svelte-check|tsd|astro check|nux[ti] typecheck|deno check|flow check)/],
  ['typecheck', /^(mypy|(based)?pyright|ty check|pyrefly check|cargo check)/],
  ['build', /^cargo (test|nextest run).* --no-run/],
  ['test', /^(vitest(?! (bench|init))|jest|mocha|lab|ava|tap|uvu|jasmine|(bun|deno|react-scripts) test)/],
  ['test', /^(node|tsx)(?=.* --test( |$))|^(pytest|unittest|(manage\.py|django-admin|django) test)/],
  ['test', /^(go test(?!.* -bench)|gotestsum|cargo (test|nextest run)|rspec|rails test|phpunit|mix test|dotnet test)/],
  [
    'test',
    new RegExp(`^(mvn|gradle)(?=( -\\S+)*( ${JAVA_CHECK}( -\\S+)*)+( pom\\.xml)?$)(?!.*(skipTests|test\\.skip))`),
  ],
  ['lint', /^(eslint|oxlint|biome(?= (ci|check|lint))|xo|standard|stylelint|(next|ng|deno) lint|knip|publint|attw)/],
  ['lint', /^(markdownlint(-cli2)?|cspell|sherif|depcheck|shellcheck|actionlint|yamllint|typos|rubocop)/],
  [
    'lint',
    /^(ruff(?= check| \.)|flake8|pylint|pycodestyle|pydocstyle|pyflakes|bandit|codespell(?!.* -w)|lint-imports)/,
  ],
  ['lint', /^manage\.py (check|makemigrations(?=.* --check))|^(prisma validate|drizzle-kit check)/],
  ['lint', /^(go vet|staticcheck|golangci-lint run|revive|cargo (clippy|doc|machete))/],
  ['build', /^((vite|next|nux[ti]|astro|nest|ng|react-router|react-scripts|go|cargo) build|tsup|tsdown|unbuild)/],
  ['build', /^(rollup|webpack(?! serve)|esbuild|svelte-kit sync|(next|react-router) typegen)/],
  [
    'service',
    /^(prisma (migrate (deploy|reset)|db (push|seed))|drizzle-kit (migrate|push)|knex (migrate:latest|seed:run))/,
  ],
  [
    'service',
    /^(sequelize(-cli)? db:(create|migrate)|node-pg-migrate up|typeorm\S*(?=.* migration:run)|dbmate (up|migrate))/,
  ],
  [
    'service',
    /^(manage\.py (migrate|collectstatic|compilemessages|createcachetable)|alembic upgrade|flask db upgrade|(cargo )?sqlx (migrate run|database (create|setup)))/,
  ],
  [
    'service',
    /^(diesel (setup|migration run)|(goose|(db-)?migrate)(?=.* up$)|(rails|rake) db:\S+|createdb|createuser|psql)/,
  ],
  ['service', /^(node|tsx|ts-node|python[\d.]*)(?=( -\S+)* \S*\b(migrate|seed)\.[cm]?(js|ts|py)$)/],
  [
    'setup',
    /^((npm|pnpm|yarn|bun) (ci|i|install|add|config|cache|store)|yarn(?=( -\S+)*$)|corepack|playwright install\S*)/,
  ],
  [
    'setup',
    /^(pip[\dx]?(?! run)|ensurepip|uv (sync|pip|venv|python|tool install)|(poetry|pdm|pipenv|bundle|composer) (install|sync|config)|venv)/,
  ],
  [
    'setup',
    /^(go (mod (download|verify)|install|get)|cargo (fetch|b?install)|rustup|apt(-get)?|apk|brew|coverage (xml|html|combine|report(?!.*fail-under)))/,
  ],
  ['setup', /^(echo|printf|set|true|ls|pwd|cat|which|sleep|mkdir|pg_isready|(source|\.) \S*activate)/],
];
const SAME_TOOL: Record<string, string> = {
  gotestsum: 'go test',
  'cargo nextest run': 'cargo test',
  'manage.py test': 'unittest',
};
const WHOLE_WORDS = KNOWN.map(([role, { source }]): [Role, RegExp] => [role, new RegExp(`(?:${source})(?= |$)`)]);

/** What only starts the program after it. */
export const PYTHON_LAUNCHER =
  /^(?:(?:uv|poetry|pdm|pipenv) run|uvx)(?: (?:--(?:with|extra|group|only-group|python)|-p) \S+| --[a-z-]+(?:=\S+)?)* /;
const LAUNCHERS = [
  /^(\w+=\S*|sudo|time|env|cross-env|bundle exec|corepack(?= (pnpm|yarn))) /,
  /^(npx|bunx|(npm|pnpm|yarn) exec|c8|nyc)( -\S+)* |^dotenvx?( run)?( \S+)*? -- /,
  /^(coverage run( -\S+)*?|python[\d.]*( -[WX] ?\S+| -[A-Zbu]+)*) (-m |(?=\S*manage\.py))/,
  /^@biomejs\/(?=biome )/,
  PYTHON_LAUNCHER,
  /^(\S*node_modules\/\.bin|\S*venv\/bin|(\.\/)?(vendor\/)?bin)\/|^\S*\/(?=manage\.py|mvnw|gradlew)/,
];

/** Options that change how a result is shown or split, and not what is checked. */
const REPORTING = new RegExp(
  ` (?:${[
    '--(?:reporters?|test-reporter\\S*|cov-report|junit-?xml|output-?[fF]ormat|outputFile\\S*|format|durations|tb|shard|max-?[wW]orkers|timeout)[= ]\\S+',
    '-(?:coverprofile|covermode|coverpkg|count|timeout)[= ]\\S+',
    '--(?:cov(?!-fail)|coverage|color|no-color|cache|pretty|watch|no-transfer)\\S*',
    '--(?:verbose|quiet|silent|ci|run|noEmit|no-fail-fast|locked|frozen|offline|batch-mode|no-daemon|diff|runInBand)?',
    '-(?:v+|q|r[a-zA-Z]|B|ntp|cover)|(?:--file|-f) pom\\.xml|\\./?|--manifest-path (?:\\./)?Cargo\\.toml|2>&1',
  ].join('|')})(?= |$)`,
  'g',
);

/** A call without whatever only starts it: "npx eslint ." is "eslint .". */
export function withoutLaunchers(call: string): string {
  const launcher = LAUNCHERS.find((pattern) => pattern.test(call));
  if (launcher) return withoutLaunchers(call.replace(launcher, ''));
  return call.replace(/^(mvn|gradle)w\b/, '$1').replace(/^cargo \+\S+/, 'cargo');
}

/** `check` is the same for two calls that check the same things. */
export function recognise(call: string): { role: Role; tool: string; check: string } {
  const check = call
    .replace(/^(vitest) run\b|^(biome) (?:ci|check)\b/, '$1$2')
    .replace(/^(cargo .*) --all(?= |$)/, '$1 --workspace')
    .replace(REPORTING, '');
  for (const [role, pattern] of WHOLE_WORDS) {
    const tool = pattern.exec(call)?.[0];
    if (tool) return { role, tool: SAME_TOOL[tool] ?? tool, check };
  }
  return { role: 'unknown', tool: check, check };
}
