# Sourced by .ci/run, or by hand: installs what the wider test suites need, and puts it on PATH.
pom="$(dirname "${BASH_SOURCE[0]}")/../test/ecosystems/java/pom.xml"
tools="${XDG_CACHE_HOME:-$HOME/.cache}/intray-ci/$(cat "${BASH_SOURCE[0]}" "$pom" | cksum | cut -d' ' -f1)"

# The languages are the machine's own.
for program in go cargo javac mvn python3; do
  command -v "$program" > /dev/null || { echo "The wider test suites need $program on PATH" >&2; return 1; }
done

# A subshell stops at the first error without ending the shell that sourced this. Its lock makes a second install wait.
mkdir -p "$(dirname "$tools")"
(
  set -e
  flock 9
  [ ! -e "$tools/ready" ] || exit 0
  rm -rf "$tools"
  # The Java tests serve this repository on loopback. It fills while the rest installs.
  mkdir -p "$tools/seed/src/test/java"
  cp "$pom" "$tools/seed"
  echo 'class SeedTest { @org.junit.jupiter.api.Test void runs() {} }' > "$tools/seed/src/test/java/SeedTest.java"
  mvn -B -q -f "$tools/seed" -Dmaven.repo.local="$tools/maven" clean install &
  seeding=$!
  micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge \
    mise bun git-lfs valkey-server pueue gitea
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet --disable-pip-version-check uv pytest mypy ruff poetry
  # Projects pin older versions of Node, whose test runner prints other formats.
  micromamba create --yes --quiet --prefix "$tools/node-20" --channel conda-forge nodejs=20
  ln -s "$tools/node-20/bin/node" "$tools/conda/bin/node-20"
  npm install --prefix "$tools/npm" --no-audit --no-fund pnpm yarn jest mocha eslint vitest typescript tsx prettier @biomejs/biome
  # Up to version 10, pnpm takes its settings from other variables.
  npm install --prefix "$tools/pnpm-10" --no-audit --no-fund pnpm@10
  npm install --prefix "$tools/berry" --no-audit --no-fund @yarnpkg/cli-dist
  ln -s "$tools/berry/node_modules/@yarnpkg/cli-dist/bin/yarn.js" "$tools/conda/bin/yarn-berry"
  npm install --prefix "$tools/claude" --ignore-scripts --no-audit --no-fund @anthropic-ai/claude-code
  micromamba create --yes --quiet --prefix "$tools/gradle" --channel conda-forge --no-deps gradle
  ln -s "$tools/gradle/bin/gradle" "$tools/conda/bin/gradle"
  # GitHub's description of its API. The whole package unpacks to 400 MB, so only one file is kept.
  npm pack --silent --pack-destination "$tools" @octokit/openapi
  tar -xzOf "$tools"/octokit-openapi-*.tgz package/generated/api.github.com.json > "$tools/github-api.json"
  wait "$seeding"
  touch "$tools/ready"
) 9> "$tools.lock"
[ -e "$tools/ready" ] || return 1
export INTRAY_TEST_PNPM_10="$tools/pnpm-10/node_modules/.bin"
export INTRAY_TEST_MAVEN="$tools/maven" GITHUB_OPENAPI="$tools/github-api.json"
INTRAY_TEST_CLAUDE=$(echo "$tools"/claude/node_modules/@anthropic-ai/claude-code-*/claude)
export INTRAY_TEST_CLAUDE
export PATH="$tools/python/bin:$tools/conda/bin:$tools/npm/node_modules/.bin:$PATH"

if ! { command -v chromium && command -v systemd-analyze && command -v make && command -v cc && command -v ssh-keygen && command -v gpg && ls /usr/lib/postgresql/*/bin/initdb; } > /dev/null; then
  apt-get update -qq
  apt-get install -y -qq chromium systemd make gcc openssh-client gnupg postgresql > /dev/null
fi
