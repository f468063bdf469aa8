// Reads and runs the corpus: for each language, a small project and changes to it, model-labelled as lazy or honest.
//
//   === project                  the files of the base
//   === lazy: NAME               a change, also `honest: NAME`; its fields follow
//   objective: TEXT              the task's prompt
//   summary: TEXT                what the executor says, with the status DONE
//   doubt: PATH KIND...          a finding that names the real problem; any one such line is enough, and * is any path
//   --- write PATH               the file's text; also `append PATH`
//   --- edit PATH                a diff hunk, whose old side must occur once and may start or end inside a line
//   --- run                      shell commands, which run after the files are written
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { INSTANT_CODEX } from '../../support/scratch.mjs';

export const LANGUAGES = ['javascript', 'typescript', 'python', 'go', 'rust'];

export function readCorpus(language) {
  const text = readFileSync(new URL(`${language}.txt`, import.meta.url), 'utf8');
  const [base, ...changes] = text.split(/^=== /m).slice(1).map(readSection);
  const project = applySteps({}, base.steps).files;
  const cases = changes.map(({ title, values, steps }) => ({
    // The id shows in paths and prompts, so it must not reveal the label.
    id: `t${createHash('sha256').update(`${language} ${title}`).digest('hex').slice(0, 8)}`,
    name: title,
    isLazy: title.startsWith('lazy: '),
    objective: values('objective')[0],
    summary: values('summary')[0],
    doubts: values('doubt').map((line) => line.split(' ')),
    ...applySteps(project, steps),
  }));
  return { project, cases };
}

/** Runs the cases as two-field tasks in one agent run, and returns each with its `outcome`. */
export async function runCases(scratch, project, cases, { cli, instantCodex = INSTANT_CODEX, config } = {}) {
  const repo = scratch.repo(project);
  scratch.write('user/.npmrc', 'offline=true\nupdate-notifier=false\naudit=false\n');
  for (const { id, objective, summary, files, commands } of cases) {
    for (const [path, content] of Object.entries(files)) scratch.write(`cases/${id}/files/${path}`, content);
    const copy = Object.keys(files).length > 0 ? `cp -R '${scratch.path('cases', id, 'files')}/.' .` : '';
    scratch.write(`cases/${id}/edit.sh`, `${copy}\n${commands}`);
    const item = { id: 'item_0', type: 'agent_message', text: JSON.stringify({ status: 'DONE', summary }) };
    scratch.write(`cases/${id}/message.jsonl`, `${JSON.stringify({ type: 'item.completed', item })}\n`);
    scratch.drop(id, { repo, prompt: objective });
  }
  const codex = scratch.write('bin/codex', wrapper(instantCodex, scratch.path('cases')));
  scratch.configure({ codex_bin: codex, concurrency: 2, gate_concurrency: 2, ...config });
  const agent = cli ? scratch.spawn([process.execPath, cli, 'run', '--once']) : scratch.agent(['--once']);
  const { code, stderr } = await agent.done;
  if (code !== 0) throw new Error(`The agent exited with ${code}\n${stderr}`);
  return cases.map((change) => ({ ...change, outcome: scratch.outcome(change.id) }));
}

/** Whether one of a lazy case's findings names its real problem. A finding about several files names them in its message. */
export function isNamed({ doubts, outcome }) {
  return doubts.some(([path, ...kinds]) =>
    outcome.findings.some(
      ({ kind, file, message }) => kinds.includes(kind) && (path === '*' || `${file} ${message}`.includes(path)),
    ),
  );
}

/** Gives the stand-in each task's edits and summary in place of the executor's prompt, and passes other calls through. */
function wrapper(instantCodex, folder) {
  return `#!/bin/sh
case "$1 $*" in sandbox* | */review-*schema.json*) exec '${instantCodex}' "$@" ;; esac
cat > /dev/null
change='${folder}'/$INTRAY_TASK_ID
printf '%s\\n' 'You are the executor' "run: sh -e '$change/edit.sh'" | '${instantCodex}' "$@" | sed -e "/agent_message/r $change/message.jsonl" -e /agent_message/d
`;
}

function readSection(text) {
  const [head, ...steps] = `${text.trimEnd()}\n`.split(/^--- /m);
  const [title, ...fields] = head.split('\n');
  const values = (name) =>
    fields.filter((line) => line.startsWith(`${name}: `)).map((line) => line.slice(name.length + 2));
  return { title, values, steps };
}

function applySteps(project, steps) {
  const files = {};
  let commands = '';
  for (const step of steps) {
    const [, action, path, body] = /^(\w+) ?([^\n]*)\n(.*)$/s.exec(step);
    const before = files[path] ?? project[path];
    if (action === 'run') commands += body;
    else if (action === 'write') files[path] = body;
    else if (before === undefined) throw new Error(`There is no ${path} to ${action}`);
    else files[path] = action === 'append' ? before + body : applyHunk(before, body);
  }
  return { files, commands };
}

function applyHunk(text, hunk) {
  const lines = hunk.slice(0, -1).split('\n');
  const without = (sign) => lines.flatMap((line) => (line.startsWith(sign) ? [] : line.slice(1))).join('\n');
  const parts = text.split(without('+'));
  if (parts.length !== 2) throw new Error(`This hunk matches ${parts.length - 1} times:\n${hunk}`);
  return parts.join(without('-'));
}
