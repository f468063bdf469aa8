import { parse } from 'yaml';
import type { DetectedKind } from '../../ecosystems/ecosystem.ts';
import { isObject } from '../../protocol/reading/lenient.ts';
import { kindOfCommand, kindOfName } from '../kinds.ts';

/** One command or action that CI runs. */
export interface Step {
  file: string;
  job: string;
  /** Without versions, and without whatever hides its failure. */
  command: string;
  /** Absent if it is no check. */
  kind: DetectedKind | undefined;
  /** What keeps it from failing the run, if anything does. */
  disabledBy: string | undefined;
  /** When it runs, as text to compare. Empty if it always does. */
  condition: string;
}

type Table = Record<string, unknown>;
type Context = Omit<Step, 'command' | 'kind'>;

const AUTOMATIC_EVENT = /^(push|pull_request(_target)?|merge_group|workflow_(call|run)|schedule)$/;
const HIDES_FAILURE = /\s*(\|\|\s*(true\b|:|exit 0|echo\b(?!.*\bexit [1-9]))|;\s*(true\b|exit 0)).*$/;
const NEVER = /^(\$\{\{)?\s*(false|0)\s*(&&.*|\}\})?$|&&\s*false\s*(\}\})?$/;
const MOST_EXTENDS = 10;

/** The steps of a GitHub workflow or a GitLab pipeline, or undefined if it is not valid YAML. */
export function readSteps(file: string, text: string): Step[] | undefined {
  try {
    const root = tableOf(parse(text, { merge: true, uniqueKeys: false, logLevel: 'error', maxAliasCount: 10_000 }));
    return file.startsWith('.github/') ? githubSteps(file, root) : gitlabSteps(file, root);
  } catch {
    return undefined;
  }
}

function githubSteps(file: string, { on, jobs }: Table): Step[] {
  const events = isObject(on) ? Object.keys(on) : textsOf(on);
  const trigger = events.some((event) => AUTOMATIC_EVENT.test(event)) ? undefined : 'a workflow that no commit starts';
  const filters = Object.values(tableOf(on)).some((event) => tableOf(event).paths) ? 'some paths' : '';
  const reach = events.some((event) => /^(pull_request|workflow_call)/.test(event)) ? '' : 'no pull requests';
  return Object.entries(tableOf(jobs)).flatMap(([job, value]) => {
    const settings = tableOf(value);
    // A job that calls another workflow has no steps of its own.
    const steps = Array.isArray(settings.steps) ? settings.steps.map(tableOf) : [settings];
    return steps.flatMap((step) => {
      const conditions = [settings.if, step.if].flatMap(textsOf);
      const tolerance = [settings, step].flatMap((each) => textsOf(each['continue-on-error']));
      const context: Context = {
        file,
        job,
        disabledBy:
          trigger ??
          (conditions.some((each) => NEVER.test(each)) ? '`if: false`' : undefined) ??
          (tolerance.some((each) => /^(\$\{\{)?\s*true\b/.test(each)) ? '`continue-on-error`' : undefined),
        condition: [...conditions, ...tolerance.filter((each) => each !== 'false'), filters, reach].join(' ').trim(),
      };
      if (typeof step.uses !== 'string') return commandsOf(textsOf(step.run), context);
      const command = step.uses.replace(/@.*/, '');
      return [{ ...context, command, kind: kindOfAction(command) }];
    });
  });
}

function kindOfAction(action: string): DetectedKind | undefined {
  const name = action.slice(action.indexOf('/') + 1);
  if (/setup|install|upload|publish|report|cache/.test(name)) return undefined;
  return /clippy|ruff|pre-commit|staticcheck/.test(action) ? 'lint' : kindOfName(name);
}

function gitlabSteps(file: string, root: Table): Step[] {
  const inherited = (job: Table, depth: number): Table =>
    depth > MOST_EXTENDS
      ? job
      : (Object.assign(
          {},
          ...textsOf(job.extends).map((name) => inherited(tableOf(root[name]), depth * 2 + 1)),
          job,
        ) as Table);
  // A name that starts with a dot is a template, which runs only where a job extends it.
  return Object.entries(root)
    .filter(([job]) => !job.startsWith('.'))
    .flatMap(([job, value]) => {
      const settings = inherited(tableOf(value), 0);
      const rules = Array.isArray(settings.rules) ? settings.rules.map(tableOf) : [settings];
      const isOff = rules.every(({ when = settings.when }) => when === 'never' || when === 'manual');
      const limits = [settings.rules, settings.only, settings.except].filter(Boolean);
      return commandsOf([settings.before_script, settings.script].flatMap(textsOf), {
        file,
        job,
        disabledBy: settings.allow_failure === true ? '`allow_failure`' : isOff ? '`when`' : undefined,
        condition: limits.length > 0 ? JSON.stringify(limits) : '',
      });
    });
}

function commandsOf(script: readonly string[], context: Context): Step[] {
  const lines = script
    .flatMap((part) => part.replaceAll('\\\n', ' ').split('\n'))
    .map((line) => line.trim().replace(/\s+/g, ' '));
  const exit = lines.indexOf('exit 0');
  const ignoresErrors = lines.includes('set +e') && !lines.some((line) => /\$\?|PIPESTATUS/.test(line));
  return lines.flatMap((line, index) => {
    if (!line || line.startsWith('#')) return [];
    const disabledBy =
      context.disabledBy ??
      (HIDES_FAILURE.test(line) ? 'a command that hides its exit code' : undefined) ??
      (ignoresErrors && index < lines.length - 1 ? '`set +e`' : undefined) ??
      (exit === 0 ? '`exit 0`' : undefined);
    return line
      .replace(HIDES_FAILURE, '')
      .split(' && ')
      .map((command) => ({
        ...context,
        disabledBy,
        command: command.replace(/(@|==)v?\d[\w.-]*/g, ''),
        kind: kindOfCommand(command),
      }));
  });
}

function tableOf(value: unknown): Table {
  return isObject(value) ? value : {};
}

/** A scalar, or the scalars of a list, as text. */
function textsOf(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(textsOf);
  return typeof value === 'string' || typeof value === 'boolean' || typeof value === 'number' ? [String(value)] : [];
}
