import { posix } from 'node:path';
import { kindOfAction, kindOfCommand } from '../ecosystems/kinds.ts';
import { scriptsAt } from '../ecosystems/node/manifest.ts';
import { nearest, type Sources } from '../ecosystems/sources.ts';
import { groupBy } from '../system/collections.ts';
import { oneLine } from '../system/text.ts';
import type { Survey } from './adopt.ts';
import { type Call, follow, joinFolder, programsOf, type Shell } from './commands/follow.ts';
import { recognise, type Role } from './commands/known.ts';
import type { Job, Step } from './reading/job.ts';
import { portable, serviceOf, UNRESOLVED } from './variables.ts';

/** A command that looks like a check. */
export interface Candidate {
  call: Call;
  /** Absent for one that the project's own files suggest. */
  job?: Job;
  /** The same for one command in each combination of its job's matrix. */
  place?: string;
  /** The commands before it in its job that prepare a service. */
  preparations: Call[];
  /** Whether a pull request depends on it. */
  isRequired: boolean;
  /** Why it cannot be a gate. */
  refusal: string | undefined;
}

export const CHECK_ROLES: readonly Role[] = ['test', 'typecheck', 'build', 'lint', 'format'];
const OPEN_NETWORK = 'with the network open, what prepares its database could reach your own';
const CHECK_WORDS =
  /^(\S+ ){0,3}(\S*[/:_.-])?(checks?|tests?|fmt|format|verify|validate|audit|tox|nox|pre-commit|ci)\b/;
const CHECK_STEP =
  /^(?!set|install|prepare|upload|download|publish|report|cache|get|wait|start|check ?out|check (if|whether|for)).*\b(lint(ing|ers?)?|tests?|checks?)$/i;
