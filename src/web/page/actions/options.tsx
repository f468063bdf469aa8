import type { VNode } from 'preact';
import type { OptionHelp } from '../../routes/actions.ts';
import { useLive } from '../client.ts';

/** Options, each with the text that `--set` would take. */
export type OptionRows = [name: string, value: string][];

/** These are settled when a task is accepted. */
const NOT_IN_A_REPLY = ['base', 'workspace'];

/** Sets any option of a task. The names and their descriptions come from the schema. */
export function OptionFields({
  rows,
  isNewTask,
  onChange,
}: {
  rows: OptionRows;
  isNewTask?: boolean;
  onChange: (rows: OptionRows) => void;
}): VNode {
  const { data: help = {} } = useLive<OptionHelp>('options', { isLive: false });
  const names = Object.keys(help).filter((name) => isNewTask || !NOT_IN_A_REPLY.includes(name));
  return (
    <div class="option-rows">
      {rows.map(([name, value], index) => (
        <div class="option-row">
          <label>
            <code>{name}</code> {help[name]}
            <input
              required
              pattern=".*\S.*"
              value={value}
              onInput={(event) => onChange(rows.with(index, [name, event.currentTarget.value]))}
            />
          </label>
          <button type="button" aria-label={`Remove ${name}`} onClick={() => onChange(rows.toSpliced(index, 1))}>
            Remove
          </button>
        </div>
      ))}
      <select
        aria-label="Set an option"
        value=""
        onChange={(event) => onChange([...rows, [event.currentTarget.value, '']])}
      >
        <option value="" disabled>
          Set an option…
        </option>
        {names.toSorted().map((name) => (
          <option value={name}>{name}</option>
        ))}
      </select>
    </div>
  );
}
