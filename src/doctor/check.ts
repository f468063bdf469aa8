import { Fault } from '../system/errors.ts';

export interface Check {
  name: string;
  /** `fail` means that the night would. */
  status: 'ok' | 'warn' | 'fail';
  detail: string;
  cure?: string;
}

export const ok = (name: string, detail: string): Check => ({ name, status: 'ok', detail });
export const warning = (name: string, detail: string, cure: string): Check => ({ name, status: 'warn', detail, cure });
export const failure = (name: string, detail: string, cure: string): Check => ({ name, status: 'fail', detail, cure });

/** The fault that a task would meet is the check's result. */
export async function checking(name: string, run: () => Promise<Check[] | Check> | Check[] | Check): Promise<Check[]> {
  try {
    return [await run()].flat();
  } catch (error) {
    if (!(error instanceof Fault) || error.code === 'interrupted') throw error;
    return [failure(name, error.message, error.cure ?? 'Mend what the message names.')];
  }
}
