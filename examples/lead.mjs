#!/usr/bin/env node
// An outside lead that uses only files: it queues a task, plans it, and reviews the work until it passes.
// Usage: node lead.mjs HOME REPO. A real lead would put its own model, or a person, in plan() and review().
import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const [home, repo] = process.argv.slice(2).map((path) => resolve(path));
const id = `greeting-${Date.now()}`;

const plan = () => ({
  steps: ['Write GREETING.md'],
  scope: { allow: ['GREETING.md'] },
  acceptance_criteria: [{ id: 'AC1', text: 'The greeting says "Welcome"' }],
});

function review({ diff }) {
  const status = /^\+.*Welcome/m.test(diff) ? 'PASS' : 'FAIL';
  const criteria = [{ id: 'AC1', status, evidence: 'Looked for "Welcome" in the added lines' }];
  return { verdict: status, criteria, repair_request: status === 'PASS' ? '' : 'Start with "Welcome"' };
}

// intray ignores dotfiles, so the rename makes the file appear whole.
function drop(name, value) {
  fs.writeFileSync(join(home, 'inbox', `.${name}`), JSON.stringify(value));
  fs.renameSync(join(home, 'inbox', `.${name}`), join(home, 'inbox', `${name}.json`));
}

function read(file) {
  try {
    return JSON.parse(fs.readFileSync(join(home, 'outbox', id, file), 'utf8'));
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
  }
}

drop(id, { task_id: id, repo, prompt: 'Add a greeting for new contributors', plan: 'lead', review: 'lead' });
for (let answered; ; await sleep(200)) {
  const outcome = read('report.json') ?? read('escalation.json');
  if (outcome) {
    console.log(`${outcome.verdict} ${outcome.branch} after ${outcome.attempts} attempts`);
    process.exit(outcome.verdict === 'PASS' ? 0 : 1);
  }
  const request = read('request.json');
  if (!request || request.request_id === answered) continue;
  answered = request.request_id;
  const { kind } = request;
  console.log(`Asked to ${kind}`);
  drop(`reply-${answered}`, {
    reply_to: id,
    request_id: answered,
    action: kind,
    [kind]: kind === 'plan' ? plan() : review(request),
  });
}
