import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AttemptEntry, AttemptRecord, Entry, Story } from '../../../client/story/story.ts';
import type { Reply } from '../../../protocol/reply.ts';
import { query, useLive } from '../client.ts';
import { Badge, List, Section, type Tone } from '../parts.tsx';
import { PlanCard, ResultCard, ReviewCard } from './answers.tsx';
import { GateList } from './gates.tsx';

const REPLIES: Record<Reply['action'], string> = {
  approve: 'You approved',
  reject: 'You rejected it',
  answer: 'You answered',
  plan: 'You gave a plan',
  review: 'You gave a review',
  retry: 'You retried',
  cancel: 'You canceled it',
};

interface Place {
  id: string;
  /** The story is read again only when this changes. */
  version: string;
}

export function History({ id, version }: Place): VNode {
  const { data, error } = useLive<Story>(query('story', { id, version }), { isLive: false });
  return (
    <>
      <Section title="History">
        {error && <p class="faint">{error}</p>}
        <ol class="story">
          {data?.entries.map((entry) => (
            <Step entry={entry} id={id} version={version} />
          ))}
        </ol>
      </Section>
      <List title="What you said in earlier replies" items={data?.earlier_notes} />
    </>
  );
}

function Step({ entry, ...place }: { entry: Entry } & Place): VNode {
  if (entry.kind === 'attempt') return <Attempt key={entry.number} attempt={entry} {...place} />;
  if (entry.kind === 'note') return <Line tone="quiet" at={entry.at} title={<span class="faint">{entry.text}</span>} />;
  if (entry.kind === 'stop') {
    const { verdict, message, questions, plan } = entry;
    const isAsking = verdict === null || verdict === 'NEEDS_HUMAN';
    return (
      <Line
        tone={isAsking ? 'ask' : verdict === 'PASS' ? 'good' : 'bad'}
        at={entry.at}
        title={<b>{isAsking ? 'intray asked' : `The verdict was ${verdict}`}</b>}
      >
        {verdict !== 'PASS' && <p class="prose">{message}</p>}
        {questions?.map((question) => (
          <p class="prose said">{question}</p>
        ))}
        {plan && (
          <Fold title="The plan at that time">
            <PlanCard plan={plan} />
          </Fold>
        )}
      </Line>
    );
  }
  const { action, text, options = {}, plan, review } = entry.reply ?? {};
  return (
    <Line tone="lead" at={entry.at} title={<b>{action ? REPLIES[action] : 'You replied'}</b>}>
      {text && <p class="prose said">{text}</p>}
      {Object.entries(options).map(([name, value]) => (
        <p class="prose">
          <code>{`${name} = ${JSON.stringify(value)}`}</code>
        </p>
      ))}
      {plan && <PlanCard plan={plan} />}
      {review && <ReviewCard review={review} />}
    </Line>
  );
}

function Attempt({ attempt, ...place }: { attempt: AttemptEntry } & Place): VNode {
  const { number, backend, ended, gates = [], review } = attempt;
  const title = (
    <span>
      <b>Attempt {number}</b> {backend && <span class="faint">by {backend}</span>}
    </span>
  );
  return (
    <Line tone={ended ? 'quiet' : 'busy'} at={attempt.at} title={title}>
      <p class="marks">
        <span>{ended ?? 'It has not ended.'}</span>
        {gates.map(({ name, passed }) => (
          <Badge tone={passed ? 'good' : 'bad'}>{`${name} ${passed ? 'passed' : 'failed'}`}</Badge>
        ))}
        {review && <Badge tone={review === 'PASS' ? 'good' : 'bad'}>Review: {review.replace('_', ' ')}</Badge>}
      </p>
      <Fold title={`Details of attempt ${number}`}>
        <AttemptDetails number={number} {...place} />
      </Fold>
    </Line>
  );
}

function AttemptDetails({ id, version, number }: { number: number } & Place): VNode {
  const path = query('attempt', { id, version, number: String(number) });
  const { data, error } = useLive<AttemptRecord>(path, { isLive: false });
  if (!data) return <p class="faint">{error}</p>;
  const { result, gates, review } = data;
  return (
    <>
      {result ? <ResultCard result={result} /> : <p class="faint">The executor has given no result.</p>}
      {gates && gates.results.length > 0 && <GateList gates={gates} />}
      {review && <p class="faint">Reviewed by {review.by}</p>}
      {review && <ReviewCard review={review} />}
    </>
  );
}

function Line(props: { tone: Tone | 'lead'; at: string; title: VNode; children?: ComponentChildren }): VNode {
  return (
    <li class={props.tone}>
      <i class="dot" />
      <div class="step">
        {props.title}
        <time dateTime={props.at}>
          {new Date(props.at).toLocaleString([], {
            month: 'short',
            day: 'numeric',
            hour: 'numeric',
            minute: '2-digit',
          })}
        </time>
      </div>
      {props.children}
    </li>
  );
}

/** Its content is made, and so fetched, only while it is open. */
function Fold({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{title}</summary>
      {isOpen && children}
    </details>
  );
}
