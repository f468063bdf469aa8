import { alternate, must, passed, quantile, row, timed } from './measure.mjs';
import { listProjects, Project } from './projects.mjs';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const NIGHT_TASKS = 30;

/** The time from the model's last word to the verdict, beside the project's own checks. */
export async function verdict(create) {
  for (const given of listProjects()) {
    const project = await Project.open(create, given);
    // This fills the package and compiler caches in the user's home, as any earlier run of theirs would have.
    await project.inFreshWorktree(project.change('zero'));
    const first = await project.verdict('first');
    const [later, theirs] = await alternate(
      ROUNDS,
      (round) => project.verdict(round),
      (round) => project.inFreshWorktree(project.change(round)),
    );
    const bare = quantile(theirs.map(({ checks }) => checks)) / 1000;
    const fresh = quantile(theirs.map(({ install, checks }) => install + checks)) / 1000;
    row(`${project.name}: the first task's verdict`, 's', first / 1000, 'its checks, bare', bare);
    row(`${project.name}: a later task's verdict`, 's', quantile(later) / 1000, 'its checks, bare', bare);
    row(`${project.name}: the same`, 's', quantile(later) / 1000, 'a fresh worktree, install and checks', fresh);
  }
}

/** A night on the first project, from the drop to the landing. Each task adds a file, and meets all the gates. */
export async function night(create) {
  for (const given of listProjects().slice(0, 1)) {
    const project = await Project.open(create, given);
    const { scratch } = project;
    const work = (id) => `echo ${id} > ${id}.txt`;
    await project.inFreshWorktree(work('zero'));
    const ids = Array.from({ length: NIGHT_TASKS }, (_, number) => `note-${number}`);
    const ours = await timed(async () => {
      for (const id of ids) scratch.drop(id, project.taskFor(work(id)));
      for (const id of ids) await passed(scratch, id);
      await must(scratch.cli(['land', '--all']));
    });
    // One at a time, every task takes as long as the last, so a few stand for them all.
    const [samples] = await alternate(ROUNDS, (round) => project.wholeTaskInFreshWorktree(work(ids[round])));
    const theirs = quantile(samples) * NIGHT_TASKS;
    row(`${project.name}: ${NIGHT_TASKS} tasks, to the landing`, 's', ours / 1000, 'one at a time', theirs / 1000);
  }
}
