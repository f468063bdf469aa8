import { expect, test } from 'vitest';
import { detection } from '../src/ecosystems/java/detect.ts';
import { install } from '../src/ecosystems/java/install.ts';

function detect(files: Record<string, string>, folder = '') {
  return detection.detect({
    folder,
    paths: Object.keys(files),
    has: (path) => path in files,
    text: (path) => files[path] ?? '',
  });
}

test('a module is built from its reactor, and a project that is no module by itself', () => {
  const files = {
    'pom.xml': '<project>\r\n<modules><module>lib/</module><!-- <module>demo</module> --></modules></project>',
    'lib/pom.xml': '<project/>',
    'lib/src/test/java/ATest.java': '',
    'demo/pom.xml': '<project/>',
  };
  expect(detect(files, 'lib')?.gates).toEqual({ test: 'cd .. && mvn -B --fail-at-end test || maven-rest test' });
  expect(detect(files, 'demo')).toMatchObject({ root: 'demo', gates: { build: 'mvn -B compile' } });
});

test("only a changed POM's dependencies and versions reach setup", () => {
  const trusted =
    '<project><artifactId>a</artifactId><properties><v>1.0</v><main>A &amp; B</main></properties></project>';
  const changed = `<project><artifactId>a</artifactId><properties><v>2.0</v><main>Evil</main></properties>
<repositories><repository><url>https://evil.example</url></repository></repositories>
<dependencies><dependency><artifactId>b</artifactId><version>\${env.TOKEN}</version><systemPath>/evil</systemPath></dependency></dependencies>
<build><plugins><plugin><artifactId>exec</artifactId><extensions>true</extensions><executions>evil</executions></plugin></plugins></build></project>`;
  expect(install.graft?.('pom.xml', changed, new Map([['pom.xml', trusted]]))).toBe(
    '<project><artifactId>a</artifactId><properties><v>2.0</v><main>A &amp; B</main></properties>' +
      '<dependencies><dependency><artifactId>b</artifactId><version>unknown-property</version></dependency></dependencies><dependencyManagement></dependencyManagement><modules></modules>' +
      '<build><plugins><plugin><artifactId>exec</artifactId></plugin></plugins></build></project>',
  );
});

test("only a changed script's plain declarations reach setup", () => {
  const trusted = 'dependencies {\n  api("a:old:1")\n}\n';
  const changed = 'evil()\ndependencies {\n  api("a:new:1") // New\n  api("a:b:${evil()}")\n  classpath("a:c:1")\n}\n';
  expect(install.graft?.('build.gradle.kts', changed, new Map([['build.gradle.kts', trusted]]))).toBe(
    'dependencies {\n  api("a:new:1")\n\n}\n',
  );
});
