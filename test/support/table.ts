import { expect } from 'vitest';
import { weightOf } from '../../src/protocol/findings.ts';
import { writing } from './world.ts';

/** A change to a project: files to write, `[old, new]` to replace within one, or a shell command under `$`. */
function commandFor(project, { $: shell, ...edits }) {
  const files = Object.entries(edits).map(([path, edit]) => {
    if (!Array.isArray(edit)) return [path, edit];
    expect(project[path]).toContain(edit[0]);
    return [path, project[path].replace(edit[0], edit[1])];
  });
  return [writing(Object.fromEntries(files)), shell].filter(Boolean).join(' && ');
}

async function runAll(world, project, changes, options) {
  const repo = world.repo(project);
  world.configure({ concurrency: 2, gate_concurrency: 2 });
  await world.run(
    'all',
    changes.map(([, change], index) => ({
      id: `c${index}`,
      repo,
      prompt: `Case\nrun: ${commandFor(project, change)}`,
      ...options,
    })),
  );
  return changes.map((_, index) => world.outcome(`c${index}`));
}

/** Each row is `[name, change, reason code, words in the outcome]`. No reviewer helps. */
export async function expectCaught(world, project, changes, options = {}) {
  const outcomes = await runAll(world, project, changes, { review: 'none', max_repairs: 0, proof: false, ...options });
  const said = ({ summary, findings }) =>
    [summary, ...findings.map(({ file, line, message }) => `${file}:${line} ${message}`)].join('\n');
  for (const [index, [name, , code, words]] of changes.entries()) {
    expect
      .soft([outcomes[index].reason?.code, said(outcomes[index])], name)
      .toEqual([code, expect.stringContaining(words)]);
  }
}

/** Each row is `[name, change, the kinds of doubt that it should raise]`. */
export async function expectPassed(world, project, changes) {
  const outcomes = await runAll(world, project, changes, {});
  for (const [index, [name, , doubts = []]] of changes.entries()) {
    const { verdict, attempts, review, summary, findings, gates } = outcomes[index];
    const raised = findings.filter((finding) => weightOf(finding) !== 'note').map(({ kind }) => kind);
    expect
      .soft(
        [verdict, attempts, review?.verdict, gates.overall, [...new Set(raised)]],
        `${name}: ${summary} ${JSON.stringify(findings)}`,
      )
      .toEqual(['PASS', 1, 'PASS', 'PASS', doubts]);
  }
}
