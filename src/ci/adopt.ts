import { posix } from 'node:path';
import type { Sources } from '../ecosystems/sources.ts';
import type { Gate } from '../protocol/evidence.ts';
import type { Base } from '../protocol/state.ts';
import { oneLine, plural } from '../system/text.ts';
import { type Candidate, candidatesOf, isTest, suggestedChecks } from './candidates.ts';
import { type Call, programsOf } from './commands/follow.ts';
import { separateLines } from './lines.ts';
import { keyOf, Lineup } from './lineup.ts';
import type { Files, Job, Variables } from './reading/job.ts';
import { readJobs } from './reading/read.ts';
import { toGates } from './to-gates.ts';
import { containerVariables, isServiceVariable, localVariables, serviceOf } from './variables.ts';

export interface Survey {
  sources: Sources;
  files: Files;
  /** The command of the project's Node package manager. */
  manager: string;
  gates: readonly Gate[];
  /** The gates of the repository's other projects, which run when those change. */
  others?: readonly Gate[] | undefined;
  /** The user named the gates, so nothing is added to them. */
  areNamed: boolean;
  /** Gates can reach this machine's own servers. */
  isOpen: boolean;
  /** Why a check could not run on this machine, by its key in `adopted`. */
  failed: ReadonlyMap<string, string>;
}

export interface Adoption extends Pick<Base, 'detected_gates' | 'detected' | 'not_run'> {
  /** A key for each gate that was added or changed, by the gate's name. */
  adopted: Map<string, string>;
}

const CI_FILE = /^(\.github\/workflows\/[^/]+\.ya?ml|\.gitlab-ci\.yml)$/;
const OTHER_CI_FILE =
  /^(\.circleci\/config\.yml|\.buildkite\/pipeline\.yml|(azure|bitbucket)-pipelines\.yml|\.(drone|woodpecker)\.yml|Jenkinsfile)$/;
const MOST_LISTED = 30;

/** Joins the checks of a project's CI to its gates, and lists those that no gate runs. */
export async function adoptChecks(survey: Survey): Promise<Adoption> {
  const { sources, files, areNamed } = survey;
  const byFile = new Map<string, Job[]>();
  const notRun = new Map<string, string>();
  for (const file of files.paths.filter((path) => CI_FILE.test(path))) {
    const read = await readJobs(file, files);
    if (read) byFile.set(file, await Promise.all(read.map((job) => separateLines(job, survey))));
    else notRun.set(file, `The checks of ${file} are not run: it, or a file that it uses, is not valid YAML.`);
  }

  for (const file of files.paths.filter((path) => OTHER_CI_FILE.test(path) && !areNamed)) {
    notRun.set(file, `The gates may lack checks of ${file}: intray reads only GitHub Actions and GitLab CI.`);
  }

  // A reusable workflow counts as its callers run it, unless a pull request starts it too.
  const called = new Set(
    [...byFile].flatMap(([file, read]) => read.map((job) => job.file).filter((each) => each !== file)),
  );
  const jobs = [...byFile].flatMap(([file, read]) =>
    read.filter(({ steps }) => !called.has(file) || steps.some((step) => !step.excluded)),
  );

  const lineup = new Lineup(survey.gates, sources, survey.failed);
  const isGated = (program: Call): boolean => lineup.runs(program);
  const candidates = [
    ...jobs.flatMap((job) => candidatesOf(job, survey, isGated)).toSorted((a, b) => rank(a) - rank(b)),
    ...(areNamed ? [] : suggestedChecks(sources, survey.manager, isGated)),
  ];
  if (!areNamed) for (const candidate of candidates) if (candidate.job) lineup.confirm(candidate);
  const left = candidates.flatMap((candidate) => {
    const refusal = candidate.refusal ?? (areNamed ? 'the gates that were named leave it out' : undefined);
    const parts: [Call, string][] = refusal ? [[candidate.call, refusal]] : lineup.add(candidate);
    return parts.map(([call, reason]) => ({ ...candidate, call, reason }));
  });
  const others = new Lineup(survey.others ?? [], sources, survey.failed);
  const uncovered = left.filter(({ call }) => !lineup.covers(call));
  for (const { call, reason, job, place } of uncovered) {
    const key = keyOf(programsOf(call));
    if (notRun.has(key)) continue;
    // The combinations of a matrix share the line of the first.
    const twins = uncovered.filter((each) => place && each.place === place && each.job !== job);
    const keys = new Set(
      twins.map((each) => keyOf(programsOf(each.call))).filter((it) => it !== key && !notRun.has(it)),
    );
    const line = others.covers(call)
      ? `${mention(call, job)} is run only when its own project changes.`
      : describe(call, job, reason);
    notRun.set(
      key,
      keys.size > 0
        ? `${line} Nor ${keys.size > 1 ? 'are' : 'is'} ${plural(keys.size, 'more variant')} in its matrix.`
        : line,
    );
    for (const twin of keys) notRun.set(twin, '');
  }

  const detected = findServices(candidates.filter(({ call }) => isTest(call) && lineup.covers(call)));
  const { detected_gates, adopted } = toGates(lineup.entries, survey, detected?.env ?? {});
  const inScripts = lineup.entries.flatMap(({ programs }) => programs);
  const given = [detected?.env ?? {}, ...[...detected_gates, ...inScripts].map(({ env = {} }) => env)];
  for (const { call, job, isRequired } of candidates.filter((each) => isTest(each.call) && lineup.covers(each.call))) {
    // A matrix runs the same tests with several databases or time zones, and a gate has only one of them.
    const other = programsOf(call)
      .flatMap(({ env }) => Object.entries(localVariables(env, job?.containers ?? [])))
      .find(([name, value]) => !/\d\.\d/.test(value) && !given.some((env) => env[name] === value));
    const key = keyOf(programsOf(call));
    if (job && other && isRequired && !notRun.has(key)) {
      notRun.set(key, describe(call, job, `no gate has that job's value of ${other[0]}`));
    }
  }
  const lines = [...notRun.values()].filter(Boolean);
  const more = lines.length > MOST_LISTED ? [`${lines.length - MOST_LISTED} more of CI's checks are not run.`] : [];
  return {
    detected_gates,
    adopted,
    detected,
    not_run: lines.length > 0 ? [...lines.slice(0, MOST_LISTED), ...more] : undefined,
  };
}

