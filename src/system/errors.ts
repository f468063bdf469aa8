/** A failure that its reader can act on: a stable code, the cause, and what to do next. */
export class Fault extends Error {
  readonly code: string;
  readonly cure: string | undefined;

  constructor(code: string, message: string, cure?: string) {
    super(message);
    this.code = code;
    this.cure = cure;
  }
}

/** A fault that would strike any task alike, so it pauses the queue and fails none. */
export class QueueFault extends Fault {
  /** When the cause is known to end; otherwise the queue probes with a backoff. */
  readonly until: Date | undefined;

  constructor(code: string, message: string, cure: string, until?: Date) {
    super(code, message, cure);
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
