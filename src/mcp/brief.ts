import type { TaskStatus } from '../client/lookup.ts';
import type { Row } from '../client/status/overview.ts';
import { describeFinding } from '../protocol/findings.ts';
import { clip } from '../system/text.ts';

// What a model needs of a task, short enough for its context. The files have the rest.

const MOST_ITEMS = 20;

export function briefRow({ task_id, title, state, verdict, reason, activity, diffstat, pull_request }: Row): object {
  return {
    task_id,
    title,
    state,
    verdict: verdict ?? undefined,
    reason: reason?.message,
    activity,
    diffstat: diffstat ?? undefined,
    pull_request,
  };
}

export function briefStatus({ state, stored }: TaskStatus): object {
  if (!stored) {
    return {
      task_id: state?.task_id,
      state: state?.state,
      progress: state?.progress,
      activity: state?.waiting_for ?? state?.activity,
    };
  }
  const { task_id, verdict, summary, reason, request_id, kind, questions, branch, commit, diffstat } = stored.outcome;
  return shorten(
    {
      task_id,
      state: stored.outcome.state,
      verdict,
      reason: reason?.code,
      summary,
      request_id,
      kind,
      questions,
      branch,
      commit,
      diffstat,
    },
    1000,
  );
}

export function briefReport(status: TaskStatus): object {
  if (!status.stored) return briefStatus(status);
  const { outcome, path } = status.stored;
  const { objective, acceptance_criteria, files_modified, plan, review, output, not_verified, attempts, usage } =
    outcome;
  const gates = outcome.gates.results.map(({ name, passed, tests, baseline, output: said }) => ({
    name,
    passed,
    tests,
    baseline,
    output: passed ? undefined : said,
  }));
  const unresolved_issues = outcome.result?.unresolved_issues;
  const details = {
    objective,
    attachments: outcome.attachments,
    acceptance_criteria,
    files_modified,
    gates,
    plan,
    review,
    output,
    unresolved_issues,
    findings: outcome.findings.map(describeFinding),
    not_verified,
    attempts,
    usage,
  };
  return { ...briefStatus(status), ...shorten(details, 3000), file: path };
}

/** Drops what is empty, and cuts long texts and lists where the reader can see it. */
function shorten(value: object, longest: number): object {
  return JSON.parse(
    JSON.stringify(value, (key, item: unknown) => {
      if (typeof item === 'string') return clip(item, /^\d+$/.test(key) ? 400 : longest);
      if (!Array.isArray(item)) return item ?? (key === 'verdict' ? null : undefined);
      const items: unknown[] = item;
      // A reviewer must judge every criterion, so those are never cut.
      if (items.length <= MOST_ITEMS || key === 'acceptance_criteria') return items.length > 0 ? items : undefined;
      return [...items.slice(0, MOST_ITEMS), `… and ${items.length - MOST_ITEMS} more`];
    }),
  ) as object;
}
