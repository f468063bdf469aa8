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

const ADD_EXAMPLE = `
Example:
  intray add "Fix the flaky login test" --set gates="npm test" --set review=codex --wait`;

const SCHEMAS = 'task, reply, config, project, state, report, escalation, request, plan, result or review';

const SET = ['--set <key=value>', 'a task option; may be repeated', collect] as const;
const TIMEOUT = ['--timeout <seconds>', 'give up waiting after this long', positive] as const;
const FLEET = ['--fleet [url]', "the fleet's Redis or Valkey server (default: $INTRAY_FLEET)"] as const;
const REQUEST = ['--request <id>', 'apply only to this request'] as const;

type Action = (options: never, ...args: never[]) => void | Promise<void>;

export function createProgram(): Command {
  const program = new Command('intray')
    .description('Drop a task file. Get back a verified branch, or a precise question.')
    .version(manifest.version)
    .option('--home <dir>', 'the home (default: $INTRAY_HOME, this folder if it is one, or ~/.intray)')
    .option('--json', 'print data as JSON')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', EXAMPLES)
    .helpCommand(false)
    .exitOverride();

  /** A command is the export of its name. Its code is loaded only when it runs, which keeps the others quick. */
  const command = <Name extends string>(
    name: Name,
    description: string,
    load: () => Promise<Record<NoInfer<Name>, Action>>,
  ): Command =>
    program
      .command(name)
      .description(description)
      .action(async function (this: Command) {
        const action: Action = (await load())[name];
        await action(this.optsWithGlobals() as never, ...(this.processedArgs as never[]));
      });
  const steer = (): Promise<typeof import('./commands/steer.ts')> => import('./commands/steer.ts');

  program.commandsGroup('Run:');
  command('run', 'run the agent', () => import('./commands/run.ts'))
    .option('--once', 'do what can be done now, and exit')
    .option('--text', 'log readable lines also to a pipe or a file, which otherwise get JSON')
    .option(...FLEET);
  command('worker', "do a fleet's tasks on this machine", () => import('./commands/worker.ts'))
    .option(...FLEET)
    .option('--name <name>', "the worker's name in reports (default: the host's)");
  command(
    'add',
    "queue a prompt, a .md or .json file, an issue's URL, or - for stdin",
    () => import('./commands/add.ts'),
  )
    .argument('[task]')
    .option('--each', 'queue each unchecked item of a Markdown file, once')
    .option('--label <name>', 'queue each open issue with this label, once')
    .option('--repo <dir>', 'the repository (default: this folder)')
    .option('--id <id>', "the task's id")
    .option(
      '--attach <file>',
      'an image or a document for the task; may be repeated',
      (file: string, files?: string[]) => [...(files ?? []), file],
    )
    .option(...SET)
    .option('--wait', 'show progress until it stops')
    .option(...TIMEOUT)
    .addHelpText('after', ADD_EXAMPLE);

  program.commandsGroup('Look:');
  command('status', 'list the tasks by the decision to make', () => import('./commands/status.ts'))
    .option('--all', 'list every task')
    .option('--watch', 'keep it up to date, until Ctrl-C');
  command('digest', 'the night on one screen', () => import('./commands/digest.ts'))
    .option('--since <time>', 'such as 12h, 3d, 18:00 or an ISO time (default: 24h)')
    .option('--markdown', 'print it as Markdown');
  command('show', "a task's outcome, or where it stands", () => import('./commands/show.ts')).argument('<id>');
  command('logs', "a task's logs", () => import('./commands/logs.ts'))
    .argument('<id>')
    .option('-f, --follow', 'go on until it stops');
  command('diff', "a task's change", () => import('./commands/diff.ts')).argument('<id>');
  command('wait', 'wait until tasks stop', () => import('./commands/wait.ts'))
    .argument('<id...>')
    .option(...TIMEOUT);

  program.commandsGroup('Steer:');
  command('approve', 'approve what a task asks', steer)
    .arguments('<id> [text]')
    .option(...REQUEST)
    .option(...SET);
  command('reject', 'refuse it, and end the task', steer)
    .arguments('<id> [text]')
    .option(...REQUEST);
  command('answer', "answer a task's question", steer)
    .arguments('<id> <text>')
    .option(...REQUEST)
    .option(...SET);
  command('reply', 'take a pasted plan or review (default: stdin)', steer)
    .arguments('<id> [file]')
    .option(...REQUEST);
  command('retry', 'go on from the kept work', steer)
    .argument('[id...]')
    .option('--all', 'every task that has failed')
    .option('--text <text>', 'a note for the executor')
    .option(...SET);
  command('open', "check out a task's branch, ready to work in", () => import('./commands/open.ts'))
    .argument('<id>')
    .option('--resume', "continue the model's thread there");
  command('cancel', 'stop tasks or close failed ones, keeping their work', steer).argument('<id...>');
  command('pause', 'start no more tasks', () => import('./commands/pause.ts'));
  command('resume', 'lift any pause', () => import('./commands/pause.ts'));

  program.commandsGroup('Land:');
  command('land', 'gate passed tasks together, and fast-forward', () => import('./commands/land.ts'))
    .argument('[id...]')
    .option('--all', 'every task that is ready to land')
    .option('--preview', 'only say what would happen')
    .option('--onto <branch>', 'land on this branch, not the one that the task started from')
    .option('--repo <path>', 'where the repository is now, if it has moved');
  command('redo', "do a task again on its branch's new tip", () => import('./commands/redo.ts')).argument('<id...>');
  command('undo', "take an in_place task's edits out of your folder", () => import('./commands/undo.ts'))
    .argument('<id>')
    .option('--keep <path>', 'leave this file or folder as it is; may be repeated', collect)
    .option('--all', 'also the files that the executor never named')
    .option('--preview', 'only list the files');

  program.commandsGroup('Set up:');
  command('doctor', 'rehearse the night, spending no tokens', () => import('./commands/doctor.ts')).option(
    '--repo <dir>',
    'also try this repository; may be repeated',
    collect,
  );
  command('init', 'write the gates that are found to .intray.json', () => import('./commands/init.ts'))
    .option('--repo <dir>', 'the repository (default: this folder)')
    .option('--print', 'print them, and write nothing');
  command('service', 'run the agent under systemd or launchd', () => import('./commands/service.ts'))
    .addArgument(new Argument('<action>', 'what to do with it').choices(['install', 'uninstall', 'print']))
    .addOption(new Option('--as <part>', 'run it as this part of a fleet').choices(['hub', 'worker']));
  command('gc', 'remove idle workspaces, and what has expired', () => import('./commands/gc.ts'));
  command('validate', 'check a task, reply or config file', () => import('./commands/validate.ts')).argument('<file>');
  command('schema', "print a file's JSON Schema", () => import('./commands/schema.ts')).argument('<name>', SCHEMAS);

  program.commandsGroup('Other leads:');
  command('ui', 'review the queue in a browser', () => import('./commands/ui.ts')).option(
    '--port <port>',
    'default: any free one',
    positive,
  );
  command('mcp', 'serve the queue over MCP on stdio', () => import('./commands/mcp.ts'));
  command('skill', 'teach Codex or Claude Code to lead', () => import('./commands/skill.ts'))
    .addArgument(new Argument('<action>', 'what to do with it').choices(['install']))
    .addOption(new Option('--for <host>', 'default: both').choices(['codex', 'claude']));
  return program;
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function positive(value: string): number {
  if (!(Number(value) > 0 && Number(value) < 2_000_000)) throw new InvalidArgumentError('Expected a positive number.');
  return Number(value);
}
