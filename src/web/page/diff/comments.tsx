import type { VNode } from 'preact';
import { useCallback, useRef, useState } from 'preact/hooks';
import { type ChangeData, getChangeKey } from 'react-diff-view';
import type { TaskDetails } from '../../../client/details.ts';
import type { FileList } from '../../../client/diff-files.ts';
import { call } from '../client.ts';
import { reveal } from './tokens.tsx';

/** A draft on one line. It belongs to the two commits that were being compared, and is never moved to others. */
export interface Comment {
  from: string;
  to: string;
  path: string;
  /** The diff library's name for the line. */
  key: string;
  line: number;
  isRemoved: boolean;
  quote: string;
  text: string;
}

export interface Commenting {
  comments: Comment[];
  setComments: (comments: Comment[]) => void;
}

const LONGEST_QUOTE = 300;

/** The boxes that go under a file's lines, and what a click on a line's number does. */
export function useLineComments(
  commenting: Commenting,
  { from, to }: FileList,
  path: string,
): { widgets: Record<string, VNode>; onPick: (change: ChangeData) => void } {
  const own = commenting.comments.filter((it) => it.from === from && it.to === to && it.path === path);
  // With a handler that stays the same, typing redraws no line.
  const latest = useRef({ ...commenting, own });
  latest.current = { ...commenting, own };
  const picked = useRef('');
  const onPick = useCallback(
    (change: ChangeData) => {
      const key = getChangeKey(change);
      picked.current = key;
      if (latest.current.own.some((it) => it.key === key)) {
        // Drawing the box again gives it the focus, so that typing goes there and not to the page's shortcuts.
        latest.current.setComments([...latest.current.comments]);
        return;
      }
      const line = change.type === 'normal' ? change.newLineNumber : change.lineNumber;
      const [isRemoved, quote] = [change.type === 'delete', change.content.slice(0, LONGEST_QUOTE).trimEnd()];
      latest.current.setComments([
        ...latest.current.comments,
        { from, to, path, key, line, isRemoved, quote, text: '' },
      ]);
    },
    [from, to, path],
  );
  const focusIfPicked = (key: string) => (box: HTMLTextAreaElement | null) => {
    if (!box || picked.current !== key) return;
    picked.current = '';
    box.focus();
  };
  const boxes = own.map((it) => [it.key, <Box {...commenting} comment={it} onShow={focusIfPicked(it.key)} />] as const);
  return { widgets: Object.fromEntries(boxes), onPick };
}

/** Lists the drafts, and sends them as one reply. */
export function FollowUp({ view, shown, ...commenting }: Commenting & { view: TaskDetails; shown?: FileList }): VNode {
  const { comments, setComments } = commenting;
  // The reply names the state that was on the page when the list was opened.
  const [review, setReview] = useState<{ seen: TaskDetails; isSending?: true; error?: string }>();
  const written = comments.filter(({ text }) => text.trim());
  const isOlder = ({ to }: Comment): boolean => to !== view.row.commit && to !== shown?.to;
  const older = comments.filter(isOlder).length;
  const { state, commit } = (review?.seen ?? view).row;
  const isBusy = state === 'running' || state === 'pending';
  const action = (review?.seen ?? view).actions.includes('answer') ? 'answer' : 'retry';

  const send = (seen: TaskDetails): void => {
    setReview({ seen, isSending: true });
    const reply = { reply_to: seen.row.task_id, request_id: seen.request_id, seen: seen.seen, action };
    call('reply', { ...reply, text: writeFollowUp(written, commit) }).then(
      () => setComments([]),
      (error: Error) => setReview({ seen, error: `${error.message} Your comments are kept.` }),
    );
  };
  return (
    <section class="follow-up" aria-label="Draft comments">
      {review && (
        <ol>
          {comments.map((comment) => (
            <li>
              <b>{reveal(placeOf(comment))}</b> {isOlder(comment) && <span class="file-note">on an older commit</span>}
              <pre>{reveal(comment.quote)}</pre>
              <Box {...commenting} comment={comment} />
            </li>
          ))}
        </ol>
      )}
      {review?.error && (
        <p class="callout bad" role="alert">
          {review.error}
        </p>
      )}
      <footer>
        <p>
          <b>{comments.length === 1 ? '1 draft comment' : `${comments.length} draft comments`}</b>
          {older > 0 && `, ${older} on an older commit`}
          {isBusy && '. You can send comments once the task has stopped.'}
        </p>
        <button type="button" onClick={() => setReview(review ? undefined : { seen: view })}>
          {review ? 'Close' : 'Review comments'}
        </button>
        {review && (
          <button
            type="button"
            class="primary"
            disabled={isBusy || review.isSending || written.length === 0}
            onClick={() => send(review.seen)}
          >
            {action === 'answer' ? 'Send as the answer' : 'Send and retry'}
          </button>
        )}
      </footer>
    </section>
  );
}

function Box(props: Commenting & { comment: Comment; onShow?: (box: HTMLTextAreaElement | null) => void }): VNode {
  const { comment, comments, setComments } = props;
  return (
    <div class="line-comment">
      <textarea
        ref={props.onShow}
        aria-label={`Your comment on ${placeOf(comment)}`}
        placeholder="What should change here?"
        value={comment.text}
        onInput={({ currentTarget: { value } }) =>
          setComments(comments.map((it) => (it === comment ? { ...it, text: value } : it)))
        }
      />
      <button type="button" onClick={() => setComments(comments.filter((it) => it !== comment))}>
        Delete
      </button>
    </div>
  );
}

function placeOf({ path, line, isRemoved }: Comment): string {
  return `${path}, ${isRemoved ? 'removed ' : ''}line ${line}`;
}

function writeFollowUp(comments: Comment[], commit: string | null): string {
  const parts = comments.map((comment) => {
    const { to, quote, text } = comment;
    const age = to === commit ? '' : ` (as of commit ${to.slice(0, 10)}; the line may have moved or changed since)`;
    return `${placeOf(comment)}${age}:\n> ${quote}\n${text.trim()}`;
  });
  return ['Address these comments on your change.', ...parts].join('\n\n');
}
