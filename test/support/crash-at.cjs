// Preloaded into an agent: kills it just before its nth durable step, or makes writes fail as on a full disk.
const fs = require('node:fs');

const { CRASH_AT, FULL_WHILE } = process.env;
let steps = 0;

function intercept(name, before) {
  const real = fs[name];
  fs[name] = (...args) => (before(...args), real(...args));
}

if (CRASH_AT) {
  for (const name of ['renameSync', 'linkSync', 'fsyncSync', 'fdatasyncSync', 'truncateSync']) {
    intercept(name, () => ++steps === Number(CRASH_AT) && process.kill(process.pid, 'SIGKILL'));
  }
}
if (FULL_WHILE) {
  for (const name of ['writeFileSync', 'appendFileSync']) {
    intercept(name, () => {
      if (fs.existsSync(FULL_WHILE)) {
        throw Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
      }
    });
  }
}
require('node:module').syncBuiltinESMExports();
