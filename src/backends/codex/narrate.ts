import { describeEvent, parseEvent, withoutShell } from './events.ts';

/** A line of Codex's event log as a person would read it; undefined for one that says nothing to them. */
export function narrate(line: string): string | undefined {
  const event = parseEvent(line);
  if (event?.type === 'turn.failed') return `Failed: ${event.error.message}`;
  if (event?.type === 'error') return event.message;
  if (!event || !('item' in event)) return undefined;
  const { type, command, aggregated_output: output, text } = event.item;
  if (command) return event.type === 'item.started' ? `$ ${withoutShell(command)}` : output?.trimEnd() || undefined;
  if (event.type !== 'item.completed') return undefined;
  return type === 'agent_message' ? text : describeEvent(event);
}
