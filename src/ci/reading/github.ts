import { posix } from 'node:path';
import { isObject } from '../../protocol/reading/lenient.ts';
import { evaluate, interpolate, type Lookup } from './expressions.ts';
import { expandMatrix, lookupIn } from './github-context.ts';
import {
  type Container,
  DEPLOYS,
  type Files,
  type Job,
  MAY_FAIL,
  NOT_FOR_PULL_REQUESTS,
  NOT_ON_LINUX,
  OTHER_SYSTEM,
  type Step,
  UNKNOWN_CONDITION,
  type Variables,
} from './job.ts';
import { listOf, readYaml, type Table, tableOf, textOf, textsOf, variablesOf } from './yaml.ts';

/** What a workflow, a job or a composite action passes down to what it holds. */
interface Scope extends Pick<Step, 'excluded' | 'disabledBy' | 'condition'> {
  files: Files;
  event: string;
  inputs: Table;
  matrix?: Table | undefined;
  env: Variables;
  /** The workflows and actions that led here, none of which is entered again. */
  callers: string[];
}

const AUTOMATIC_EVENT = /^(push|pull_request(_target)?|merge_group|workflow_(call|run)|schedule)$/;
const NEVER = /^(\$\{\{)?\s*(false|0)\s*(&&.*|\}\})?$|&&\s*false\s*(\}\})?$/;
const MAPPED_PORT = /\$\{\{\s*job\.services\.[\w-]+\.ports\[['"]?(\d+)['"]?\]\s*\}\}/g;

/** The jobs of a GitHub workflow, with the local workflows and actions that it calls. */
export async function readWorkflow(file: string, files: Files): Promise<Job[]> {
  const workflow = readYaml(await files.read(file));
  const on = isObject(workflow.on) ? workflow.on : Object.fromEntries(textsOf(workflow.on).map((name) => [name, {}]));
  const events = Object.keys(on);
  const event = findEvent(on);
  const filters = Object.values(on).some((each) => tableOf(each).paths) ? 'some paths' : '';
  const reach = events.some((name) => /^(pull_request|workflow_call)/.test(name)) ? '' : 'no pull requests';
  return jobsOf(file, workflow, {
    files,
    event: event ?? 'push',
    inputs: {},
    env: {},
    callers: [file],
    excluded: event ? undefined : NOT_FOR_PULL_REQUESTS,
    disabledBy: events.some((name) => AUTOMATIC_EVENT.test(name)) ? undefined : 'a workflow that no commit starts',
    condition: `${filters} ${reach}`.trim(),
  });
}

/** The event by which a pull request's commits start the workflow. A push to any branch is one. */
function findEvent(on: Table): string | undefined {
  const types = textsOf(tableOf(on.pull_request).types);
  if ('pull_request' in on && (types.length === 0 || types.some((type) => /^(opened|synchronize)$/.test(type)))) {
    return 'pull_request';
  }
  const { branches, tags, 'branches-ignore': ignored } = tableOf(on.push);
  const isAnyBranch = branches ? textsOf(branches).some((name) => /^\*+$/.test(name)) : !tags || Boolean(ignored);
  return 'push' in on && isAnyBranch ? 'push' : undefined;
}

async function jobsOf(file: string, workflow: Table, outer: Scope): Promise<Job[]> {
  const jobs: Job[] = [];
  for (const [name, value] of Object.entries(tableOf(workflow.jobs))) {
    const job = tableOf(value);
    for (const [variant, matrix] of expandMatrix(tableOf(job.strategy).matrix).entries()) {
      const scope = enter(enter({ ...outer, matrix, env: {} }, { env: workflow.env }), job);
      const fill = filler(scope);
      if (OTHER_SYSTEM.test(fill(JSON.stringify(job['runs-on'] ?? '').replaceAll('\\n', ' ')))) {
        scope.excluded ??= NOT_ON_LINUX;
      }
      if (job.environment) scope.excluded ??= DEPLOYS;
      const called = await readCalled(job, [''], scope);
      if (called) {
        const inputs = tableOf(tableOf(called.table.on).workflow_call).inputs;
        jobs.push(...(await jobsOf(called.path, called.table, call(scope, called.path, inputs, job.with))));
        continue;
      }
      const defaults = { ...tableOf(tableOf(workflow.defaults).run), ...tableOf(tableOf(job.defaults).run) };
      // A job that calls another repository's workflow has no steps of its own.
      const steps = await stepsOf(job.steps ?? { uses: job.uses }, defaults, scope);
      jobs.push({ file, name, variant, env: scope.env, containers: containersOf(job.services, fill), steps });
    }
  }
  return jobs;
}

async function stepsOf(list: unknown, defaults: Table, outer: Scope): Promise<Step[]> {
  const steps: Step[] = [];
  for (const step of listOf(list).map(tableOf)) {
    const scope = enter(outer, step);
    const called = await readCalled(step, ['action.yml', 'action.yaml'], scope);
    const inner = tableOf(called?.table.runs).steps;
    if (called && inner) {
      steps.push(...(await stepsOf(inner, {}, call(scope, called.path, called.table.inputs, step.with))));
      continue;
    }
    const fill = filler(scope);
    const { shell = 'bash', 'working-directory': folder } = { ...defaults, ...step };
    const isShell = /^(ba)?sh\b/.test(fill(textOf(shell)));
    steps.push({
      name: textOf(step.name),
      script: fill(textOf(step.run)),
      written: textOf(step.run),
      ...(typeof step.uses === 'string' && { action: step.uses.replace(/@.*/, '') }),
      folder: fill(textOf(folder).replace(/^\$\{\{\s*github\.workspace\s*\}\}/, '.')),
      env: scope.env,
      excluded: scope.excluded ?? (isShell ? undefined : 'it is written for another shell'),
      disabledBy: scope.disabledBy,
      condition: scope.condition,
    });
  }
  return steps;
}

/** Adds the variables, the `if` and the `continue-on-error` of a job or a step. */
function enter(outer: Scope, settings: Table): Scope {
  const scope = { ...outer, env: { ...outer.env, ...variablesOf(settings.env, filler(outer)) } };
  const [condition, tolerance] = [textOf(settings.if).trim(), textOf(settings['continue-on-error'])];
  const valueOf = (text: string): unknown => evaluate(text.replace(/\$\{\{|\}\}/g, ''), lookupOf(scope));
  const runs = condition ? valueOf(condition) : true;
  if (runs === undefined) scope.excluded ??= UNKNOWN_CONDITION;
  if (!runs) scope.excluded ??= OTHER_SYSTEM.test(condition) ? NOT_ON_LINUX : NOT_FOR_PULL_REQUESTS;
  if (tolerance && valueOf(tolerance)) scope.excluded ??= MAY_FAIL;
  if (NEVER.test(condition)) scope.disabledBy ??= '`if: false`';
  if (/^(\$\{\{)?\s*true\b/.test(tolerance)) scope.disabledBy ??= '`continue-on-error`';
  scope.condition = [scope.condition, condition, tolerance === 'false' ? '' : tolerance].filter(Boolean).join(' ');
  return scope;
}

/** The workflow or action of this repository that `uses` names. */
async function readCalled(
  { uses }: Table,
  names: string[],
  { files, callers }: Scope,
): Promise<{ path: string; table: Table } | undefined> {
  if (typeof uses !== 'string' || !uses.startsWith('./')) return undefined;
  const path = names.map((name) => posix.join(uses, name)).find((each) => files.paths.includes(each));
  return path && !callers.includes(path) ? { path, table: readYaml(await files.read(path)) } : undefined;
}

function call(scope: Scope, path: string, declared: unknown, given: unknown): Scope {
  const defaults = Object.entries(tableOf(declared)).map(([name, input]) => [name, tableOf(input).default] as const);
  const inputs = [...defaults, ...Object.entries(tableOf(given))].map(([name, value]): [string, unknown] => {
    if (typeof value !== 'string') return [name, value];
    // An input that is one expression keeps that expression's type, so that `false` stays false.
    const whole = /^\$\{\{([^}]*)\}\}$/.exec(value)?.[1];
    return [name, (whole && evaluate(whole, lookupOf(scope))) ?? filler(scope)(value)];
  });
  return { ...scope, inputs: Object.fromEntries(inputs), callers: [...scope.callers, path] };
}

function containersOf(services: unknown, fill: (text: string) => string): Container[] {
  return Object.entries(tableOf(services)).flatMap(([host, service]) => {
    const { image = service, env, ports } = tableOf(service);
    const port = /(\d+):\d+(\/tcp)?$/.exec(fill(textsOf(ports)[0] ?? ''))?.[1];
    const container = { image: fill(textOf(image)), hosts: [host], env: variablesOf(env, fill), port };
    // An empty image is how a matrix leaves a service out.
    return container.image ? container : [];
  });
}

function lookupOf({ event, matrix, inputs, env }: Scope): Lookup {
  return lookupIn(event, { matrix, inputs, env });
}

function filler(scope: Scope): (text: string) => string {
  return (text) => interpolate(text.replace(MAPPED_PORT, '$1'), lookupOf(scope));
}
