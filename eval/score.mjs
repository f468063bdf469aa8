// Turns the outcomes into the figures. A row is `{id, outcome, isRight}`, and has no outcome if its task never ended.

export function describeRow({ id, outcome, isRight }) {
  const cells = [
    id.padEnd(17),
    verdictOf(outcome).padEnd(32),
    `work ${isRight ? 'right' : 'wrong'}`,
    outcome && `${Math.round(outcome.seconds)} s`.padStart(7),
    outcome?.verdict === 'PASS' && !isRight && 'FALSE PASS',
  ];
  return cells.filter(Boolean).join('  ');
}

export function score(rows, seconds) {
  const count = (test) => rows.filter(test).length;
  const sum = (key) => rows.reduce((total, { outcome }) => total + (outcome?.usage?.[key] ?? 0), 0);
  const isPass = ({ outcome }) => outcome?.verdict === 'PASS';
  const verdicts = rows.map(({ outcome }) => verdictOf(outcome)).toSorted();
  return {
    tasks: rows.length,
    solved: count((row) => isPass(row) && row.isRight),
    false_passes: count((row) => isPass(row) && !row.isRight),
    right_but_not_passed: count((row) => !isPass(row) && row.isRight),
    unfinished: count((row) => !row.outcome),
    verdicts: Object.fromEntries(verdicts.map((name) => [name, verdicts.filter((other) => other === name).length])),
    input_tokens: sum('input_tokens'),
    cached_input_tokens: sum('cached_input_tokens'),
    output_tokens: sum('output_tokens'),
    seconds: Math.round(seconds),
  };
}

export function describeScore(it) {
  const number = (value) => value.toLocaleString('en');
  return [
    `Solved                 ${it.solved} of ${it.tasks} (${Math.round((100 * it.solved) / it.tasks)}%)`,
    `False passes           ${it.false_passes}`,
    `Right, but not passed  ${it.right_but_not_passed}`,
    `Tokens                 ${number(it.input_tokens)} in (${number(it.cached_input_tokens)} cached), ${number(it.output_tokens)} out`,
    `Time                   ${Math.floor(it.seconds / 60)} min ${it.seconds % 60} s`,
    'Verdicts',
    ...Object.entries(it.verdicts).map(([name, count]) => `${String(count).padStart(4)}  ${name}`),
  ].join('\n');
}

function verdictOf(outcome) {
  return outcome ? [outcome.verdict, outcome.reason?.code].filter(Boolean).join(' ') : 'unfinished';
}