/** Commands that serve a check or CI itself. */
const PLUMBING =
  /^(git|gh|if|then|else|elif|fi|for|while|do|done|case|esac|exit|\[+|test|curl|cp|mv|rm|chmod|docker|source|\.|export)( |$)|^\W*$|GITHUB_(OUTPUT|ENV|PATH|STEP_SUMMARY)/;
const SCRIPT_NAMES = /^(check(:ci)?|(format|fmt|prettier)([:_-]check)?|(check|lint)[:_-](format|fmt|prettier))$/;
/** A formatter that a project configures, by the file and the text that say so. */
const FORMATTERS: [string[], RegExp, string][] = [
  [['rustfmt.toml', '.rustfmt.toml'], /^/, 'cargo fmt --all --check'],
  [['pyproject.toml'], /^\[tool\.ruff\.format\]/m, 'ruff format --check'],
  [['pyproject.toml'], /^\[tool\.black\]/m, 'black --check .'],
];
const ACTION_TOOLS: [RegExp, string][] = [
  [/golangci-lint/, 'golangci-lint run'],
  [/ruff/, 'ruff'],
  [/clippy/, 'cargo clippy'],
];

/** The checks of a job. `isGated` tells whether a program is one that a gate runs in any case. */
export function candidatesOf(job: Job, { sources, isOpen }: Survey, isGated: (program: Call) => boolean): Candidate[] {
  const candidates: Candidate[] = [];
  const preparations: Call[] = [];
  const image = job.containers.find((container) => !serviceOf(container))?.image;
  let foreign = image && `its job needs the service ${image}`;
  // A job that only formats and commits checks nothing, but one that then looks for a difference does.
  const comparesFiles = job.steps.some(({ script }) => /\bgit (diff|status)\b/.test(script));
  let shell: Shell | undefined;
  for (const step of job.steps) {
    if (!shell || !step.sharesShell) shell = { folder: joinFolder('', step.folder), env: step.env };
    const calls = step.action ? actionCalls(step.action, step, shell) : follow(step.script, shell, sources);
    const refusal = step.excluded ?? refuseStep(step, calls, isGated);
    for (const [index, call] of calls.entries()) {
      const programs = programsOf(call);
      if (/^docker(-| )(run|compose)\b/.test(call.text)) foreign ??= 'its job starts containers';
      if (!comparesFiles && programs.some(({ role }) => role === 'rewrites') && !programs.some(isCheck)) continue;
      if (programs.length > 0 && programs.every(({ role }) => role === 'service')) {
        if (!refusal && !foreign && job.containers.length > 0) preparations.push(call);
      } else if (step.action ?? looksLikeCheck(call, step)) {
        const needsServices = isTest(call) || programs.some(({ role }) => role === 'service');
        const before = needsServices ? [...preparations] : [];
        const isRisky =
          isOpen &&
          [...before, ...programs].flatMap(programsOf).some((each) => each.role === 'service' && !isGated(each));
        const lack = isRisky ? OPEN_NETWORK : needsServices ? foreign : undefined;
        const place = JSON.stringify([job.file, job.name, job.steps.indexOf(step), step.written, index, call.folder]);
        candidates.push({
          call,
          job,
          place,
          preparations: before,
          isRequired: !step.excluded,
          refusal: refusal ?? lack,
        });
      }
    }
  }
  return candidates;
}

/** The checks that a project's scripts and settings suggest, whatever its CI does. */
export function suggestedChecks(sources: Sources, manager: string, isGated: (program: Call) => boolean): Candidate[] {
  const { folder } = sources;
  const scripts = Object.keys(scriptsAt(sources, nearest(sources, ['package.json']) ?? folder));
  const formatters = FORMATTERS.filter(([names, pattern]) => {
    const home = nearest(sources, names);
    return home !== undefined && names.some((name) => pattern.test(sources.text(posix.join(home, name))));
  });
  return [
    ...scripts.filter((name) => SCRIPT_NAMES.test(name)).map((name) => `${manager} run ${name}`),
    // Ruff and Black do the same job, so a file suggests one formatter.
    ...[...groupBy(formatters, ([names]) => names.join()).values()].map(([[, , command]]) => command),
  ]
    .flatMap((command) => follow(command, { folder, env: {} }, sources))
    .map((call) => ({
      call,
      preparations: [],
      isRequired: false,
      refusal: refusePrograms(programsOf(call), isGated, false),
    }))
    .filter(({ call, refusal }) => !refusal || / run check\b/.test(call.text));
}

export function isCheck({ role }: Call): boolean {
  return CHECK_ROLES.includes(role);
}

export function isTest(call: Call): boolean {
  return programsOf(call).some(({ role }) => role === 'test') || kindOfCommand(call.text) === 'test';
}

function looksLikeCheck(call: Call, { name = '', excluded }: Step): boolean {
  const programs = programsOf(call);
  // A build that no pull request depends on is a part of a release.
  const counts = (role: Role | undefined): boolean =>
    role === 'browser' || (role !== undefined && CHECK_ROLES.includes(role) && !(role === 'build' && excluded));
  if (programs.length === 0) return false;
  return (
    // A known check in a pipe has no role, since it cannot be adopted.
    programs.some(({ role, check }) => counts(role) || counts(recognise(check).role)) ||
    counts(kindOfCommand(call.text)) ||
    (!excluded && !PLUMBING.test(call.text) && (CHECK_WORDS.test(call.text) || CHECK_STEP.test(name)))
  );
}

function actionCalls(action: string, { excluded }: Step, shell: Shell): Call[] {
  const kind = kindOfAction(action);
  // What another repository's workflow does is unknown, so it counts if a pull request depends on it.
  const mayCheck = /\.ya?ml$/.test(action) && !excluded && !/deploy|publish|release/.test(posix.basename(action));
  // An action that builds makes an image or a site, to be published.
  if ((!kind || kind === 'build') && !mayCheck) return [];
  const tool = ACTION_TOOLS.find(([pattern]) => pattern.test(action))?.[1] ?? action;
  return [{ ...shell, text: action, role: 'unknown', tool, check: tool }];
}

function refuseStep({ action, script }: Step, calls: Call[], isGated: (program: Call) => boolean): string | undefined {
  if (action) return 'it is an action or a workflow from elsewhere';
  const envs = calls.map(({ env }) => env);
  const texts = [script, ...envs.flatMap((env) => Object.values(env))];
  if (texts.some((text) => /\$\{\{[^}]*\b(secrets\b|github\.token)/.test(text))) return 'it needs a secret';
  if (script.includes('${{')) return 'it has an expression that only CI can fill in';
  const [name] = envs.flatMap(portable).find(([, value]) => UNRESOLVED.test(value)) ?? [];
  return name ? `only CI knows the value of ${name}` : refusePrograms(calls.flatMap(programsOf), isGated, true);
}

/** The rule of adoption: every program is a known check, or prepares a service. */
function refusePrograms(
  programs: Call[],
  isGated: (program: Call) => boolean,
  mayPrepare: boolean,
): string | undefined {
  const other = programs.find(
    (program) => !isCheck(program) && !(mayPrepare && program.role === 'service') && !isGated(program),
  );
  if (!other) return undefined;
  const why =
    other.role === 'rewrites'
      ? 'rewrites files'
      : other.role === 'browser'
        ? 'needs a browser'
        : 'is not a known check';
  return `\`${oneLine(other.text, 60)}\` ${why}`;
}
