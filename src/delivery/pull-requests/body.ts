import { labelFinding } from '../../protocol/findings.ts';
import type { Outcome } from '../../protocol/outcome.ts';
import { isObject } from '../../protocol/reading/lenient.ts';
import { gateLine } from '../../runner/prompts/parts.ts';
import { type Redact, redactAll } from '../../sandbox/redact.ts';
import { clip, fenced, oneLine, paragraphs, plain, section } from '../../system/text.ts';
import { describeReview } from '../../task/review-words.ts';

interface Facts {
  objective: string;
  /** The commit on the remote, and whether it has the very files that passed. */
  commit: string;
  isExact: boolean;
  parentUrl: string | undefined;
}

/** Seven sections of this size, with their fences, stay under GitHub's limit of 65,536 characters. */
const LONGEST_SECTION = 3000;
const WIDTH = 110;
/** A forge's keyword before a reference to an issue, such as "fixes #1" or "closes owner/name#1". */
const COMMAND =
  /(close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?)(?=\s*:?\s*(?:[\w./-]*[#!]\d|GH-\d|https?:\/\/\S+\/(?:issues|pulls?)\/\d))/gi;

/** The evidence of a PASS. All text but intray's own is in code blocks, where a forge renders and notifies nothing. */
export function bodyOf(passed: Outcome, { objective, commit, isExact, parentUrl }: Facts, redact: Redact): string {
  // This comes before any cut, which could leave half a secret.
  const outcome = redactAll(redact, passed, ['verdict', 'status']);
  const { gates, review, not_verified } = outcome;
  const quoted = (...lines: string[]): string => {
    const text = withoutMentions(withoutCommands(plain(lines.join('\n')))).trim();
    return text && fenced(wrapped(clip(text, LONGEST_SECTION)), 'text');
  };
  const issue = issueOf(passed.metadata);
  const isPartial = Boolean(gates.gated?.packages);
  return paragraphs(
    isExact
      ? `**PASS** from intray, for the files of ${commit}.`
      : `**PASS** from intray, for this change on the commit that the task started from. ${commit} puts it on other commits, and the gates have not run on that combination.`,
    isPartial && '**Only part of the repository was gated.** The packages that the change does not reach were not.',
    issue && `Closes ${issue}`,
    parentUrl && `This is stacked on ${parentUrl}, which is to be merged first.`,
    section('Summary', quoted(outcome.summary)),
    section('Asked for', quoted(redact(objective))),
    section('Gates', quoted(...gates.results.map((result) => gateLine({ ...result, env: undefined })))),
    section('What was gated', quoted(gates.gated?.summary ?? '')),
    review &&
      section(
        'Review',
        quoted(...(describeReview(outcome)?.lines ?? []), ...review.risks.map((risk) => `Risk: ${risk}`)),
      ),
    section('Findings', quoted(...outcome.findings.map(labelFinding))),
    section('Not verified', quoted(...not_verified.filter((note) => !note.includes('`intray land`')))),
  );
}

export function titleFrom(subject: string): string {
  return oneLine(withoutMentions(subject), 200);
}

/** A commit's message closes issues too, and a squash merge may make the body into one, code blocks and all. */
export function withoutCommands(text: string): string {
  return text.replace(COMMAND, '$1 issue');
}

/** A word joiner cannot be seen, and no name begins with it. */
function withoutMentions(text: string): string {
  return text.replace(/(?<![a-z\d])@(?=\w)/gi, '@\u2060');
}

/** A forge does not wrap the lines of a code block. */
function wrapped(text: string): string {
  return text.replace(new RegExp(`(?=.{${WIDTH + 1}})(.{1,${WIDTH}}) `, 'g'), '$1\n');
}

/** The issue that the task was made from, as owner/name#1. Gitea closes none that is given by its address. */
function issueOf(metadata: unknown): string | undefined {
  const url = isObject(metadata) && typeof metadata.issue === 'string' ? metadata.issue : '';
  const [, repository, number] = /^https?:\/\/\S+\/([\w.-]+\/[\w.-]+)\/issues\/(\d+)$/.exec(url) ?? [];
  return repository && `${repository}#${number}`;
}
