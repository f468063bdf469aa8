import { isNewFailure } from '../../gates/judge.ts';
import { describeCommand, type GateResult } from '../../protocol/evidence.ts';
import { describeFinding } from '../../protocol/findings.ts';
import type { ProblemCode } from '../../protocol/reasons.ts';
import type { Instruction } from '../../protocol/state.ts';
import { clipBytes, describeExit, fenced, paragraphs, someOf } from '../../system/text.ts';
import { droppedWork, repairBudget, strayFiles, unmetCriteria } from '../../task/contract.ts';
import { findingsWeighing } from '../../task/doubts.ts';
import { earlierFailures } from './fallback.ts';
import { handoffPrompt } from './handoff.ts';
import { attachmentsReminder, evidence, type PromptContext } from './parts.ts';

/** What the executor is told. A thread that goes on gets only what is new; a new one gets the whole context. */
export function executorPrompt(
  context: PromptContext,
  instruction: Instruction,
  { hasThread, wasInterrupted }: { hasThread: boolean; wasInterrupted: boolean },
): string {
  const { state, settings } = context;
  const isHandoff = instruction.kind === 'handoff';
  const hasWork = Boolean(state.work.change?.files.length);
  const problem = instruction.problem && PROBLEMS[instruction.problem](context);
  // The files that were out of scope have gone with the failed work, and its reason names them.
  const details = isHandoff && instruction.problem !== 'out_of_scope' ? problem : null;
  return paragraphs(
    isHandoff || !hasThread ? handoffPrompt(context) : attachmentsReminder(context),
    (isHandoff || !hasThread) && earlierFailures(context, details),
    (wasInterrupted || (hasWork && (isHandoff || !hasThread))) &&
      `Work on this has already begun${wasInterrupted ? ', and was interrupted' : ''}. The edits so far are in your working directory; go on from them.`,
    state.evidence?.by_hand &&
      'The lead has changed the work by hand since your last turn. Read the files again, and keep their changes unless told otherwise.',
    instruction.kind === 'repair' &&
      `This is repair ${state.executor.repairs.length} of ${repairBudget(settings, state)}.`,
    !isHandoff && problem,
    instruction.text && !isHandoff && `From the lead:\n${instruction.text}`,
    instruction.text &&
      !isHandoff &&
      'Where that adds to the objective or changes it, follow it. The rules still hold. End with the result as JSON.',
    !instruction.text &&
      !isHandoff &&
      'The objective, scope and criteria are unchanged. Change only what this calls for, keep the tests and gates as strong as they are, and end with the result as JSON.',
  );
}

const gateFailure = ({ name, command, cwd, env, timed_out, exit_code, output, baseline }: GateResult): string =>
  paragraphs(
    `The ${name} gate, ${clipBytes(describeCommand({ command: clipBytes(command, 300), cwd, env }), 600)}, ${describeExit(exit_code, timed_out)} on a clean checkout of your work.`,
    !!baseline?.new.length &&
      evidence(
        baseline.preexisting.length > 0 ? 'New failures; the others are on the base too' : 'Failures',
        clipBytes(someOf(baseline.new), 600),
      ),
    evidence('Its output', output),
  );

const newFailure = (result: GateResult): string => {
  const { baseline } = result;
  // Failures that the two runs share are set apart in the list already.
  const isOtherWay = baseline?.passed === false && !(baseline.new.length > 0 && baseline.preexisting.length > 0);
  return paragraphs(
    gateFailure(result),
    isOtherWay &&
      'The base fails this gate too, but in another way. Mend what your work broke, and the rest only if the objective covers it.',
    isOtherWay && baseline.cause && evidence('On the base', baseline.cause),
  );
};

const reviewFailure = ({ settings, state }: PromptContext): string => {
  const unmet = unmetCriteria(settings, state);
  return paragraphs(
    'A reviewer did not pass your work.',
    evidence(
      'Criteria not met',
      unmet.map(({ id, text, status, evidence: seen }) => `${id} (${text}): ${status}. ${seen}`).join('\n'),
    ),
    evidence("The reviewer's request", state.evidence?.review?.repair_request ?? ''),
  );
};

const PROBLEMS: Record<ProblemCode, (context: PromptContext) => string> = {
  gates_failed: ({ state }) =>
    paragraphs(...(state.evidence?.gates?.results.filter(isNewFailure).map(newFailure) ?? [])),
  preexisting_failures: ({ state }) => {
    const red = state.evidence?.gates?.results.filter(({ passed }) => !passed) ?? [];
    const shortened = red.map((result) => ({ ...result, output: clipBytes(result.output, 6000 / red.length) }));
    return paragraphs(
      'The base fails too, in the same way, without your work. Fix these only if the objective covers them; otherwise change nothing and say DONE.',
      ...shortened.map(gateFailure),
    );
  },
  risky_content: ({ state }) =>
    paragraphs(
      'Your work would commit a secret or a very large file. Take it out: read a secret from the environment, and generate or fetch large data. If the objective requires it as it is, change nothing and say why.',
      evidence('What was found', clipBytes(findingsWeighing('content', state).map(describeFinding).join('\n'), 6000)),
    ),
  work_dropped: ({ settings, state }) =>
    paragraphs(
      "Your resolution must keep both sides' work, and leave no conflict marker. Put these right. If the two objectives cannot both hold, change nothing and say why.",
      evidence('What was found', clipBytes(droppedWork(settings, state).map(describeFinding).join('\n'), 6000)),
    ),
  out_of_scope: ({ settings, state }) =>
    paragraphs(
      `These files are outside the scope. Put them back as they are in commit ${state.work.base?.commit}.`,
      evidence('Files', clipBytes(strayFiles(settings, state).join('\n'), 6000)),
    ),
  review_failed: reviewFailure,
  review_partial: reviewFailure,
  no_changes: () => 'You changed nothing, and the objective needs a change.',
  executor_partial: ({ state }) =>
    paragraphs(
      'You reported that some of the work is left. Finish it.',
      evidence('What you listed', state.evidence?.result?.unresolved_issues.join('\n') ?? ''),
    ),
  executor_blocked: ({ state }) =>
    paragraphs(
      'You reported a blocker. If there is a way round it within the rules, take it; otherwise report it again.',
      evidence(
        'The blocker',
        state.evidence?.result?.unresolved_issues.join('\n') || (state.evidence?.result?.summary ?? ''),
      ),
    ),
  output_invalid: ({ state, settings }) =>
    `The "output" of your result must fit this schema, and ${state.evidence?.output_problem}:\n${fenced(JSON.stringify(settings.output_schema), 'json')}`,
};
