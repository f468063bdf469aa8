import type { Checks } from '../ecosystem.ts';
import { pattern } from '../language.ts';
import { everywhere, nameOf, childrenOf, readXml, textOf, writeXml } from './maven/xml.ts';

/** A call of the program with one of these goals or tasks, which no option before it excludes or takes as its value. */
const calls = (program: string, goals: string, unless = '$^'): string =>
  String.raw`^${program}w?(?!.* (?:${unless})(?: |$)) (?:.* )?(?<! (?:-x|--exclude-task|-pl|-P|-f|-p) )(?:${goals})(?: |$)`;
const either = (...sources: string[]): RegExp => new RegExp(sources.join('|'));

const SKIPS = String.raw`-D(?:skipTests|maven\.test\.skip)(?:=true)?`;
const EXCLUDES = '(?:-x|--exclude-task) :?(?:test|check)';
const PUBLISHES = String.raw`deploy|\S*(?:[pP]ublish|release:)\S*`;
const TASK = String.raw`(?:\S*:)?`;

const CHECK_PLUGIN =
  /surefire|failsafe|compiler|checkstyle|pmd|spotbugs|spotless|enforcer|jacoco|japicmp|revapi|sniffer/;
const CHECK_PROPERTY = /skip|ignore|failOn|failIf|^(it\.)?test$|groups$|surefire|failsafe|argLine/i;
/** The blocks of a Gradle script that configure a check, and the lines that do so from anywhere. */
const CHECK_BLOCK =
  /^([ \t]*)(?:tasks\.)?(?:test|testing|sourceSets|checkstyle|pmd|spotbugs|spotless|jacoco\w*|(?:withType|named|getByName|register)\b.*(?:[tT]est|Compile|[cC]heck).*?)\s*\{(?:.*\}[ \t]*$|[^]*?^\1\})/;
const CHECK_LINE =
  /^.*(?:ignoreFailures|[eE]nabled\b|onlyIf|excludedTaskNames|Werror|\btest\.\w|exclude(?:Tests|Tags)).*/;

export const checks: Checks = {
  programs: {
    test: either(
      calls(
        'mvn',
        String.raw`test|package|integration-test|verify|install|(?:surefire|failsafe):\S*test`,
        `${SKIPS}|${PUBLISHES}`,
      ),
      calls('gradle', String.raw`${TASK}(?:test|[a-z]\w*Test|check|build)`, `${EXCLUDES}|${PUBLISHES}`),
    ),
    build: either(
      calls('mvn', String.raw`(?:test-)?compile|test|package|verify|install|javadoc:\w+`, PUBLISHES),
      calls('gradle', String.raw`${TASK}(?:assemble|build|classes|testClasses|jar|compile\w+|javadoc)`, PUBLISHES),
    ),
    lint: either(
      calls('mvn', String.raw`validate|\S+:(?:check|cpd-check|validate|enforce|analyze)`, PUBLISHES),
      calls('gradle', String.raw`${TASK}(?:check|\w+Check|(?:checkstyle|pmd|spotbugs|detekt|lint)\w*)`, PUBLISHES),
    ),
  },
  targetRunner: /^(mvn|gradle)w? /,
  configs: [
    { name: /^pom\.xml$/, part: checksInPom },
    {
      name: /^build\.gradle(\.kts)?$/,
      part: (text) => (text.match(pattern(CHECK_BLOCK, CHECK_LINE)) ?? []).join('').replace(/\s/g, ''),
    },
    { name: /^(junit-platform\.properties|testng\.xml|(checkstyle|pmd|spotbugs)[\w-]*\.xml|suppressions\.xml)$/ },
  ],
};

/** A newer version of a plugin checks no less, so versions are left out. */
function checksInPom(text: string): string {
  const pom = readXml(text);
  return writeXml([
    ...everywhere(pom, 'plugin').filter((plugin) => CHECK_PLUGIN.test(textOf(plugin, 'artifactId'))),
    ...everywhere(pom, 'properties')
      .flatMap(childrenOf)
      .filter((property) => CHECK_PROPERTY.test(nameOf(property)) && !/version/i.test(nameOf(property))),
    ...everywhere(pom, 'testSourceDirectory'),
  ]).replace(/<version>[^<]*<\/version>/g, '');
}