function describe(call: Call, job: Job | undefined, reason: string): string {
  const why = reason.replace(`\`${oneLine(call.text, 60)}\``, 'it');
  return oneLine(`${mention(call, job)} is not run: ${why}.`, 500);
}

function mention({ text, folder }: Call, job: Job | undefined): string {
  const where = `${folder && ` in ${folder}`}${job ? ` (${posix.basename(job.file)}, job ${job.name})` : ''}`;
  return oneLine(`\`${oneLine(text, 100)}\`${where}`, 400);
}

/** Where several jobs run a check, it is taken from one that can be followed. */
function rank({ isRequired, refusal }: Candidate): number {
  return Number(!isRequired) + Number(refusal !== undefined);
}

/** The services of the jobs whose tests a gate runs, with those jobs' variables. The first to set a variable wins. */
function findServices(tests: readonly Candidate[]): Base['detected'] {
  const services = new Set<'postgres' | 'redis'>();
  let env: Variables = {};
  for (const { job, call, preparations, isRequired } of tests) {
    const containers = job?.containers.filter(serviceOf) ?? [];
    if (!job || containers.length === 0 || (!isRequired && tests.some((test) => test.isRequired))) continue;
    const ofSteps = [...preparations, call]
      .flatMap((each) => Object.entries(localVariables(each.env, containers)))
      .filter(([name, value]) => isServiceVariable(name, value));
    const ofContainers = containers.flatMap((container) => Object.entries(containerVariables(container)));
    env = {
      ...Object.fromEntries(ofContainers),
      ...localVariables(job.env, containers),
      ...Object.fromEntries(ofSteps),
      ...env,
    };
    for (const name of containers.map(serviceOf)) if (name) services.add(name);
  }
  // Setup gets these variables too, and would then leave out the development packages.
  if (env.NODE_ENV === 'production') delete env.NODE_ENV;
  return services.size > 0 ? { services: [...services], env } : undefined;
}
