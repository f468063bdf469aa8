import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };

const EXAMPLES = `
Examples:
  intray run                                   start the agent
  intray add "Keep accents in slugify()" --wait
  intray add tonight.json                      queue a file of tasks
  intray status                                what needs you, what passed, what failed
  intray land --all --preview                  try the passed branches together

Exit codes: 0 success or PASS, 1 another verdict or a failure, 2 bad usage.`;

type Action = (options: never, ...args: never[]) => void | Promise<void>;

/** Each command's code is loaded only when it runs, which keeps the others quick. */
export function createProgram(): Command {
  const program = new Command('intray')
    .description('Drop a task file. Get back a verified branch, or a precise question.')
    .version(manifest.version)
    .option('--home <dir>', 'the home (default: $INTRAY_HOME, this folder if it is one, or ~/.intray)')
    .option('--json', 'print data as JSON')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', EXAMPLES)
    .exitOverride();

  const command = (usage: string, description: string, load: () => Promise<Action>): Command =>
    program
      .command(usage)
      .description(description)
      .action(async function (this: Command) {
        await (
          await load()
        )(this.optsWithGlobals() as never, ...(this.processedArgs as never[]));
      });
  const set = ['--set <key=value>', 'a task option; may be repeated', collect] as const;
  const timeout = ['--timeout <seconds>', 'give up waiting after this long', positive] as const;
  const fleet = ['--fleet [url]', "the fleet's Redis or Valkey server (default: $INTRAY_FLEET)"] as const;
  const steer = (): Promise<typeof import('./commands/steer.ts')> => import('./commands/steer.ts');

  program.commandsGroup('Run:');
  command('run', 'run the agent', async () => (await import('./commands/run.ts')).run)
    .option('--once', 'do what can be done now, and exit')
    .option(...fleet);
  command('worker', "do a fleet's tasks on this machine", async () => (await import('./commands/worker.ts')).worker)
    .option(...fleet)
    .option('--name <name>', "the worker's name in reports (default: the host's)");
  command(
    'add <task>',
    'queue a prompt, a .json file, or - for stdin',
    async () => (await import('./commands/add.ts')).add,
  )
    .option('--repo <dir>', 'the repository (default: this folder)')
    .option('--id <id>', "the task's id")
    .option(...set)
    .option('--wait', 'show progress until it stops')
    .option(...timeout)
    .addHelpText(
      'after',
      '\nExample:\n  intray add "Fix the flaky login test" --set gates="npm test" --set review=codex --wait',
    );

  program.commandsGroup('Look:');
  command('status', 'list the tasks by the decision to make', async () => (await import('./commands/status.ts')).status)
    .option('--all', 'list every task')
    .option('--watch', 'keep it up to date, until Ctrl-C');
  command('show <id>', "a task's outcome, or where it stands", async () => (await import('./commands/show.ts')).show);
  command('logs <id>', "a task's logs", async () => (await import('./commands/logs.ts')).logs).option(
    '-f, --follow',
    'go on until it stops',
  );
  command('diff <id>', "a task's change", async () => (await import('./commands/diff.ts')).diff);
  command('wait <id...>', 'wait until tasks stop', async () => (await import('./commands/wait.ts')).wait).option(
    ...timeout,
  );

  program.commandsGroup('Steer:');
  const request = ['--request <id>', 'apply only to this request'] as const;
  command('approve <id> [text]', 'approve what a task asks', async () => (await steer()).approve)
    .option(...request)
    .option(...set);
  command('reject <id> [text]', 'refuse it, and end the task', async () => (await steer()).reject).option(...request);
  command('answer <id> <text>', "answer a task's question", async () => (await steer()).answer)
    .option(...request)
    .option(...set);
  command(
    'reply <id> [file]',
    'take a pasted plan or review (default: stdin)',
    async () => (await steer()).reply,
  ).option(...request);
  command('retry <id...>', 'go on from the kept work', async () => (await steer()).retry)
    .option('--text <text>', 'a note for the executor')
    .option(...set);
  command('cancel <id...>', 'stop tasks, keeping their work', async () => (await steer()).cancel);
  command('pause', 'start no more tasks', async () => (await import('./commands/pause.ts')).pause);
  command('resume', 'lift any pause', async () => (await import('./commands/pause.ts')).resume);

  program.commandsGroup('Land:');
  command(
    'land [id...]',
    'gate passed tasks together, and fast-forward',
    async () => (await import('./commands/land.ts')).land,
  )
    .option('--all', 'every task that is ready to land')
    .option('--preview', 'only say what would happen');
  command(
    'redo <id...>',
    "do a task again on its branch's new tip",
    async () => (await import('./commands/redo.ts')).redo,
  );

  program.commandsGroup('Set up:');
  command(
    'doctor',
    'rehearse the night, spending no tokens',
    async () => (await import('./commands/doctor.ts')).doctor,
  ).option('--repo <dir>', 'also try this repository; may be repeated', collect);
  command(
    'service',
    'run the agent under systemd or launchd',
    async () => (await import('./commands/service.ts')).service,
  ).addArgument(new Argument('<action>').choices(['install', 'uninstall', 'print']));
  command('gc', 'remove idle workspaces and expired logs', async () => (await import('./commands/gc.ts')).gc);
  command(
    'validate <file>',
    'check a task, reply or config file',
    async () => (await import('./commands/validate.ts')).validate,
  );
  command(
    'schema',
    'print the JSON Schema of a task, reply, config, state or report',
    async () => (await import('./commands/schema.ts')).schema,
  ).addArgument(
    new Argument('<name>', 'task, reply, config, project, state, report, escalation, request, plan, result or review'),
  );
  program.commandsGroup('Other leads:');
  command('ui', 'review the queue in a browser', async () => (await import('./commands/ui.ts')).ui).option(
    '--port <port>',
    'default: any free one',
    positive,
  );
  command('mcp', 'serve the queue over MCP on stdio', async () => (await import('./commands/mcp.ts')).mcp);
  command('skill', 'teach Codex or Claude Code to lead', async () => (await import('./commands/skill.ts')).skill)
    .addArgument(new Argument('<action>').choices(['install']))
    .addOption(new Option('--for <host>', 'default: both').choices(['codex', 'claude']));
  return program.helpCommand(false);
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function positive(value: string): number {
  if (!(Number(value) > 0 && Number(value) < 2_000_000)) throw new InvalidArgumentError('Expected a positive number.');
  return Number(value);
}
