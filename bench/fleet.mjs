import { startRedis, startWorker } from '../test/support/fleet.mjs';
import { row, runBatch, startAgent, timed, trivial } from './measure.mjs';

/** Tasks that wait for two seconds, as a model's do, on workers with two slots each. */
export async function fleet(create) {
  const rates = [];
  for (const workers of [1, 4]) {
    const hub = await create();
    const [repo, { url }] = [hub.repo(), await startRedis(hub)];
    await startAgent(hub, ['--fleet', url]);
    for (let number = 0; number < workers; number++) await startWorker(await create({ concurrency: 2 }), url);
    const batch = async (name, count) =>
      (await runBatch(hub, name, count, () => trivial(repo, { prompt: 'run: sleep 2; touch x' })))();
    await batch('warm', workers * 2);
    rates.push((48 / (await timed(() => batch('batch', 48)))) * 60_000);
  }
  row('Fleet of 4 workers', 'tasks/min', rates[1], 'one worker', rates[0]);
}
