import type { Finding } from '../../protocol/findings.ts';
import { groupBy } from '../../system/collections.ts';
import { type FileText, lineOf } from './changed-files.ts';
import type { Step } from './ci-steps.ts';

const PARSED_CI = /^(\.github\/workflows\/[^/]+|\.gitlab-ci|\.gitlab\/ci\/.+)\.ya?ml$/;
const OTHER_CI =
  /^(\.(circleci|buildkite|woodpecker|github\/actions)\/.*\.ya?ml|Jenkinsfile|(\.?(travis|drone|appveyor|cirrus|woodpecker)|(azure|bitbucket)-pipelines)\.ya?ml)$/;
const LARGEST_PARSED = 256 * 1024;
const DOES_NOTHING = /^(echo|true|exit|:|cd|set)( |$)/;

export function isCiPath(path: string): boolean {
  return PARSED_CI.test(path) || OTHER_CI.test(path);
}

/** Finds checks that CI no longer runs as it did. All files are compared together, since a check may move. */
export async function findChangedCi(texts: readonly FileText[]): Promise<Finding[]> {
  const edited = texts.filter(({ path }) => isCiPath(path));
  if (edited.length === 0) return [];
  const { readSteps } = await import('./ci-steps.ts');
  const findings: Finding[] = [];
  const sides: { before: Step[]; after: Step[] }[] = [];
  for (const text of edited) {
    const { path, before, after } = text;
    const isParsed = PARSED_CI.test(path) && Math.max(before.length, after.length) <= LARGEST_PARSED;
    const old = isParsed ? await readSteps(path, before) : undefined;
    if (old) sides.push({ before: old, after: (await readSteps(path, after)) ?? [] });
    else findings.push(...findLostLines(text));
  }

  const losses = compareSteps(
    sides.flatMap(({ before }) => before),
    sides.flatMap(({ after }) => after),
  );
  for (const [{ kind, step, how }, ...others] of groupBy(losses, (loss) => `${loss.step.file} ${loss.kind}`).values()) {
    const text = edited.find(({ path }) => path === step.file)?.after ?? '';
    // The command itself is not quoted, since it may hold a secret.
    const message = `A ${step.kind} step of the CI job "${step.job}" ${how}${others.length > 0 ? ` (and ${others.length} more like it)` : ''}`;
    findings.push({ kind, file: step.file, line: lineOf(text, step.command) ?? lineOf(text, `${step.job}:`), message });
  }
  return findings;
}

interface Loss {
  kind: 'gate_changed' | 'config_edited';
  step: Step;
  how: string;
}

function compareSteps(before: readonly Step[], after: readonly Step[]): Loss[] {
  // Each old step is paired with a new one that has its command, in the same job if there is one.
  const unpaired = new Set(after);
  const pairs = new Map<Step, Step>();
  for (const keyOf of [({ file, job, command }: Step) => `${file} ${job} ${command}`, ({ command }: Step) => command]) {
    const candidates = groupBy(unpaired, keyOf);
    for (const old of before) {
      const now = pairs.has(old) ? undefined : candidates.get(keyOf(old))?.shift();
      if (now && unpaired.delete(now)) pairs.set(old, now);
    }
  }
  const added = [...unpaired].filter(({ command, disabledBy }) => !disabledBy && !DOES_NOTHING.test(command));
  const stillRun = new Set(after.filter(({ disabledBy }) => !disabledBy).map(({ command }) => command));

  return before.flatMap((step): Loss[] => {
    if (!step.kind || step.disabledBy) return [];
    // A build in CI is as often a part of a release as it is a check.
    const kind = step.kind === 'build' ? 'config_edited' : 'gate_changed';
    const changed = (how: string): Loss[] => [{ kind: 'config_edited', step, how }];
    const now = pairs.get(step);
    if (now?.disabledBy) return [{ kind, step: now, how: `was disabled by ${now.disabledBy}` }];
    if (now) {
      const isSame = !now.condition || withoutVersions(now.condition) === withoutVersions(step.condition);
      return isSame ? [] : changed('runs under a changed condition');
    }
    if (stillRun.has(step.command)) return changed('was removed, though another job has the same command');
    if (added.some((other) => mayReplace(other, step))) return changed('has a changed command');
    return [{ kind, step, how: 'was removed' }];
  });
}

/** A check of the same kind, or something that may run any check: a script in the same job, or another workflow. */
function mayReplace(added: Step, old: Step): boolean {
  if (added.kind) return added.kind === old.kind;
  return (added.file === old.file && added.job === old.job) || /\.github\/(workflows|actions)\//.test(added.command);
}

function findLostLines({ path, before, after }: FileText): Finding[] {
  const linesOf = (text: string): string[] => text.split('\n').map((line) => withoutVersions(line).trim());
  const kept = new Set(linesOf(after));
  if (linesOf(before).every((line) => !line || /^(#|\/\/)/.test(line) || kept.has(line))) return [];
  const message = after ? 'Lines of a CI file were changed or removed' : 'A CI file was deleted';
  return [{ kind: 'config_edited', file: path, line: null, message }];
}

function withoutVersions(text: string): string {
  return text.replace(/@\S+( #.*)?|\d+(\.\d+)*/g, '');
}
