import type { VNode } from 'preact';
import type { GateResult, Gates } from '../../../protocol/evidence.ts';
import { duration } from '../../../system/figures.ts';
import { Badge } from '../parts.tsx';

export function GateList({ gates: { results, gated } }: { gates: Gates }): VNode {
  return (
    <div class="card">
      {results.map((gate) => (
        <Gate gate={gate} />
      ))}
      {gated && <p class="prose faint card-note">{gated.summary}</p>}
    </div>
  );
}

function Gate({ gate }: { gate: GateResult }): VNode {
  const { passed, baseline, tests } = gate;
  const onBase = baseline && (baseline.passed ? 'passes on the base' : 'fails on the base too');
  const facts = [
    gate.cwd && `in ${gate.cwd}`,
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
            <b>{gate.name}</b> {gate.command !== gate.name && <code class="faint">{gate.command}</code>}
          </span>{' '}
          <span class="faint">{facts.filter(Boolean).join(' · ')}</span>
        </p>
        {sorted.flatMap(([label, tone, names]) =>
          [...names.slice(0, 10), ...(names.length > 10 ? [`and ${names.length - 10} more`] : [])].map((name) => (
            <p class={`failure ${tone}`}>
              <b>{label}</b> {name}
            </p>
          )),
        )}
        {!passed && <p class="failure">{describeFailure(gate)}</p>}
        {!passed && gate.output.trim() && <pre tabIndex={0}>{gate.output}</pre>}
      </div>
    </div>
  );
}

function describeFailure({ timed_out, exit_code, duration_ms, output }: GateResult): string {
  const how = timed_out
    ? `timed out after ${duration(duration_ms / 1000)}`
    : exit_code === null
      ? 'was killed'
      : `exited with ${exit_code}`;
  return `It ${how}${output.trim() ? '' : ', and printed nothing'}.`;
}
