import { Fault } from '../../system/errors.ts';

/** A failure that the caller can act on: a stable code, what happened, and what to do next. */
export interface IntrayError extends Error {
  readonly code: string;
  readonly cure: string | undefined;
}

/** For `instanceof`. Its type is spelled out, since the codes' own would bring the whole protocol into the package's types. */
export const IntrayError: abstract new (...args: never[]) => IntrayError = Fault;
