import type { VNode } from 'preact';
import type { Judged } from '../../../client/story/judgements.ts';
import type { Plan, Result, Review } from '../../../protocol/answers.ts';
import { Badge, type Tone } from '../parts.tsx';

// What a planner, an executor and a reviewer said. Each shows every field of its answer that holds anything.

const STATUS_TONES: Record<string, Tone> = { PASS: 'good', FAIL: 'bad', UNCLEAR: 'ask', MISSING: 'ask' };

export function PlanCard({ plan }: { plan: Plan }): VNode {
  return (
    <Fields
      lead={plan.objective}
      fields={{
        Steps: plan.steps,
        Risks: plan.risks,
        'Needs approval': plan.approval_gates,
        Questions: plan.questions,
        'May change': plan.scope.allow,
        'Must not change': plan.scope.deny,
        Constraints: plan.constraints,
        'Not goals': plan.non_goals,
        Criteria: plan.acceptance_criteria.map(({ text }) => text),
        Verification: plan.verification,
      }}
    />
  );
}

export function ResultCard({ result }: { result: Result }): VNode {
  return (
    <Fields
      lead={result.summary || 'It gave no summary.'}
      fields={{
        Status: result.status === 'DONE' ? [] : [result.status.replace('_', ' ')],
        'Left unresolved': result.unresolved_issues,
        Questions: result.questions,
        'Needs approval': result.approval_needed,
        'Checks it ran': result.tests,
        Evidence: result.evidence,
      }}
    />
  );
}

/** Without `criteria`, the review's own judgements are listed by their ids. */
export function ReviewCard({ review, criteria }: { review?: Review | null; criteria?: Judged[] }): VNode {
  const judged = criteria ?? review?.criteria.map((criterion) => ({ ...criterion, text: '' }));
  return (
    <>
      {Boolean(judged?.length) && (
        <div class="card">
          {judged?.map(({ id, text, status, evidence }) => (
            <div class="item">
              <Status status={status} otherwise="Open" />
              <div>
                <p class="prose">
                  <span class="faint">{id}</span> {text || evidence}
                </p>
                {text && evidence && <p class="prose faint">{evidence}</p>}
              </div>
            </div>
          ))}
        </div>
      )}
      {review && (
        <Fields
          fields={{
            Verdict: review.verdict === 'PASS' ? [] : [review.verdict.replace('_', ' ')],
            'Asks for': review.repair_request ? [review.repair_request] : [],
            Risks: review.risks,
            Questions: review.questions,
          }}
        />
      )}
    </>
  );
}

export function Status({ status, otherwise }: { status: string | undefined; otherwise: string }): VNode {
  return <Badge tone={STATUS_TONES[status ?? ''] ?? 'quiet'}>{status ?? otherwise}</Badge>;
}

function Fields({ lead, fields }: { lead?: string; fields: Record<string, readonly string[]> }): VNode | null {
  const filled = Object.entries(fields).filter(([, items]) => items.length > 0);
  if (!lead && filled.length === 0) return null;
  return (
    <div class="card fields">
      {lead && <p class="prose">{lead}</p>}
      {filled.length > 0 && (
        <dl>
          {filled.map(([name, items]) => (
            <div>
              <dt>{name}</dt>
              <dd class="prose">
                {items.length === 1 ? (
                  items[0]
                ) : (
                  <ul>
                    {items.map((item) => (
                      <li>{item}</li>
                    ))}
                  </ul>
                )}
              </dd>
            </div>
          ))}
        </dl>
      )}
    </div>
  );
}
