import { CommanderError } from 'commander';
import { codeOf, Fault, messageOf } from '../system/errors.ts';
import { plain } from '../system/text.ts';
import { createProgram } from './program.ts';

// `intray status | head` is no error.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    const isExpected = error instanceof Fault || codeOf(error) !== undefined;
    const detail = isExpected || !(error instanceof Error) ? messageOf(error) : error.stack;
    process.stderr.write(plain(`intray: ${detail}\n${error instanceof Fault && error.cure ? `${error.cure}\n` : ''}`));
    process.exitCode = codeOf(error) === 'usage' ? 2 : 1;
  }
}
