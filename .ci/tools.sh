# Sourced by .ci/run, or by hand: installs what the wider test suites need, and puts it on PATH.
pom="$(dirname "${BASH_SOURCE[0]}")/../test/ecosystems/java/pom.xml"
tools="${XDG_CACHE_HOME:-$HOME/.cache}/intray-ci/$(cat "${BASH_SOURCE[0]}" "$pom" | cksum | cut -d' ' -f1)"

if ! { command -v javac && command -v mvn; } > /dev/null; then
  apt-get update -qq
  apt-get install -y -qq default-jdk-headless maven > /dev/null
fi

if [ ! -e "$tools/ready" ]; then
  rm -rf "$tools"
  # The Java tests serve this repository on loopback. It fills while the rest installs.
  mkdir -p "$tools/seed/src/test/java"
  cp "$pom" "$tools/seed"
  echo 'class SeedTest { @org.junit.jupiter.api.Test void runs() {} }' > "$tools/seed/src/test/java/SeedTest.java"
  mvn -B -q -f "$tools/seed" -Dmaven.repo.local="$tools/maven" clean install &
  seeding=$!
  rust=$(command -v cargo > /dev/null || echo rust)
  micromamba create --yes --quiet --prefix "$tools/conda" --channel conda-forge \
    go uv mise pytest mypy ruff bun git-lfs valkey-server pueue poetry gitea $rust
  micromamba create --yes --quiet --prefix "$tools/node-24" --channel conda-forge nodejs=24
  ln -s "$tools/node-24/bin/node" "$tools/conda/bin/node-24"
  npm install --prefix "$tools/npm" --no-audit --no-fund \
    pnpm@10 yarn@1 jest@30 mocha@11 eslint@9 vitest@4 typescript@5 tsx@4
  npm install --prefix "$tools/berry" --no-audit --no-fund @yarnpkg/cli-dist@4
  ln -s "$tools/berry/node_modules/@yarnpkg/cli-dist/bin/yarn.js" "$tools/conda/bin/yarn-berry"
  npm install --prefix "$tools/claude" --ignore-scripts --no-audit --no-fund @anthropic-ai/claude-code@2
  micromamba create --yes --quiet --prefix "$tools/gradle" --channel conda-forge --no-deps gradle
  ln -s "$tools/gradle/bin/gradle" "$tools/conda/bin/gradle"
  # GitHub's description of its API. The whole package unpacks to 400 MB, so only one file is kept.
  npm pack --silent --pack-destination "$tools" @octokit/openapi@24
  tar -xzOf "$tools"/octokit-openapi-*.tgz package/generated/api.github.com.json > "$tools/github-api.json"
  wait "$seeding" && touch "$tools/ready"
fi
export INTRAY_TEST_MAVEN="$tools/maven" GITHUB_OPENAPI="$tools/github-api.json"
INTRAY_TEST_CLAUDE=$(echo "$tools"/claude/node_modules/@anthropic-ai/claude-code-*/claude)
export INTRAY_TEST_CLAUDE
export PATH="$tools/conda/bin:$tools/npm/node_modules/.bin:$PATH"

if ! { command -v chromium && command -v systemd-analyze && command -v make && command -v cc && command -v ssh-keygen && command -v gpg && ls /usr/lib/postgresql/*/bin/initdb; } > /dev/null; then
  apt-get update -qq
  apt-get install -y -qq chromium systemd make gcc openssh-client gnupg postgresql > /dev/null
fi
