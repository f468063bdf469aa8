import { readJobs } from '../../ci/reading/read.ts';
import type { DetectedKind } from '../../ecosystems/ecosystem.ts';
import { kindOfAction, kindOfCommand } from '../../ecosystems/kinds.ts';

/** One command or action that CI runs. */
export interface Step {
  file: string;
  job: string;
  /** Without versions, and without whatever hides its failure. */
  command: string;
  /** Absent if it is no check. */
  kind: DetectedKind | undefined;
  /** What keeps it from failing the run, if anything does. */
  disabledBy: string | undefined;
  /** When it runs, as text to compare. Empty if it always does. */
  condition: string;
}

type Context = Omit<Step, 'command' | 'kind'>;

const HIDES_FAILURE = /\s*(\|\|\s*(true\b|:|exit 0|echo\b(?!.*\bexit [1-9]))|;\s*(true\b|exit 0)).*$/;

/** The steps of one CI file as they are written, whatever its matrix, or undefined if it is not valid YAML. */
export async function readSteps(file: string, text: string): Promise<Step[] | undefined> {
  const jobs = await readJobs(file, { paths: [file], read: () => Promise.resolve(text) });
  return jobs
    ?.filter(({ variant }) => variant === 0)
    .flatMap(({ name: job, steps }) =>
      steps.flatMap(({ action, written, disabledBy, condition }) => {
        const context: Context = { file, job, disabledBy, condition };
        return action ? { ...context, command: action, kind: kindOfAction(action) } : commandsOf(written, context);
      }),
    );
}

function commandsOf(script: string, context: Context): Step[] {
  const lines = script
    .replaceAll('\\\n', ' ')
    .split('\n')
    .map((line) => line.trim().replace(/\s+/g, ' '));
  const exit = lines.indexOf('exit 0');
  const ignoresErrors = lines.includes('set +e') && !lines.some((line) => /\$\?|PIPESTATUS/.test(line));
  return lines.flatMap((line, index) => {
    if (!line || line.startsWith('#')) return [];
    const disabledBy =
      context.disabledBy ??
      (HIDES_FAILURE.test(line) ? 'a command that hides its exit code' : undefined) ??
      (ignoresErrors && index < lines.length - 1 ? '`set +e`' : undefined) ??
      (exit === 0 ? '`exit 0`' : undefined);
    return line
      .replace(HIDES_FAILURE, '')
      .split(' && ')
      .map((command) => ({
        ...context,
        disabledBy,
        command: command.replace(/(@|==)v?\d[\w.-]*/g, ''),
        kind: kindOfCommand(command),
      }));
  });
}
