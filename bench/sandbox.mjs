import { CODEX, DONE } from '../test/support/scratch.mjs';
import { passed, quantile, row, startAgent } from './measure.mjs';

const COMMANDS = 40;

/** How long `true` takes in the real sandbox, as a gate and as the model's command. */
export async function sandbox(create) {
  const scratch = await create({ codex_bin: CODEX });
  const asked = [];
  scratch.model = ({ step }) => (asked.push(performance.now()), step < COMMANDS ? { shell: ': > x' } : { say: DONE });
  await startAgent(scratch);
  scratch.drop('t', { repo: scratch.repo(), prompt: 'Run', review: 'none', gates: Array(COMMANDS).fill('true') });
  await passed(scratch, 't');
  row('A gate that does nothing', 'ms', quantile(scratch.outcome('t').gates.results.map((gate) => gate.duration_ms)));
  row(
    "A model's command that does nothing, to the next request",
    'ms',
    quantile(asked.slice(1).map((at, index) => at - asked[index])),
  );
}
