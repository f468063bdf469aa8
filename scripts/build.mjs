// Bundles the CLI into dist/, a chunk for each command, and writes the JSON Schemas that ship with it.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

// Some dependencies are CommonJS, and expect these to exist.
const banner = `import { createRequire as __createRequire } from 'node:module';
const require = __createRequire(import.meta.url), __filename = import.meta.filename, __dirname = import.meta.dirname;`;
const common = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  banner: { js: banner },
  logLevel: 'warning',
};

await build({
  ...common,
  entryPoints: { intray: 'src/cli/bin.ts' },
  outdir: 'dist',
  splitting: true,
  minifySyntax: true,
});

await build({
  entryPoints: ['app.tsx', 'app.css', 'index.html', 'icon.svg'].map((name) => `src/web/page/${name}`),
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: 'dist/page',
  bundle: true,
  minify: true,
  target: 'es2022',
  logLevel: 'warning',
});

await build({ ...common, entryPoints: ['src/protocol/json-schema.ts'], outfile: 'dist/schemas.tmp.js' });
const { SCHEMA_NAMES, jsonSchemaNamed } = await import('../dist/schemas.tmp.js');
rmSync('dist/schemas.tmp.js');
mkdirSync('schemas', { recursive: true });
for (const name of SCHEMA_NAMES) {
  writeFileSync(`schemas/${name}.json`, `${JSON.stringify(jsonSchemaNamed(name), null, 2)}\n`);
}
