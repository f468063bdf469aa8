import { CommanderError } from 'commander';
import { codeOf, Fault, messageOf } from '../system/errors.ts';
import { mapStackTrace } from '../system/stack-trace.ts';
import { plain } from '../system/text.ts';
import { createProgram } from './program.ts';

export async function main(): Promise<void> {
  // `intray status | head` is no error.
  process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));
  process.on('uncaughtException', (error) => {
    process.stderr.write(plain(`intray: ${traceOf(error)}\n`));
    process.exit(1);
  });
  try {
    await createProgram().parseAsync();
  } catch (error) {
    process.exitCode = error instanceof CommanderError ? (error.exitCode === 0 ? 0 : 2) : explain(error);
  }
}

/** Prints what went wrong, and returns the exit code. */
function explain(error: unknown): number {
  const isExpected = error instanceof Fault || codeOf(error) !== undefined;
  const detail = isExpected ? messageOf(error) : traceOf(error);
  process.stderr.write(plain(`intray: ${detail}\n${error instanceof Fault && error.cure ? `${error.cure}\n` : ''}`));
  return codeOf(error) === 'usage' ? 2 : 1;
}

function traceOf(error: unknown): string {
  return error instanceof Error && error.stack ? mapStackTrace(error.stack) : messageOf(error);
}
