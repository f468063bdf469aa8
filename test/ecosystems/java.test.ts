import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { test, writing } from '../support/world.ts';

const LOGIN = `Basic ${Buffer.from('me:hush-4711-x').toString('base64')}`;
const [SOURCE, TESTS] = ['lib/src/main/java/Calc.java', 'lib/src/test/java/CalcTest.java'];
const CODE = {
  '.gitignore': 'target\nbuild\n.gradle\n',
  [SOURCE]: 'class Calc {\n  static int add(int a, int b) { return a + b; }\n}\n',
  [TESTS]: `import static org.junit.jupiter.api.Assertions.assertEquals;

class CalcTest {
  @org.junit.jupiter.api.Test
  void adds() { assertEquals(3, Calc.add(1, 2)); }
}
`,
};
const QUICK_START = '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC';
const WRONG = CODE[SOURCE].replace('a + b', 'org.apache.commons.lang3.math.NumberUtils.max(a, b, 0)');

/** Serves the repository that .ci/tools.sh filled, to those who log in. */
async function mirror() {
  const server = createServer((request, response) => {
    const file = join(process.env.INTRAY_TEST_MAVEN!, request.url!);
    if (request.headers.authorization !== LOGIN) {
      response.writeHead(401, { 'www-authenticate': 'Basic realm="m"' }).end();
    } else if (fs.statSync(file, { throwIfNoEntry: false })?.isFile()) response.end(fs.readFileSync(file));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as any).port}/`;
}

/** The change adds a dependency and a wrong sum. Its build file also tries to leave a mark where only setup can write. */
async function expectFailureByName(world, files, change, name) {
  Object.assign(world.env, { MAVEN_OPTS: QUICK_START, GRADLE_OPTS: QUICK_START });
  const repo = world.repo({ ...CODE, ...files });
  const outcome = await world.run('t', {
    repo,
    prompt: `run: ${writing({ ...change, [SOURCE]: WRONG })}`,
    max_repairs: 0,
    review: 'none',
  });
  expect([outcome.reason?.code, outcome.summary]).toEqual(['gates_failed', expect.stringContaining(name)]);
  expect(JSON.stringify(outcome)).toContain('expected: <3> but was: <2>');
  expect(outcome.findings.map(({ kind }) => kind)).toContain('dependency_added');
  const { stdout } = await world.spawn(['sh', '-c', 'grep -rl hush-4711 .; find . -name ran-in-setup'], {
    cwd: world.path(''),
    input: '',
  }).done;
  expect(stdout.split('\n').filter((path) => path && !/^\.\/user\/\.(m2|gradle)\//.test(path))).toEqual([]);
}

test('Maven fetches through a private mirror, and tests offline', { timeout: 600_000 }, async ({ world }) => {
  world.write(
    'user/.m2/settings.xml',
    `<settings><mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>${await mirror()}</url></mirror></mirrors>
<servers><server><id>corp</id><username>me</username><password>hush-4711-x</password></server></servers></settings>`,
  );
  const parent = fs.readFileSync(join(import.meta.dirname, 'java/pom.xml'), 'utf8');
  const lang = /<dependency>\s*<groupId>org.apache.commons[^]*?<\/dependency>/.exec(parent)![0];
  const module = (more) =>
    `<project><modelVersion>4.0.0</modelVersion><parent><groupId>x</groupId><artifactId>all</artifactId><version>1</version></parent><artifactId>lib</artifactId>${more}</project>`;
  const root = parent
    .replace(lang, '')
    .replace('<build>', '<packaging>pom</packaging><modules><module>lib</module></modules><build>');
  await expectFailureByName(
    world,
    // The wrapper cannot get its distribution.
    { 'pom.xml': root, 'lib/pom.xml': module(''), mvnw: 'exit 1\n' },
    { 'lib/pom.xml': module(`<dependencies>${lang}</dependencies>`) },
    'CalcTest > adds',
  );
});

test('Gradle does the same with an init script', { timeout: 600_000 }, async ({ world }) => {
  world.write(
    'user/.gradle/gradle.properties',
    'corpPassword=hush-4711-x\norg.gradle.jvmargs=-XX:TieredStopAtLevel=1\n',
  );
  world.write(
    'user/.gradle/init.d/mirror.gradle',
    `allprojects { afterEvaluate { p -> p.repositories.clear(); p.repositories.maven {
  url = '${await mirror()}'; allowInsecureProtocol = true; credentials { username = 'me'; password = p.corpPassword }
} } }`,
  );
  const build = (more) => `plugins { id 'java' }
repositories { mavenCentral() }
dependencies {
  testImplementation 'org.junit.jupiter:junit-jupiter-engine:6.1.3'
  testRuntimeOnly 'org.junit.platform:junit-platform-launcher:6.1.3'
${more}}
test { useJUnitPlatform() }
`;
  const mark = `if (!gradle.startParameter.offline) new File(gradle.gradleUserHomeDir, 'wrapper/ran-in-setup').text = ''\n`;
  await expectFailureByName(
    world,
    { 'settings.gradle': "include 'lib'\n", 'lib/build.gradle': build('') },
    { 'lib/build.gradle': build("  implementation 'org.apache.commons:commons-lang3:3.22.0'\n") + mark },
    'CalcTest > adds()',
  );
});
