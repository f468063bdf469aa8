import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { TaskDetails } from '../../../client/details.ts';
import type { Group, Row } from '../../../client/status/overview.ts';
import type { Refit } from '../../landing-views.ts';
import { ConfirmButton, Modal } from '../actions/dialog.tsx';
import { call, query } from '../client.ts';
import { countTasks, Problem } from './pieces.tsx';
import { RedoDialog, type Seen } from './redo.tsx';
import { type Offered, OfferedTasks } from './results.tsx';
import { RunBody, type Start } from './run.tsx';

/** What the dialog opens on: tasks to land or preview, or the record of a landing. */
export type LandOrder = NewOrder | { run: string };

interface NewOrder {
  /** When absent, all that are ready and match the `filter`. */
  ids?: string[];
  filter?: string;
  /** The commit that the page showed of the one task in `ids`. */
  commit?: string | null;
  preview: boolean;
}

/** A preview starts at once. Moving a branch takes a confirmation, which covers only the commits that the dialog lists. */
export function LandDialog({ order, onClose }: { order: LandOrder; onClose: () => void }): VNode {
  const [run, setRun] = useState('run' in order ? order.run : undefined);
  const [isPreview, setIsPreview] = useState(!('run' in order) && order.preview);
  const [offered, setOffered] = useState<Offered[]>();
  const [{ isSending, error }, setStatus] = useState<{ isSending?: true; error?: string }>({});
  const [redo, setRedo] = useState<Seen>();
  const fail = (failure: Error): void => setStatus({ error: failure.message });

  const start: Start = (given, options) => {
    setStatus({ isSending: true });
    const tasks = given.map(({ task_id, commit, refit }) => ({
      task_id,
      commit,
      resolution: refit === null ? '' : refit?.commit,
    }));
    call<{ id: string }>('land', { tasks, ...options }).then(({ id }) => {
      setRun(id);
      setStatus({});
    }, fail);
  };
  useEffect(() => {
    if ('run' in order) return;
    readOffer(order)
      .then(withRefits)
      .then((tasks) => {
        setOffered(tasks);
        if (order.preview && tasks.length > 0) start(tasks, { preview: true });
      }, fail);
  }, [order]);

  // It takes this dialog's place, so that Ctrl+Enter can mean only one thing.
  if (redo) return <RedoDialog seen={redo} onClose={() => setRedo(undefined)} />;
  return (
    <Modal title={isPreview ? 'Landing preview' : 'Land'} onClose={onClose}>
      <div class="landing">
        <Problem message={error} />
        {run ? (
          <RunBody key={run} id={run} {...{ isSending, start, onClose }} onKind={setIsPreview} onRedo={setRedo} />
        ) : (
          <>
            {offered?.length === 0 && <p>Nothing is ready to land.</p>}
            {!isPreview && Boolean(offered?.length) && (
              <p>The gates run on each branch's tip. If they pass, it is fast-forwarded. Nothing is pushed.</p>
            )}
            <OfferedTasks tasks={offered ?? []} />
            <footer>
              <button type="button" onClick={onClose}>
                Close
              </button>
              {!isPreview && offered?.[0] && (
                <ConfirmButton disabled={isSending} onClick={() => start(offered, { preview: false })}>
                  Land {offered.length === 1 ? offered[0].task_id : countTasks(offered.length)}
                </ConfirmButton>
              )}
            </footer>
          </>
        )}
      </div>
    </Modal>
  );
}

/** Asks the list's own route, so that a filter matches here what it does there, however many pages of rows that fills. */
async function readOffer({ ids, filter = '', commit }: NewOrder): Promise<Offered[]> {
  if (ids) {
    const views = await Promise.all(ids.map((id) => call<TaskDetails>(query('task', { id }))));
    return views.map(({ row }) => offerOf(commit === undefined ? row : { ...row, commit }));
  }
  const everything = query('queue', { filter, limit: String(Number.MAX_SAFE_INTEGER) });
  const { groups } = await call<{ groups: { name: Group; rows: Row[] }[] }>(everything);
  return (groups.find(({ name }) => name === 'land')?.rows ?? []).toReversed().map(offerOf);
}

/** A resolution lands in its task's place, so the dialog lists it, and the landing refuses any other. */
async function withRefits(tasks: Offered[]): Promise<Offered[]> {
  const refits = await call<(Refit | null)[]>(
    'refits',
    tasks.map(({ task_id, commit }) => ({ task_id, commit })),
  );
  return tasks.map((task, index) => ({ ...task, refit: refits[index] }));
}

function offerOf({ task_id, title, commit, repo, base_branch }: Row): Offered {
  return { task_id, title, commit, repo, branch: base_branch };
}
