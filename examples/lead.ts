// A lead in TypeScript: it queues a task, plans it, reviews the work until it passes, and lands it.
// Usage, with an agent running: npx tsx lead.ts REPO. A real lead would put its own model, or a person, in respond().
import { openHome, type Reply, type Request } from 'intray';

function respond({ kind, diff = '' }: Request): Reply {
  if (kind === 'plan') {
    const acceptance_criteria = [{ id: 'AC1', text: 'The greeting says "Welcome"' }];
    return { action: 'plan', plan: { steps: ['Write GREETING.md'], acceptance_criteria } };
  }
  const status = /^\+.*Welcome/m.test(diff) ? 'PASS' : 'FAIL';
  return {
    action: 'review',
    review: {
      verdict: status,
      criteria: [{ id: 'AC1', status, evidence: 'Looked for "Welcome" in the added lines' }],
      repair_request: status === 'PASS' ? '' : 'Start with "Welcome"',
    },
  };
}

const home = openHome();
const signal = AbortSignal.timeout(60 * 60 * 1000);
const id = await home.submit({
  repo: process.argv[2] ?? '.',
  prompt: 'Add a greeting for new contributors',
  plan: 'lead',
  review: 'lead',
});

let outcome = await home.wait(id, { signal });
while (outcome.verdict === null) {
  console.log(`Asked to ${outcome.kind}`);
  await home.reply(outcome, respond(outcome));
  outcome = await home.wait(id, { signal });
}

if (outcome.verdict === 'PASS') {
  const { complete } = await home.land([id]);
  console.log(`PASS after ${outcome.attempts} attempts; ${complete ? 'landed' : `left on ${outcome.branch}`}`);
} else {
  console.log(`${outcome.verdict}: ${outcome.reason.message}`);
  process.exitCode = 1;
}
