import { Agent } from '../../agent/agent.ts';
import { createLog } from '../../agent/log.ts';
import { createHome, findHome } from '../../queue/home.ts';
import type { Common } from '../output.ts';
import { exitSoon, onStopSignal } from '../signals.ts';

export async function run(options: Common & { once?: boolean }): Promise<void> {
  const home = createHome(findHome(options.home));
  const log = createLog(home, { echo: true });
  const agent = new Agent(home, log, { once: options.once ?? false });
  onStopSignal((name) => {
    log.info(`Stopping on ${name}; unfinished tasks go on at the next start`);
    agent.stop();
  });
  // A post or a log line that nobody takes must not keep the process alive.
  exitSoon((await agent.run()) ? 0 : 1);
}
