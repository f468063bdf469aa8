import { baseOf } from '../protocol/state.ts';
import { surveyProject } from '../workspace/survey/project.ts';
import { planPrompt } from './prompts/plan.ts';
import { reviewPrompt } from './prompts/review.ts';
import { readReviewDiff } from './review-diff.ts';
import type { TaskRun } from './run.ts';

/** What a planner or reviewer is sent, whoever it is. */
export interface Question {
  prompt: string;
  diff?: string;
  /** The files that did not fit. */
  unseen: string[];
}

const DIFF_BYTES = 400_000;
/** Codex refuses a prompt of over 1,048,576 characters. */
const ROOM = 960_000;

export async function composeQuestion(run: TaskRun, subject: 'plan' | 'review'): Promise<Question> {
  const context = run.promptContext;
  if (subject === 'plan') {
    const { files } = await surveyProject(run.repo, baseOf(run.state).commit);
    return { prompt: planPrompt(context, [...files.keys()]), unseen: [] };
  }
  const diff = await readReviewDiff(run, Math.min(DIFF_BYTES, ROOM - context.objective.length));
  return { prompt: reviewPrompt(context, diff), diff: diff.text, unseen: diff.unseen };
}
