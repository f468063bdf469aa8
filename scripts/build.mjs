// Bundles the CLI into dist/, a chunk for each command, and writes the JSON Schemas that ship with it.
import { chmodSync, cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build, writeLicences } from './licences.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

const forNode = { platform: 'node', transform: { target: 'node20' } };

// The source is ESM. The bundle is CommonJS, whose loader starts a command about a fifth sooner.
await build({
  ...forNode,
  input: { intray: 'src/cli/bin.ts' },
  output: {
    dir: 'dist',
    format: 'cjs',
    dynamicImportInCjs: false,
    comments: { annotation: false, jsdoc: false },
    sourcemap: 'hidden',
    sourcemapExcludeSources: true,
  },
});
// This one runs inside the sandbox, which shows it no other file of the package.
await build({
  ...forNode,
  input: 'src/sandbox/codex/host-filter.ts',
  output: { file: 'dist/host-filter.cjs', format: 'cjs' },
});
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
chmodSync('dist/intray.js', 0o755);

await build({
  input: 'src/web/page/app.tsx',
  transform: { target: 'es2022' },
  output: { dir: 'dist/page', minify: true },
});
cpSync('src/web/page', 'dist/page', { recursive: true, filter: (path) => !/\.(tsx?|json)$/.test(path) });

await build({ ...forNode, input: 'src/protocol/json-schema.ts', output: { file: 'dist/schemas.mjs' } });
const { SCHEMA_NAMES, jsonSchemaNamed } = await import('../dist/schemas.mjs');
rmSync('dist/schemas.mjs');
mkdirSync('schemas', { recursive: true });
for (const name of SCHEMA_NAMES) {
  writeFileSync(`schemas/${name}.json`, `${JSON.stringify(jsonSchemaNamed(name), null, 2)}\n`);
}
writeLicences('dist/THIRD-PARTY-LICENSES.txt');
