import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { LandReport } from '../../../protocol/landing.ts';
import { ConfirmButton, Modal } from '../actions/dialog.tsx';
import { call } from '../client.ts';
import { Badge } from '../parts.tsx';

export interface LandOrder {
  /** All that are ready, when absent. */
  ids?: string[];
  preview: boolean;
}

/** A preview starts at once. Moving a branch takes a confirmation, and after a preview covers only what was green in it. */
export function LandDialog({ order, onClose }: { order: LandOrder; onClose: () => void }): VNode {
  const [{ isBusy, report, error }, setStatus] = useState<{ isBusy?: true; report?: LandReport; error?: string }>({});
  const start = (given: LandOrder): void => {
    setStatus({ isBusy: true });
    call<LandReport>('land', given).then(
      (done) => setStatus({ report: done }),
      (failure: Error) => setStatus({ error: failure.message }),
    );
  };
  useEffect(() => (order.preview ? start(order) : undefined), [order]);

  const green = report?.landings.flatMap(({ tasks }) =>
    tasks.filter(({ result }) => result === 'green').map(({ task_id }) => task_id),
  );
  const ids = green ?? (order.preview || isBusy ? [] : (order.ids ?? []));
  return (
    <Modal title={(report?.preview ?? (order.preview && !error)) ? 'Landing preview' : 'Land'} onClose={onClose}>
      {isBusy && (
        <p role="status">
          Running the gates on the branch's tip… <progress />
        </p>
      )}
      {!isBusy && !report && !error && (
        <p>
          The gates run again on the branch's current tip. If they pass, the branch is fast-forwarded. Nothing is
          pushed.
        </p>
      )}
      {error && (
        <p class="callout bad" role="alert">
          {error}
        </p>
      )}
      {report?.landings.map(({ repo, branch, tasks }) => (
        <section>
          <h3>{repo ? `${repo.split('/').at(-1)} · ${branch}` : 'Other tasks'}</h3>
          <div class="card">
            {tasks.map(({ task_id, result, detail, redo }) => (
              <div class="item">
                <Badge tone={['green', 'landed', 'already'].includes(result) ? 'good' : 'bad'}>{result}</Badge>
                <div>
                  <b>{task_id}</b>
                  {detail && <p class="prose faint">{detail}</p>}
                  {redo && <pre>{redo}</pre>}
                </div>
              </div>
            ))}
          </div>
        </section>
      ))}
      <footer>
        {ids.length > 0 && (
          <ConfirmButton onClick={() => start({ ids, preview: false })}>
            Land {ids.length === 1 ? ids[0] : `${ids.length} tasks`}
          </ConfirmButton>
        )}
        <button type="button" onClick={onClose}>
          Close
        </button>
      </footer>
    </Modal>
  );
}
