import type { VNode } from 'preact';
import type { TaskDetails, Transition } from '../../../client/details.ts';
import type { GateResult } from '../../../protocol/evidence.ts';
import { duration } from '../../../system/figures.ts';
import { StackPlace } from '../landing/place.tsx';
import { Badge, List, Section, type Tone, toneOf } from '../parts.tsx';

const STATUS_TONES: Record<string, Tone> = { PASS: 'good', FAIL: 'bad', UNCLEAR: 'ask', MISSING: 'ask' };

export function Evidence({ view }: { view: TaskDetails }): VNode {
  const { row, outcome, criteria, gates, findings, plan } = view;
  return (
    <div class="evidence">
      <div>
        <div class={`callout ${toneOf(row)}`}>
          <p class="prose">{outcome?.summary ?? row.activity}</p>
          {outcome?.questions?.map((question) => (
            <p class="prose question">{question}</p>
          ))}
        </div>
        <StackPlace view={view} />
        {view.prompt && (
          <Section title="Request">
            <p class="prose">{view.prompt}</p>
          </Section>
        )}
        <List title={`Plan, by ${plan?.by}`} items={plan?.steps} />
        {criteria.length > 0 && (
          <Section title={outcome?.review ? `Criteria, reviewed by ${outcome.review.by}` : 'Criteria'}>
            <div class="card">
              {criteria.map(({ id, text, status, evidence }) => (
                <div class="item">
                  <Badge tone={STATUS_TONES[status ?? ''] ?? 'quiet'}>{status ?? 'Open'}</Badge>
                  <div>
                    <p class="prose">
                      <span class="faint">{id}</span> {text}
                    </p>
                    {evidence && <p class="prose faint">{evidence}</p>}
                  </div>
                </div>
              ))}
            </div>
          </Section>
        )}
        {gates.length > 0 && (
          <Section title="Gates">
            <div class="card">
              {gates.map((gate) => (
                <Gate gate={gate} />
              ))}
            </div>
          </Section>
        )}
        {outcome && outcome.output !== null && (
          <Section title="Output">
            <pre>{JSON.stringify(outcome.output, null, 2)}</pre>
          </Section>
        )}
        <List
          title="Findings"
          items={findings.map(({ file, line, message }) => (file ? `${file}:${line} · ${message}` : message))}
        />
        <List title="Risks" items={outcome?.review?.risks} />
        <List title="Left unresolved" items={outcome?.result?.unresolved_issues} />
        <List title="Not verified" items={outcome?.not_verified} />
      </div>
      {view.history.length > 0 && <Timeline history={view.history} />}
    </div>
  );
}

function Gate({ gate }: { gate: GateResult }): VNode {
  const { passed, baseline, tests } = gate;
  const onBase = baseline && (baseline.passed ? 'passes on the base' : 'fails on the base too');
  const facts = [
    tests && `${tests.passed} of ${tests.passed + tests.failed} tests`,
    onBase,
    duration(gate.duration_ms / 1000),
  ];
  const sorted = baseline
    ? ([
        ['New', 'bad', baseline.new],
        ['On the base', 'ask', baseline.preexisting],
        ['Fixed', 'good', baseline.fixed],
      ] as const)
    : [];
  return (
    <div class="item">
      <Badge tone={gate.flaky || baseline?.only_preexisting ? 'ask' : passed ? 'good' : 'bad'}>
        {gate.flaky ? 'Flaky' : passed ? 'Pass' : 'Fail'}
      </Badge>
      <div>
        <p class="spread">
          <span>
            <b>{gate.name}</b> <code class="faint">{gate.command}</code>
          </span>{' '}
          <span class="faint">{facts.filter(Boolean).join(' · ')}</span>
        </p>
        {sorted.flatMap(([label, tone, names]) =>
          names.slice(0, 10).map((name) => (
            <p class={`failure ${tone}`}>
              <b>{label}</b> {name}
            </p>
          )),
        )}
        {!passed && gate.output && <pre>{gate.output}</pre>}
      </div>
    </div>
  );
}

function Timeline({ history }: { history: Transition[] }): VNode {
  const steps = history.filter(
    ({ event, phase }) => event === 'reported' || event === 'replied' || (event !== 'committed' && phase !== 'report'),
  );
  const labelOf = ({ event, phase, attempt, verdict }: Transition): string => {
    if (event === 'reported') return verdict?.replace('_', ' ') ?? 'Asked the lead';
    if (['accepted', 'replied', 'interrupted', 'unblocked'].includes(event)) return event;
    return phase === 'execute' && attempt > 0 ? `execute, attempt ${attempt + 1}` : phase;
  };
  return (
    <Section title="Timeline">
      <ol class="timeline">
        {steps.map((step, index) => {
          const next = steps[index + 1];
          const time =
            step.state === 'running' && next
              ? duration((Date.parse(next.at) - Date.parse(step.at)) / 1000)
              : new Date(step.at).toLocaleTimeString([], { timeStyle: 'short' });
          const tone =
            step.event === 'reported'
              ? step.verdict === 'PASS'
                ? 'good'
                : step.state === 'waiting'
                  ? 'ask'
                  : 'bad'
              : !next && step.state === 'running'
                ? 'busy'
                : 'quiet';
          return (
            <li class={tone}>
              <i class="dot" />
              <span>{labelOf(step)}</span>
              <time dateTime={step.at}>{time}</time>
            </li>
          );
        })}
      </ol>
    </Section>
  );
}
