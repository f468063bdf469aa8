import { Agent } from '../../agent/agent.ts';
import { createLog } from '../../agent/log.ts';
import type { Digester } from '../../agent/notifying/drained.ts';
import { createHome, findHome, type Home } from '../../store/home.ts';
import { keepHeapSmall } from '../../system/process/heap.ts';
import type { Common } from '../output.ts';
import { exitSoon, onStopSignal } from '../signals.ts';

export async function run(options: Common & { once?: boolean; text?: boolean; fleet?: string | true }): Promise<void> {
  keepHeapSmall();
  const home = createHome(findHome(options.home));
  const log = createLog(home, { echo: true, text: options.text });
  const redis = options.fleet && (await (await import('../../fleet/connect.ts')).connect(options.fleet));
  try {
    const fleet = redis ? new (await import('../../fleet/hub.ts')).Hub(redis, log) : undefined;
    const agent = new Agent(home, log, {
      once: options.once ?? false,
      fleet,
      digester: (since) => writeDigest(home, since),
    });
    onStopSignal((name) => {
      log.info(`Stopping on ${name}; unfinished tasks go on at the next start`);
      agent.stop();
    });
    if (!(await agent.run())) process.exitCode = 1;
  } finally {
    exitSoon();
  }
}

async function writeDigest(home: Home, since: Date): ReturnType<Digester> {
  const digest = await (await import('../../client/status/digest.ts')).readDigest(home, since);
  return { digest, markdown: (await import('../../client/status/digest-words.ts')).digestMarkdown(digest) };
}
