import { join } from 'node:path';
import * as z from 'zod';
import { type Answer, type Backend, THREAD_FAULTS } from '../../backends/backend.ts';
import { projectsIn } from '../../gates/selection/narrow.ts';
import { exactly } from '../../git/checkout.ts';
import { CommitMessage, Result } from '../../protocol/answers.ts';
import { strictSchema } from '../../protocol/json-schema.ts';
import { findJson, readResult } from '../../protocol/reading/model-text.ts';
import { baseOf, HANDOFF, headOf } from '../../protocol/state.ts';
import { redactAll } from '../../sandbox/redact.ts';
import { archive } from '../../store/tasks/attempts.ts';
import { codeOf, Fault } from '../../system/errors.ts';
import type { EventOf, TaskEvent } from '../../task/events.ts';
import { executorsOf, freshStartOf } from '../../task/fallback.ts';
import { choosePinned } from '../../workspace/install/pinned.ts';
import { checkOut, provisionForModel } from '../../workspace/install/provision.ts';
import { beginEditing } from '../../workspace/pool.ts';
import { writeRunCommand } from '../../workspace/services/services.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { askModel, backendFor, recallAnswer, requireBudget, requireSandbox } from '../asking/ask-model.ts';
import { BackendPaused, requireUnpaused, standingPause } from '../asking/paused.ts';
import { RESULT_AGAIN } from '../prompts/handoff.ts';
import { executorPrompt } from '../prompts/repair.ts';
import { attemptFolder, readRedactor, type TaskRun } from '../run.ts';
import { commitWork, rewordWork, saveEdits, snapshotBeforeTurn } from '../saving/save.ts';
import { runBaseAhead, standingGates } from '../suite.ts';

const MOST_THREADS = 3;
const Asked = Result.extend({ commit_message: CommitMessage });
const RESULT_SCHEMA = strictSchema(Asked);
/** A task's own schema need not meet strict mode, so its answer travels as text and is checked here. */
const RESULT_WITH_OUTPUT_SCHEMA = strictSchema(Asked.extend({ output: z.string() }));

/** Takes the executor's turn, or hands the work to another backend if its own is paused. */
export async function execute(run: TaskRun): Promise<TaskEvent> {
  const [from, ...others] = executorsOf(run.settings, run.state);
  try {
    return await executeBy(run, from);
  } catch (error) {
    if (!(error instanceof BackendPaused)) throw error;
    const to = others.find((name) => !standingPause(run.services.home, name));
    if (!to) throw error;
    return { type: 'handed_over', from, to, reason: { code: error.code, message: readRedactor(run)(error.message) } };
  }
}

async function executeBy(run: TaskRun, by: string): Promise<TaskEvent> {
  const files = `${attemptFolder(run)}/`;
  const backend = await backendFor(run, by, 'executor');
  const turn = async (prefix: string, prompt?: string): Promise<ReturnType<typeof readResult>> =>
    readResult(
      ((await recallAnswer(run, backend, prefix)) ?? (await runExecutor(run, by, backend, prefix, prompt))).text,
    );

  const first = await turn(files);
  const last = first.isProse && backend.keepsThreads ? await turn(`${files}again-`, RESULT_AGAIN) : first;
  const resultForm = !last.isProse ? 'given' : backend.keepsThreads ? 'missing' : 'prose';
  // A program cannot be asked again, and may know of no result. Its prose becomes a doubt for the reviewer.
  const status = resultForm === 'prose' ? 'DONE' : last.result.status;
  const summary = last.result.summary || first.result.summary;
  const message = last.result.commit_message?.trim() || run.state.evidence?.result.commit_message;
  if (message) await rewordWork(run, message);
  const said = { ...last.result, summary, ...(message && { commit_message: message }) };
  const result = { ...redactAll(readRedactor(run), said), status };
  archive(attemptFolder(run), 'result.json', result);
  return { type: 'executed', result, resultForm, ...(await checkOutput(run, last.output)) };
}

