import type { Install } from '../ecosystem.ts';
import { graftCatalog, graftProperties, graftScript, modulesIn } from './gradle/graft.ts';
import { graftPom } from './maven/graft.ts';
import { coordinatesOf, everywhere, readXml, textOf } from './maven/xml.ts';

const isPom = (path: string): boolean => path.endsWith('pom.xml');
/** What these projects depend on is loaded into the build itself. */
const BUILD_LOGIC = /(^|\/)(buildSrc|build-logic|gradle\/plugins)\//;

export const install: Install = {
  manifests: /(^|\/)(pom\.xml|build\.gradle(\.kts)?|gradle\.properties|gradle\/[^/]+\.versions\.toml)$/,
  installerConfig: /(^|\/)(\.mvn\/.+\.(config|xml|properties|jar)|gradle\/wrapper\/[^/]+|mvnw|gradlew)$/,
  configFolder: '.mvn',
  packages: /(^|\/)\.mvn\/wrapper\/maven-wrapper\.jar$/,
  unreachable: /Unknown host|UnknownHostException|Could not transfer artifact|Could not (GET|HEAD) '/,

  // A parent's relativePath is only a hint: Maven fetches a parent that is not there.
  essence: (_path, text) => text.replace(/<relativePath>[^<]*/g, ''),

  dependencies(path, text) {
    if (!isPom(path)) return modulesIn(path, text);
    return everywhere(readXml(text), 'dependency')
      .filter((dependency) => !/\$\{project\./.test(textOf(dependency, 'groupId') + textOf(dependency, 'version')))
      .map(coordinatesOf);
  },

  graft(path, changed, trusted) {
    const before = trusted.get(path);
    if (isPom(path)) return graftPom(before, changed, [...trusted.values()]);
    if (before === undefined || BUILD_LOGIC.test(path)) return undefined;
    if (path.endsWith('.toml')) return graftCatalog(before, changed);
    return path.endsWith('.properties') ? graftProperties(before, changed) : graftScript(before, changed);
  },
};
