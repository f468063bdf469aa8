import picomatch from 'picomatch';
import { isObject } from '../../protocol/reading/lenient.ts';
import { expandVariables } from '../commands/shell.ts';
import { excludedBy } from './gitlab-rules.ts';
import {
  type Container,
  DEPLOYS,
  type Files,
  type Job,
  MAY_FAIL,
  NOT_ON_LINUX,
  OTHER_SYSTEM,
  type Variables,
} from './job.ts';
import {
  combinations,
  listOf,
  readYaml,
  REFERENCE,
  type Table,
  tableOf,
  textOf,
  textsOf,
  variablesOf,
} from './yaml.ts';

const KEYWORDS = /^(default|include|stages|variables|workflow|image|services|cache|before_script|after_script)$/;
/** GitLab's own limit on `extends` and `!reference`. */
const DEEPEST = 11;

/** The jobs of a GitLab pipeline, with the files of the repository that it includes. */
export async function readPipeline(file: string, files: Files): Promise<Job[]> {
  const elsewhere: string[] = [];
  const root = await readIncluding(file, files, new Set(), elsewhere);
  const defaults = { services: root.services, before_script: root.before_script, ...tableOf(root.default) };
  // A name that starts with a dot is a template, which runs only where a job extends it.
  const names = Object.keys(root).filter((name) => !name.startsWith('.') && !KEYWORDS.test(name));
  const jobs = names.flatMap((name) => {
    const own = extended(root, name, []);
    const inherit = tableOf(own.inherit);
    const job = tableOf(dereference({ ...inherited(defaults, inherit.default), ...own }, root, 0));
    const rows = listOf(tableOf(job.parallel).matrix).flatMap((axes) => combinations(tableOf(axes)));
    return (rows.length > 0 ? rows : [{}]).map((row, variant): Job => {
      const given = variablesOf({ ...inherited(root.variables, inherit.variables), ...tableOf(job.variables), ...row });
      const env = variablesOf(given, (text) => expandVariables(expandVariables(text, given), given));
      return {
        file,
        name,
        variant,
        env,
        containers: containersOf(job.services, env),
        steps: stepsOf(job, root, env, files),
      };
    });
  });
  const common = {
    script: '',
    written: '',
    folder: '',
    env: {},
    excluded: undefined,
    disabledBy: undefined,
    condition: '',
  };
  const steps = elsewhere.map((action) => ({ ...common, action }));
  return [...jobs, { file, name: 'include', variant: 0, env: {}, containers: [], steps }];
}

function stepsOf(job: Table, root: Table, env: Variables, { paths }: Files): Job['steps'] {
  const rules = Array.isArray(job.rules) ? listOf(job.rules).map(tableOf) : [job];
  const isOff = rules.every(({ when = job.when }) => when === 'never' || when === 'manual');
  const limits = [job.rules, job.only, job.except].filter(Boolean);
  const excluded =
    excludedBy(tableOf(dereference(root.workflow, root, 0)), job, env, paths) ??
    (OTHER_SYSTEM.test(textOf(job.tags)) ? NOT_ON_LINUX : undefined) ??
    (job.environment || job.release ? DEPLOYS : undefined) ??
    (job.allow_failure === true ? MAY_FAIL : undefined);
  return [job.before_script, job.script].map(textOf).map((script) => ({
    script,
    written: script,
    folder: '',
    env,
    sharesShell: true,
    excluded,
    disabledBy: job.allow_failure === true ? '`allow_failure`' : isOff ? '`when`' : undefined,
    condition: limits.length > 0 ? JSON.stringify(limits) : '',
  }));
}

/** `elsewhere` collects the includes that are not in the repository. */
async function readIncluding(file: string, files: Files, seen: Set<string>, elsewhere: string[]): Promise<Table> {
  seen.add(file);
  const own = readYaml(await files.read(file));
  let all: Table = {};
  for (const include of listOf(own.include)) {
    const { local = include, template, project, remote, component } = tableOf(include);
    if (typeof local !== 'string' || /^https?:/.test(local)) {
      elsewhere.push(textOf(template ?? project ?? remote ?? component ?? local));
      continue;
    }
    const isMatch = picomatch(local.replace(/^\.?\//, '').replace(/\*\*(?=\.)/, '**/*') || '.', { dot: true });
    for (const path of files.paths.filter((each) => isMatch(each))) {
      if (!seen.has(path)) all = merge(all, await readIncluding(path, files, seen, elsewhere));
    }
  }
  return merge(all, own);
}

function extended(root: Table, name: string, heirs: string[]): Table {
  if (heirs.includes(name) || heirs.length > DEEPEST) return {};
  const job = tableOf(root[name]);
  return [...textsOf(job.extends).map((parent) => extended(root, parent, [...heirs, name])), job].reduce(merge);
}

/** Tables are merged at any depth, and anything else is replaced. */
function merge(under: Table, over: Table): Table {
  const merged = Object.entries(over).map(([key, value]): [string, unknown] => {
    const old = under[key];
    return [key, isObject(old) && isObject(value) ? merge(old, value) : value];
  });
  return { ...under, ...Object.fromEntries(merged) };
}

function dereference(value: unknown, root: Table, depth: number): unknown {
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, dereference(each, root, depth)]));
  }
  if (!Array.isArray(value)) return value;
  if (value[0] !== REFERENCE) return value.map((each) => dereference(each, root, depth));
  const [, name = '', ...keys] = textsOf(value);
  const target = keys.reduce<unknown>((table, key) => tableOf(table)[key], extended(root, name, []));
  return depth > DEEPEST ? undefined : dereference(target, root, depth + 1);
}

/** `choice` is a job's `inherit`: all, nothing, or a list of keys. */
function inherited(table: unknown, choice: unknown = true): Table {
  const entries = Object.entries(tableOf(table));
  return Object.fromEntries(entries.filter(([key]) => choice === true || textsOf(choice).includes(key)));
}

function containersOf(services: unknown, env: Variables): Container[] {
  return listOf(services).map((service) => {
    const { name = service, alias, variables } = tableOf(service);
    const image = expandVariables(textOf(name), env);
    const path = image.replace(/[:@][^/]*$/, '');
    const hosts = [...textOf(alias).split(/[\s,]+/), path.replaceAll('/', '-'), path.replaceAll('/', '__')];
    return { image, hosts: hosts.filter(Boolean), env: { ...env, ...variablesOf(variables) } };
  });
}
