// Bundles the CLI, with a chunk for each command, the API and the page into dist/, and writes the JSON Schemas.
import { chmodSync, cpSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { isolatedDeclarationSync } from 'rolldown/experimental';
import { build, writeLicences } from './licences.mjs';

process.chdir(dirname(import.meta.dirname));
rmSync('dist', { recursive: true, force: true });

const forNode = { platform: 'node', transform: { target: 'node26' } };

// With these, the lock and atomic-write libraries would patch `fs` and `process`, which the API shares with its user,
// and add and remove signal handlers at each write. They only tidy up on exit, and intray recovers without that.
const INERT = {
  'signal-exit': 'module.exports = () => () => {}; module.exports.onExit = module.exports;',
  'graceful-fs': "module.exports = require('node:fs');",
};
const inert = {
  name: 'inert',
  resolveId: (name) => (Object.hasOwn(INERT, name) ? `\0inert:${name}` : null),
  load: (id) => (id.startsWith('\0inert:') ? INERT[id.split(':')[1]] : null),
};

// The source is ESM. The bundle is CommonJS, whose loader starts a command about a fifth sooner.
await build({
  ...forNode,
  input: { intray: 'src/cli/bin.ts' },
  plugins: [inert],
  output: {
    dir: 'dist',
    format: 'cjs',
    dynamicImportInCjs: false,
    comments: { annotation: false, jsdoc: false },
    sourcemap: 'hidden',
    sourcemapExcludeSources: true,
  },
});
// These run inside the sandbox, which shows them no other file of the package.
for (const input of ['src/sandbox/codex/host-filter.ts', 'src/workspace/services/launcher.ts']) {
  await build({ ...forNode, input, output: { file: `dist/${basename(input, '.ts')}.cjs`, format: 'cjs' } });
}
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
chmodSync('dist/intray.js', 0o755);

await build({
  ...forNode,
  input: 'src/index.ts',
  plugins: [inert],
  output: { file: 'dist/index.mjs', codeSplitting: false, comments: { annotation: false, jsdoc: false } },
});
// These are all the files that the API's types reach.
for (const name of [
  'index',
  'client/api/open-home',
  'client/api/types',
  'client/api/error',
  'protocol/landing',
  'protocol/pull-request',
]) {
  const { code, errors } = isolatedDeclarationSync(`${name}.ts`, readFileSync(`src/${name}.ts`, 'utf8'));
  if (errors.length > 0) throw new Error(`src/${name}.ts: ${errors[0].message}`);
  mkdirSync(dirname(`dist/types/${name}`), { recursive: true });
  writeFileSync(`dist/types/${name}.d.ts`, code.replaceAll(/(from "\.[^"]*)\.ts"/g, '$1.js"'));
}
writeFileSync('dist/types/package.json', '{ "type": "module" }\n');

await build({
  input: 'src/web/page/app.tsx',
  // The diff library is written for React, which Preact stands in for.
  resolve: { alias: { react: 'preact/compat' } },
  transform: { target: 'es2024' },
  output: { dir: 'dist/page', minify: true, sourcemap: 'hidden', sourcemapExcludeSources: true },
});
for (const name of ['index.html', 'icon.svg']) cpSync(`src/web/page/${name}`, `dist/page/${name}`);
// Each part of the page keeps its styles in its own folder. They come after those that all parts share.
const styles = ['theme.css', 'layout.css', ...globSync('*/*.css', { cwd: 'src/web/page' }).toSorted()];
writeFileSync('dist/page/app.css', styles.map((name) => readFileSync(`src/web/page/${name}`, 'utf8')).join('\n'));

await build({ ...forNode, input: 'src/protocol/json-schema.ts', output: { file: 'dist/schemas.mjs' } });
const { SCHEMA_NAMES, jsonSchemaNamed } = await import('../dist/schemas.mjs');
rmSync('dist/schemas.mjs');
mkdirSync('schemas', { recursive: true });
for (const name of SCHEMA_NAMES) {
  writeFileSync(`schemas/${name}.json`, `${JSON.stringify(jsonSchemaNamed(name), null, 2)}\n`);
}
writeLicences('dist/THIRD-PARTY-LICENSES.txt');
