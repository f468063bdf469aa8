import { hostname } from 'node:os';
import { createLog } from '../../agent/log.ts';
import { connect } from '../../fleet/connect.ts';
import { runWorker } from '../../fleet/worker.ts';
import { createHome, findHome } from '../../store/home.ts';
import { keepHeapSmall } from '../../system/process/heap.ts';
import type { Common } from '../output.ts';
import { exitSoon, stopSignal } from '../signals.ts';

export async function worker(options: Common & { fleet?: string | true; name?: string }): Promise<void> {
  keepHeapSmall();
  const home = createHome(findHome(options.home));
  const redis = await connect(options.fleet ?? true);
  try {
    await runWorker(home, createLog(home, { echo: true }), redis, options.name ?? hostname(), stopSignal());
  } finally {
    exitSoon();
  }
}
