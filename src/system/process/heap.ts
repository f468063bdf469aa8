import { setFlagsFromString } from 'node:v8';

/** Has V8 collect garbage rather than grow the heap, since the cost of a fork rises with the agent's memory. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=50');
}
