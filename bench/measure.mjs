import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const trivial = (repo, more) => ({ repo, prompt: 'Write a file', gates: ['true'], review: 'none', ...more });

export function row(measure, unit, ours, peer, theirs) {
  const figure = (value) => `${value.toLocaleString('en', { maximumSignificantDigits: 3 })} ${unit}`;
  console.log(
    `| ${measure} | ${figure(ours)} | ${peer ? `${peer}: ${figure(theirs)}` : ''} | ${peer ? `${Number((ours / theirs).toPrecision(3))}x` : ''} |`,
  );
}

export function quantile(values, share = 0.5) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export async function timed(action) {
  const began = performance.now();
  await action();
  return performance.now() - began;
}

/** Takes each measure in turn, round after round, so that a noisy moment hits all alike. Returns the samples of each. */
export async function alternate(rounds, ...measures) {
  const samples = measures.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, measure] of measures.entries()) samples[index].push(await measure(round));
  }
  return samples;
}

export async function medians(rounds, ...measures) {
  return (await alternate(rounds, ...measures)).map((samples) => quantile(samples));
}

export async function until(holds, every = 5) {
  for (const deadline = Date.now() + 1_800_000; !(await holds()); await sleep(every)) {
    if (Date.now() > deadline) throw new Error(`Never came true: ${holds}`);
  }
}

/** A figure from a command that failed would mean nothing. */
export async function must(result) {
  const { code, stdout, stderr } = await result;
  if (code !== 0) throw new Error(`Exit ${code}: ${stdout.slice(-2000)}${stderr}`);
  return stdout;
}

export async function startAgent(scratch, args) {
  const agent = scratch.agent(args);
  await until(() => agent.output.includes('Watching'), 1);
  return agent;
}

export async function passed(scratch, id) {
  await until(() => scratch.outcome(id), 2);
  if (scratch.outcome(id).verdict !== 'PASS') throw new Error(`${id}: ${scratch.outcome(id).summary}`);
}

/** Drops `count` tasks in one file, and waits until all have passed. */
export async function runBatch(scratch, name, count, task) {
  const ids = Array.from({ length: count }, (_, number) => `${name}.${number}`);
  scratch.drop(
    name,
    ids.map((id, number) => ({ ...task(number), id })),
  );
  return allPassed(scratch, ids);
}

/** As `runBatch`, with a file for each task. */
export function runDropped(scratch, name, count, task) {
  const ids = Array.from({ length: count }, (_, number) => `${name}-${String(number).padStart(5, '0')}`);
  for (const [number, id] of ids.entries()) scratch.drop(id, task(number));
  return allPassed(scratch, ids);
}

/** Waits for the last tasks, and returns a check of them all that need not be timed. */
async function allPassed(scratch, ids) {
  await until(() => fs.existsSync(join(scratch.home, 'outbox', ids.at(-1))), 20);
  for (const id of ids.slice(-50)) await passed(scratch, id);
  return () => Promise.all(ids.map((id) => passed(scratch, id)));
}

/** The time from now until a command that `submit` queues has started. The command reports that itself. */
export async function timeToStart(scratch, submit) {
  const path = scratch.path(`started-${performance.now()}`);
  const began = Date.now();
  await submit(`date +%s%N > ${path}`);
  await until(() => fs.existsSync(path) && fs.statSync(path).size > 0, 10);
  return Number(fs.readFileSync(path, 'utf8')) / 1e6 - began;
}

export async function pickupTime(scratch, repo, id) {
  const time = await timeToStart(scratch, (command) =>
    scratch.drop(id, trivial(repo, { prompt: `run: ${command}; touch x` })),
  );
  await passed(scratch, id);
  return time;
}

/** In MB: `VmRSS` now, or `VmHWM` at the most. */
export function memory({ pid }, field = 'VmRSS') {
  return (
    (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024) / 1e6
  );
}
