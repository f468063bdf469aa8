import { posix } from 'node:path';
import type { Survey } from './adopt.ts';
import { isCheck } from './candidates.ts';
import { follow, joinFolder, programsOf } from './commands/follow.ts';
import { splitLines } from './commands/shell.ts';
import type { Job, Step } from './reading/job.ts';

const SCRIPT_CALL = /^(?:(?:ba)?sh +)?([\w./-]+)$/;
const SHELL = /^#!.*[/ ](ba|da)?sh\b/;
const STOPS_AT_FAILURE = /^(#!.*|set.*) (-\w*e|-o errexit)/m;
const MOVES = /\bcd /;
const NOT_ONLY_CHECKS = /\b(secrets\.|github\.token|deploy|publish)/;

/** Makes a step of each line that stands by itself, also in the repository's shell scripts, so each is judged alone. */
export async function separateLines(job: Job, survey: Survey): Promise<Job> {
  const steps: Step[] = [];
  let hasMoved = false;
  for (const step of job.steps) {
    if (!step.sharesShell) hasMoved = false;
    const lines: string[] = [];
    for (const line of independentLines(step.script) ?? [step.script]) {
      hasMoved ||= MOVES.test(line);
      lines.push(...((hasMoved ? undefined : await linesOfScript(line, step, survey)) ?? [line]));
    }
    steps.push(...lines.map((script, index) => ({ ...step, script, sharesShell: index > 0 || step.sharesShell })));
  }
  return { ...job, steps };
}

function independentLines(script: string): string[] | undefined {
  const lines = NOT_ONLY_CHECKS.test(script.replace(/migrate deploy|^\s*#.*/gm, '')) ? undefined : splitLines(script);
  return lines?.length ? lines : undefined;
}

/** The lines of the script that a line calls, if it is a plain list of commands with a known check among them. */
async function linesOfScript(line: string, step: Step, { files, sources }: Survey): Promise<string[] | undefined> {
  const folder = joinFolder('', step.folder);
  const name = SCRIPT_CALL.exec(line.trim())?.[1];
  const path = name && posix.join(folder, name);
  if (!path || !sources.has(path)) return undefined;
  // It was called with no arguments, so it passes none on.
  const text = (await files.read(path)).replace(/ "?\$(@|\{@\})"?/g, '');
  if (!SHELL.test(text) || !STOPS_AT_FAILURE.test(text) || MOVES.test(text)) return undefined;
  const hasCheck = follow(text, { folder, env: step.env }, sources).flatMap(programsOf).some(isCheck);
  return hasCheck ? independentLines(text) : undefined;
}
