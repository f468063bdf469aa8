import { describeFinding, type Finding, type Weight, weightOf } from '../protocol/findings.ts';
import type { Criterion } from '../protocol/options.ts';
import type { Evidence, State } from '../protocol/state.ts';
import { oneLine, someOf } from '../system/text.ts';

export const DOUBT_OPENING = 'Judge whether this is harmless, or called for by the objective: ';

/** More than this, and a reviewer stops reading them. */
const MOST_DOUBTS = 15;

/** The reviewer reads the whole account anyway. This only makes it answer for the plainest admissions. */
const ADMISSION =
  /(\bI (was unable|was not able|wasn.t able|could not|couldn.t)|(not|n.t) (yet )?(finish|complete|implement))[^.\n]*/i;

/** What the diff and the gates showed, weighed by how the base's own checks took the new source. */
export function findingsOf({ work, evidence }: State): Finding[] {
  const baseChecks = evidence?.gates?.base_checks;
  const reweigh = (finding: Finding): Finding => {
    const { kind } = finding;
    if (baseChecks === 'green' && (kind === 'assertion_edited' || kind === 'support_edited')) {
      return { ...finding, kind: 'tests_edited' };
    }
    const isConfigSpare = baseChecks === 'green' || baseChecks === 'red';
    return kind === 'config_changed' && isConfigSpare ? { ...finding, kind: 'config_edited' } : finding;
  };
  return [
    ...(evidence ? findUnclearResult(evidence) : []),
    ...(work.change?.findings ?? []).map(reweigh),
    ...(evidence?.gates?.findings ?? []),
  ];
}

function findUnclearResult({ result, result_form }: Evidence): Finding[] {
  const unclear = (message: string): Finding[] => [{ kind: 'unclear_result', file: null, line: null, message }];
  if (result_form === 'prose') return unclear('The executor gave no status, so it has not said that it finished');
  const admission =
    result.status === 'DONE' && ADMISSION.exec([result.summary, ...result.unresolved_issues].join('\n'));
  return admission ? unclear(`The executor says that it is done, and also: "${oneLine(admission[0], 200)}"`) : [];
}

export function findingsWeighing(weight: Weight, state: State): Finding[] {
  return findingsOf(state).filter((finding) => weightOf(finding) === weight);
}

/**
 * What a reviewer must judge besides the task's own criteria, whose ids are `taken`. Alike findings make one doubt.
 * Their words come from the repository, and so are quoted.
 */
export function doubtsOf(state: State, taken: readonly Criterion[]): Criterion[] {
  return groupDoubts(state, taken).map(({ id, alike }) => {
    const seen = someOf(
      alike.map((finding) => JSON.stringify(oneLine(describeFinding(finding), 500))),
      8,
    );
    return { id, text: `${DOUBT_OPENING}${seen}` };
  });
}

/** The findings behind each doubt, under the id by which a review knows it. */
export function groupDoubts(state: State, taken: readonly Criterion[]): { id: string; alike: Finding[] }[] {
  const suspect = [...findingsWeighing('weakening', state), ...findingsWeighing('doubt', state)];
  const byFile = Map.groupBy(suspect, ({ kind, file }) => `${kind} ${file}`);
  const groups = byFile.size <= MOST_DOUBTS ? byFile : Map.groupBy(suspect, ({ kind }) => kind);
  let number = 0;
  return [...groups.values()].map((alike) => {
    do number++;
    while (taken.some(({ id }) => id.toUpperCase() === `D${number}`));
    return { id: `D${number}`, alike };
  });
}
