import type { EndingCode, PauseCode } from '../protocol/reasons.ts';

/** Codes that are no task's reason: they go to whoever ran a command, or stay inside the agent. */
type OtherCode =
  | 'usage'
  | 'invalid'
  | 'unreadable'
  | 'over_limit'
  | 'newer_format'
  | 'unknown_task'
  | 'unknown_log'
  | 'no_diff'
  | 'reply_pending'
  | 'inside_task'
  | 'fleet_unreachable'
  | 'forge_failed'
  | 'interrupted'
  | 'claim_lost';
export type FaultCode = EndingCode | PauseCode | OtherCode;

/** A failure that its reader can act on: a stable code, what happened, and what to do next. `cause` is the error under it. */
export class Fault extends Error {
  readonly code: FaultCode;
  readonly cure: string | undefined;

  constructor(code: FaultCode, message: string, cure?: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.cure = cure;
  }
}

/** A fault that would strike any task alike, so it pauses the queue and fails none. */
export class QueueFault extends Fault {
  declare readonly code: PauseCode;
  /** When the cause is known to end; otherwise the queue probes with a backoff. */
  readonly until: Date | undefined;

  constructor(
    code: PauseCode,
    message: string,
    cure: string,
    { until, ...options }: ErrorOptions & { until?: Date } = {},
  ) {
    super(code, message, cure, options);
    this.until = until;
  }
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs `action`; the listed error codes are expected, and yield undefined. */
export function tolerating<T>(codes: readonly string[], action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codes.includes(codeOf(error) ?? '')) return undefined;
    throw error;
  }
}

/** Whether `action` got through, where the listed error codes are expected. */
export function succeeds(codes: readonly string[], action: () => void): boolean {
  return (
    tolerating(codes, () => {
      action();
      return true;
    }) ?? false
  );
}
