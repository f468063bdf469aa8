import { expect, test } from 'vitest';
import { chaos } from './support/chaos.mjs';

// The independent witness is flock(1) and /proc.
test.runIf(process.platform === 'linux')(
  'four agents that are killed and frozen at random lose nothing and overlap nowhere',
  { timeout: 300_000 },
  async () => {
    expect(await chaos({ tasks: 80, faults: 25, seed: 7 })).toMatchObject({
      lost: [],
      extra: [],
      overlaps: [],
      strays: [],
      unreadable: 0,
      fsck: '',
    });
  },
);
