import { gather } from '../../ecosystems/index.ts';
import { NOT_STARTED } from '../../workspace/services/plan.ts';

/** What a gate may lack. Where its output shows several, the first is reported. */
export const OBSTACLE_KINDS = ['tool', 'service', 'network'] as const;
export type ObstacleKind = (typeof OBSTACLE_KINDS)[number];

/** For each thing that a gate lacked, the line that says so. */
export type Obstacles = Partial<Record<ObstacleKind, string>>;

/**
 * The words of the shell, the system and the sandbox's proxy, to which each ecosystem adds its tools'. They only give a
 * failure its cure: one in other words is still compared with the base's.
 */
const WORDINGS: Record<ObstacleKind, RegExp[]> = {
  tool: [
    /: (command )?not found$|command not found: /,
    /^(g?make(\[\d+\])?|env): [^\s/]+: (No such file or directory|Command not found)$/,
    ...gather(({ output }) => output?.missingTool),
  ],
  service: [NOT_STARTED, /\bECONNREFUSED\b|connection ?refused|Failed to connect to (localhost|127\.0\.0\.1) port/i],
  network: [
    /Network is unreachable|Temporary failure in name resolution|Could not resolve host|CONNECT tunnel failed|blocked-by-allowlist/,
    ...gather(({ output }) => output?.noNetwork),
  ],
};

/** All that `fetch` may say of a host that it cannot reach. Tests of error handling print it too. */
export const FETCH_FAILED = /TypeError: fetch failed/;

export function obstaclesIn(line: string): ObstacleKind[] {
  return OBSTACLE_KINDS.filter((kind) => WORDINGS[kind].some((pattern) => pattern.test(line)));
}