/** The executor's workspace, holding the work so far. Returns the patterns of what must stay out of a commit. */
export async function readyWorkspace(run: TaskRun): Promise<{ workspace: Workspace; exclude: string[] }> {
  const { settings, repo } = run;
  const base = baseOf(run.state);
  const workspace = await run.workspaces.editable(run.job);
  const target = {
    commit: headOf(run.state),
    trusted: base.trusted,
    log: join(attemptFolder(run), 'setup.log'),
  };
  if (settings.workspace === 'in_place') {
    workspace.project = await surveyProject(repo, base.commit);
    workspace.pinned = await choosePinned(repo, base.trusted);
    return { workspace, exclude: (await workspace.copiesFor(target.commit)).map(exactly) };
  }
  if (settings.sandbox !== 'read-only' || settings.setup) {
    // A repair keeps the projects that the gates have had installed.
    const projects = [...projectsIn(await standingGates(run)), ...(workspace.repo.otherProjects ?? [])];
    workspace.include([...new Set(projects)].toSorted());
    return { workspace, exclude: (await provisionForModel(workspace, target)).map(exactly) };
  }
  await checkOut(workspace, { ...target, log: undefined });
  return { workspace, exclude: [] };
}

/** `followUp` takes the place of the instruction in a thread that has had it. */
async function runExecutor(
  run: TaskRun,
  by: string,
  backend: Backend,
  files: string,
  followUp?: string,
): Promise<Answer> {
  requireBudget(run);
  requireUnpaused(run.services.home, by);
  await requireSandbox(run);
  if (run.state.executor.starts_afresh) {
    await commitWork(run, `${freshStartOf(run.state)}^{tree}`, { message: `Start afresh with ${by}` });
  }
  const { settings } = run;
  const { workspace, exclude } = await readyWorkspace(run);
  await writeRunCommand(workspace, await standingGates(run));
  const commit = headOf(run.state);
  const instruction = run.state.executor.instruction ?? HANDOFF;
  let wasInterrupted = run.state.executor.has_begun;
  run.record({ type: 'attempt_begun', backend: by });
  runBaseAhead(run, workspace);

  if (settings.sandbox !== 'read-only') {
    const from = settings.workspace === 'in_place' ? await snapshotBeforeTurn(run, exclude) : commit;
    workspace.beforeNextCommand = () => beginEditing(workspace.lease.path, { task: run.path, from, exclude });
  }
  let message: string | undefined;
  try {
    for (let threads = 1; ; threads++) {
      const thread = backend.keepsThreads ? run.state.executor.thread_id : null;
      const prompt =
        (thread && followUp) ||
        executorPrompt(run.promptContext, instruction, { hasThread: thread !== null, wasInterrupted });
      const schema = settings.output_schema ? RESULT_WITH_OUTPUT_SCHEMA : RESULT_SCHEMA;
      try {
        const answer = await askModel(run, backend, {
          role: 'execute',
          by,
          prompt,
          schema,
          files,
          thread,
          workspace,
          timeoutSeconds: settings.timeout_seconds,
        });
        message = readResult(answer.text).result.commit_message;
        return answer;
      } catch (error) {
        if (!(error instanceof Fault && THREAD_FAULTS.includes(error.code))) throw error;
        run.record({ type: 'thread_lost' });
        if (threads === MOST_THREADS) throw error;
        wasInterrupted ||= codeOf(error) === 'context_full';
      }
    }
  } finally {
    workspace.beforeNextCommand = undefined;
    if (codeOf(run.signal.reason) !== 'claim_lost') await saveEdits(run, workspace, { message });
  }
}

async function checkOutput(
  run: TaskRun,
  output: unknown,
): Promise<Pick<EventOf<'executed'>, 'output' | 'outputProblem'>> {
  const schema = run.settings.output_schema;
  if (!schema) return { output: null, outputProblem: null };
  const check = (await import('../../protocol/reading/output-schema.ts')).compileOutputSchema(schema);
  // The answer is JSON text inside the result; a string that merely looks like JSON stays a string if the schema wants one.
  const candidates = typeof output === 'string' ? [findJson(output), output] : [output];
  const fitting = candidates.find((candidate) => candidate !== undefined && check(candidate) === null);
  if (fitting !== undefined) return { output: fitting, outputProblem: null };
  const given = candidates.find((candidate) => candidate !== undefined);
  return { output: null, outputProblem: given === undefined ? 'there is no output' : check(given) };
}
