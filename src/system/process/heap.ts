import { setFlagsFromString } from 'node:v8';

/** An agent runs for weeks and holds little, and each process that it starts costs more the larger it has grown. */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=50');
}
