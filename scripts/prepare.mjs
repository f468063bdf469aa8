// npm runs this on `npm ci`, before packing, and when installing from a git URL.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// With `npm install --global git+...`, npm installs the clone's build tools globally, where the build cannot find them.
if (!existsSync('node_modules/rolldown')) {
  execSync('npm ci --global=false --include=dev --ignore-scripts', { stdio: 'inherit' });
}
await import('./build.mjs');
