import type { Gate } from '../protocol/evidence.ts';
import type { Exit } from '../system/process/supervise.ts';
import { describeExit } from '../system/text.ts';
import { surveyProject } from '../workspace/survey/project.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { causeIn } from './control/likeness.ts';
import { excerpt } from './excerpt.ts';
import { findNewXml, readReports, type TestCase, withReports } from './junit.ts';
import { fromTaskFolder, type RewritePaths, withoutTree } from './output-paths.ts';
import { type Reading, readLog } from './reading.ts';

export interface GateRun extends Exit, Reading {
  passed: boolean;
  log: string;
  /** Why a failed run failed, in one line. */
  cause: string;
  /** The paths that a failed run named, and that the sandbox hid from it. */
  hidden: string[];
  /** Where the base's branch was, which a gate may have compared with. */
  against: string | undefined;
}

/** File times come from a clock that may be this far behind. */
const CLOCK_TICK_MS = 10;

/** What a gate that has just run on `commit` says, in its exit, its log and the reports that it wrote. */
export async function readRun(
  workspace: Workspace,
  commit: string,
  gate: Gate,
  { exit, log, began }: { exit: Exit; log: string; began: number },
): Promise<GateRun> {
  const passed = exit.exitCode === 0;
  const rewrite = await pathsFor(workspace, commit, gate);
  const output = passed ? '' : await excerpt(log, rewrite);
  const hidden = passed ? [] : workspace.hiddenIn('gate', output);
  const cause = (!exit.timedOut && causeIn(output)) || `it ${describeExit(exit.exitCode, exit.timedOut)}`;
  const printed = await readLog(log, rewrite, passed);
  const reading = withReports(printed, await findReported(workspace, commit, gate, began - CLOCK_TICK_MS), passed);
  return { ...exit, ...reading, passed, log, cause, hidden, against: workspace.base?.commit };
}

/** How to rewrite the paths in what a gate printed on this commit. */
export async function pathsFor({ repo, tree }: Workspace, commit: string, { cwd }: Gate): Promise<RewritePaths> {
  return cwd ? fromTaskFolder(tree, repo.folder, cwd, (await surveyProject(repo, commit)).files) : withoutTree(tree);
}

/** The tests in the JUnit reports that a gate has just written. A committed file is not one, however new. */
async function findReported(
  { repo, tree }: Workspace,
  commit: string,
  { kind }: Gate,
  sinceMs: number,
): Promise<TestCase[]> {
  const written = kind === 'lint' || kind === 'typecheck' ? [] : await findNewXml(tree, sinceMs);
  if (written.length === 0) return [];
  const { files } = await surveyProject(repo, commit);
  return readReports(
    tree,
    written.filter((path) => !files.has(path)),
  );
}
