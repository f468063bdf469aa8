// Measures intray beside its peers. Usage: npm run bench [-- NAME...]. docs/performance.md has the method.
import { cpus, totalmem } from 'node:os';
import { INSTANT_CODEX, Scratch } from '../test/support/scratch.mjs';
import { diffPage } from './diff-page.mjs';
import { fleet } from './fleet.mjs';
import { history } from './history.mjs';
import { interfaces } from './interfaces.mjs';
import { page } from './page.mjs';
import { prompts } from './prompts.mjs';
import { pickup, throughput } from './queue.mjs';
import { repair } from './repair.mjs';
import { intake, resources, restart, soak } from './resources.mjs';
import { sandbox } from './sandbox.mjs';
import { night, verdict } from './verdict.mjs';
import { workspace } from './workspace.mjs';

const BENCHMARKS = {
  verdict,
  night,
  pickup,
  throughput,
  workspace,
  sandbox,
  history,
  resources,
  intake,
  restart,
  repair,
  prompts,
  interfaces,
  page,
  diff: diffPage,
  fleet,
  soak,
};
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
if (!names.every((name) => name in BENCHMARKS)) throw new Error(`Choose from: ${Object.keys(BENCHMARKS).join(', ')}`);

console.log(
  `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
console.log('| Measure | intray | Beside | Ratio |\n|---|---|---|---|');
for (const name of names) {
  const scratches = [];
  const create = async (config) => {
    scratches.push(await Scratch.create({ codex_bin: INSTANT_CODEX, ...config }));
    return scratches.at(-1);
  };
  try {
    await BENCHMARKS[name](create);
  } finally {
    for (const scratch of scratches) await scratch.close();
  }
}
