/**
 * `maven-fetch base PHASE [GOAL...]` fetches what a build needs, and `maven-fetch added` what grafted POMs ask for.
 * Plugins fetch much only as they run, which `dependency:go-offline` misses. So the base is built, with a filter that
 * matches no test method: Surefire then fetches its provider and runs nothing.
 */
export const MAVEN_FETCH = String.raw`#!/bin/sh
mode=$1 phase=$2
log=$(mktemp) || exit
plugin=org.apache.maven.plugins:maven-dependency-plugin:3.8.1
repository=$(dirname "$0")/../repository

run() {
  mvn -B -q -Dmaven.install.skip -Dgpg.skip -Dmaven.javadoc.skip \
    -Dmaven.compiler.failOnError=false -Dmaven.test.failure.ignore \
    '-Dtest=*Test*#intrayRunsNoTest' '-Dit.test=*IT*#intrayRunsNoTest' -DfailIfNoTests=false -Dit.failIfNoSpecifiedTests=false \
    -Dsurefire.failIfNoSpecifiedTests=false -Dfailsafe.failIfNoSpecifiedTests=false "$@" > "$log" 2>&1
}

# Any other failure is the project's own, and is for the gates to show.
require() {
  run "$@" && return
  status=$?
  grep -v '[[:space:]]at [a-z].*(' "$log" | tail -n 40
  [ $status = 127 ] && exit 127
  grep -Eq 'BUILD FAILURE|^.{0,12}ERROR' "$log" || exit $status
  grep -Eq 'ERROR.*(Could not (resolve|transfer|find artifact|collect)|not be resolved|Non-resolvable)' "$log" && exit 1
  return 1
}

get() {
  [ -e "$repository/$1/$2/$3/$2-$3.jar" ] || run -N "$plugin:get" "-Dartifact=$(echo "$1" | tr / .):$2:$3"
}

# For each version of one jar that is there, gets that version of another.
match() {
  for jar in "$repository/$1/$2"/*/*.jar; do
    [ -e "$jar" ] && get "$1" "$3" "$(basename "$(dirname "$jar")")"
  done
}

# What Surefire would fetch on meeting its first test, or a new version of JUnit.
providers() {
  surefire=org/apache/maven/surefire
  if [ -d "$repository/org/junit/jupiter" ]; then match $surefire maven-surefire-common surefire-junit-platform; fi
  if [ -d "$repository/junit/junit" ]; then match $surefire maven-surefire-common surefire-junit4; fi
  if [ -d "$repository/org/testng" ]; then match $surefire maven-surefire-common surefire-testng; fi
  match org/junit/jupiter junit-jupiter-api junit-jupiter-engine
  match org/junit/platform junit-platform-commons junit-platform-launcher
}

if [ "$mode" = added ]; then
  # Nothing is compiled, since a new dependency may hold an annotation processor.
  require -Dmaven.main.skip -Dmaven.test.skip test
  run --fail-never "$plugin:resolve-plugins"
  providers
else
  shift 2
  if ! run clean install && ! require "$phase"; then
    # A module that fails must not keep those after it from fetching.
    run --fail-never "$phase"
    run --fail-never "$plugin:go-offline"
    providers
  elif [ -z "$(find . -path '*/test-classes/*Test*.class' -print -quit)" ]; then
    providers
  fi
  for goal; do run --fail-never "$goal"; done
fi
exit 0
`;

/**
 * `maven-rest PHASE` follows a failed run. Maven skips every module that depends on one whose tests failed, so an old
 * failure would hide any new one behind it. This runs them all, and stays red. Its totals would be counted twice.
 */
export const MAVEN_REST = `#!/bin/sh
echo 'Running the modules again, without stopping at a failed test.'
mvn -B -q --fail-at-end -Dmaven.test.failure.ignore "$@" 2>&1 | grep -v 'Tests run: '
exit 1
`;
