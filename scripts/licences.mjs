// Writes the licences of the packages whose code is in the bundles, since the package has no dependencies to carry them.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build as bundle } from 'rolldown';

const PACKAGE_FOLDER = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/;
const LICENCE_FILE = /^(licen[cs]e|copying|notice)([.-](?!\w*[jt]s$).*)?$/i;

/** Rolldown puts its own helper functions into the bundles. */
const bundled = new Set([fileURLToPath(import.meta.resolve('rolldown'))]);

/** Rolldown's `build`, which also notes the modules that tree shaking has left in the output. */
export async function build(options) {
  const result = await bundle(options);
  for (const { modules = {} } of [result].flat().flatMap(({ output }) => output)) {
    for (const [path, { renderedLength }] of Object.entries(modules)) if (renderedLength > 0) bundled.add(path);
  }
  return result;
}

/** Call it after the last `build`. */
export function writeLicences(path) {
  const folders = new Map();
  for (const module of bundled) {
    const root = PACKAGE_FOLDER.exec(module)?.[0];
    if (!root) continue;
    const searched = folders.get(root) ?? new Set([root]);
    // A package may carry another's code in a subfolder, with that code's licence beside it.
    for (let folder = dirname(module); folder !== root; folder = dirname(folder)) searched.add(folder);
    folders.set(root, searched);
  }
  const sections = new Set([...folders].map(([root, searched]) => describePackage(root, searched)));
  const heading = 'intray bundles code from these packages, each under its own licence.';
  writeFileSync(
    path,
    `${[heading, ...[...sections].toSorted((a, b) => a.localeCompare(b, 'en'))].join(`\n\n${'='.repeat(80)}\n`)}\n`,
  );
}

function describePackage(root, folders) {
  const { name, version, license } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const texts = [...folders].flatMap((folder) =>
    readdirSync(folder)
      .filter((file) => LICENCE_FILE.test(file))
      .map((file) => readFileSync(join(folder, file), 'utf8').trim()),
  );
  if (texts.length === 0) texts.push(licenceInReadme(root));
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** Some packages have no licence file, and end their README with the licence instead. */
function licenceInReadme(root) {
  const readme = join(root, 'README.md');
  const text = existsSync(readme) && /^#+ licen[cs]e\s+(.+)/ims.exec(readFileSync(readme, 'utf8'))?.[1];
  if (!text) throw new Error(`${root} is bundled, and has no licence text to ship with it`);
  return text.trim();
}
