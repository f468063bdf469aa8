import { delimiter, join } from 'node:path';
import { inConfig, inData, inHome, userFolder } from '../sandbox/user-folders.ts';
import { gitSections, harmlessLines, harmlessToml, settingsFilesAt } from '../sandbox/user-settings.ts';
import type { Ecosystem } from './ecosystem.ts';
import { BUILD_FILES } from './java/tests.ts';
import { pattern, QUOTED } from './language.ts';

/** Source files of languages whose tests are not read one by one. */
export const OTHER_CODE = /\.(sh|bash|bats|rb|groovy|kts?|scala|php|cs|c|cc|cpp|exs?|swift|dart|lua|pl|t|zig|hs|clj)$/;

/** How the tests of those languages look. No parser reads them, so `tokens` finds their strings and comments. */
export const OTHER_TESTS = {
  files:
    /[a-z\d](Tests?|Spec|IT)\.(groovy|kt|scala|php|cs|swift)$|[_.](test|spec)\.(rb|exs|dart|lua|c|cc|cpp|clj|sh)$|\.bats$|\.\w*Tests\/.*\.cs$/,
  tokens: pattern(QUOTED, /\/\/.*|\/\*[^]*?\*\/|^[ \t]*# .*/),
  declaration: pattern(
    /@(?:Parameterized)?Test\b|@test\b|\[(?:Fact|Theory|Test|TestMethod)\b|\bTEST(?:_F|_P|_CASE)?\(/,
    /\b(?:def|func|function) test|^[ \t]*x?(?:it|test)[ (]+['"]/,
  ),
  disables: pattern(
    /@(?:[\w.]+\.)?(?:Disabled\w*|Ignore)\b|@Test\(.*enabled\s*=\s*false|[[,]\s*(?:Ignore|Explicit)[\](]|\[(?:Fact|Theory)\(.*\bSkip\s*=/,
    /\bAssert\.(?:Ignore|Inconclusive)\(|\bassume(?:True\(false|False\(true)|\bmarkTest(?:Skipped|Incomplete)\(|\bXCTSkip|\bGTEST_SKIP|\bDISABLED_\w/,
    /^[ \t]*(?:x(?:it|describe|context)|skip|pending)(?:[ (]+['"]|$)|@(?:module)?tag :skip|\bskip: (?:true|['"])/,
  ),
  buildFiles: new RegExp(`${BUILD_FILES.names.source}|\\.csproj$`),
  disablesInBuild: pattern(BUILD_FILES.disables, /<IsTestProject>\s*false/),
};

const MISE_IN_HOME = ['mise.toml', '.mise.toml'];

/**
 * Tools that belong to no ecosystem here: Bundler, sbt, conda, mise, asdf, git, C compilers and the like.
 * intray detects none of them, but a task's own setup and gates may run them.
 */
export const unsupported: Omit<Ecosystem, 'name' | 'detection'> = {
  install: {
    packages: /(^|\/)(vendor|\.?deps|\.bundle)$/,
    unreachable: /Connection refused|Could not resolve host/i,
  },

  checks: {
    programs: {
      test: /^(rspec|phpunit|ctest|bats)( |$)/,
      build: /^cmake --build /,
      lint: /^(rubocop|shellcheck)( |$)/,
    },
    launcher:
      /^(bundle exec|(mise|asdf) (exec|run)|conda run( -n \S+)?|composer( run)?|ruby|perl|php|artisan|dotnet|mix|swift|dart|flutter|bazel|docker|rails|stack|cabal|lein|meson)( -\S+)* /,
    targetRunner: /^(sbt|rake|just|task|ninja|zig) /,
    interpreters: ['ruby', 'perl'],
  },

  environment: {
    harmless:
      /^((ASDF|MISE|RBENV|SDKMAN)_\w+|DOTNET_ROOT|GIT_SSL_CAINFO|CC|CXX|AR|(C|CXX|CPP|LD)FLAGS|CPATH|PKG_CONFIG_PATH)$/,

    // mise asks before it reads a project's versions, and has never seen this folder.
    variables: ({ tree }) => ({ MISE_TRUSTED_CONFIG_PATHS: [tree, ...MISE_IN_HOME.map(inHome)].join(delimiter) }),

    toolFolders: () => [
      userFolder('ASDF_DATA_DIR', '.asdf'),
      join(userFolder('SDKMAN_DIR', '.sdkman'), 'candidates'),
      inData('mise'),
      inHome('.tool-versions'),
    ],

    settingsFiles: () => [
      ...settingsFilesAt(harmlessLines, inHome('.bundle/config')),
      ...settingsFilesAt(harmlessToml, inConfig('mise/config.toml'), ...MISE_IN_HOME.map(inHome)),
      ...settingsFilesAt(gitIdentity, inHome('.gitconfig'), inConfig('git/config')),
      ...settingsFilesAt(undefined, process.env.NETRC, ...['.netrc', '.gemrc', '.condarc'].map(inHome)),
    ],
  },
};

/** A test that makes a repository of its own needs an author for its commits. */
function gitIdentity(text: string): string {
  return gitSections(text, /^(user|init)$/i);
}
