import type { VNode } from 'preact';
import type { TaskDetails } from '../../../client/details.ts';
import { RejectedFile } from '../actions/rejected.tsx';
import { Questions } from '../actions/reply.tsx';
import { StackPlace } from '../landing/place.tsx';
import { List, Section, toneOf } from '../parts.tsx';
import { PlanCard, ResultCard, ReviewCard } from './answers.tsx';
import { Doubts, placeOf } from './doubts.tsx';
import { GateList } from './gates.tsx';
import { History } from './story.tsx';

export function Evidence({ view }: { view: TaskDetails }): VNode {
  const { row, outcome, criteria, gates, result, review, plan } = view;
  // A PASS has the executor's summary for its own, and that has a section below.
  const summary = result && outcome?.summary === result.summary ? 'The task has passed.' : outcome?.summary;
  return (
    <div class="evidence">
      <div>
        <div class={`callout ${toneOf(row)}`}>
          <p class="prose">{summary ?? row.activity}</p>
          <Questions view={view} />
        </div>
        <RejectedFile view={view} />
        <StackPlace view={view} />
        {view.prompt && (
          <Section title="Request">
            <p class="prose">{view.prompt}</p>
          </Section>
        )}
        {result && (
          <Section title="What the executor says">
            <ResultCard result={result} />
          </Section>
        )}
        <Doubts view={view} />
        {plan && (
          <Section title={`Plan, by ${plan.by}`}>
            <PlanCard plan={plan} />
          </Section>
        )}
        {(criteria.length > 0 || review) && (
          <Section title={review ? `Criteria, reviewed by ${review.by}` : 'Criteria'}>
            <ReviewCard review={review} criteria={criteria} />
          </Section>
        )}
        {gates && gates.results.length > 0 && (
          <Section title="Gates">
            <GateList gates={gates} />
          </Section>
        )}
        {outcome && outcome.output !== null && (
          <Section title="Output">
            <pre tabIndex={0}>{JSON.stringify(outcome.output, null, 2)}</pre>
          </Section>
        )}
        <List
          title="Notes"
          items={view.notes.map((note) => [placeOf(note), note.message].filter(Boolean).join(' · '))}
        />
        <List title="Not verified" items={outcome?.not_verified} />
        {Boolean(outcome?.next_steps?.length) && (
          <Section title="Next steps, in a terminal">
            <pre tabIndex={0}>{outcome?.next_steps?.join('\n')}</pre>
          </Section>
        )}
        {view.story_version && <History id={row.task_id} version={view.story_version} />}
      </div>
      {row.repo && <About view={view} />}
    </div>
  );
}

function About({ view: { row, base, attachments, attempts, config_problem } }: { view: TaskDetails }): VNode {
  const facts = {
    Repository: [row.repo],
    Base: base ? [[base.branch, base.commit.slice(0, 12)].filter(Boolean).join(' at ')] : [],
    'On top of': base?.dependencies.map(({ task_id }) => task_id) ?? [],
    Commit: row.commit ? [row.commit.slice(0, 12)] : [],
    Attempts: attempts > 0 ? [attempts] : [],
  };
  return (
    <div class="about">
      <dl>
        {Object.entries(facts).map(
          ([name, values]) =>
            values.length > 0 && (
              <div>
                <dt>{name}</dt>
                {values.map((value) => (
                  <dd>{value}</dd>
                ))}
              </div>
            ),
        )}
        {attachments.length > 0 && (
          <div>
            <dt>Attachments</dt>
            {attachments.map(({ name, from }) => (
              <dd title={from}>{name}</dd>
            ))}
          </div>
        )}
      </dl>
      {config_problem && (
        <p class="callout ask prose">The config cannot be read, so this task is shown without it. {config_problem}</p>
      )}
    </div>
  );
}
