import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TaskDetails } from '../../../client/details.ts';
import type { Finding } from '../../../protocol/findings.ts';
import { CodeExcerpt } from '../diff/excerpt.tsx';
import { Section } from '../parts.tsx';
import { Status } from './answers.tsx';

/** Each excerpt costs a read of the diff, so a doubt with many places shows the rest on demand. */
const FIRST_PLACES = 3;
/** These findings point at a line that is gone, so they count lines as the base has them. */
const OF_THE_BASE = new Set<Finding['kind']>(['test_removed', 'assertion_edited']);

export function Doubts({ view }: { view: TaskDetails }): VNode | null {
  if (view.doubts.length === 0) return null;
  return (
    <Section title="Doubts">
      <div class="card">
        {view.doubts.map((doubt) => (
          <Doubt key={`${view.row.commit} ${doubt.id}`} doubt={doubt} view={view} />
        ))}
      </div>
    </Section>
  );
}

export function placeOf({ file, line }: Finding): string {
  return [file, line].filter(Boolean).join(':');
}

function Doubt({ doubt, view }: { doubt: TaskDetails['doubts'][number]; view: TaskDetails }): VNode {
  const { id, status, evidence, findings } = doubt;
  const [shown, setShown] = useState(FIRST_PLACES);
  return (
    <div class="item doubt">
      <Status status={status} otherwise="Open" />
      <div>
        {findings.slice(0, shown).map((finding, index) => (
          <div class="place">
            <p class="prose">
              {index === 0 && <span class="faint">{id} </span>}
              {finding.message} <code class="faint">{placeOf(finding)}</code>
            </p>
            {/* An excerpt would show the secret that the finding takes care not to quote. */}
            {finding.file && finding.kind !== 'secret' && (
              <CodeExcerpt
                id={view.row.folder}
                file={finding.file}
                line={finding.line}
                isOld={OF_THE_BASE.has(finding.kind)}
              />
            )}
          </div>
        ))}
        {findings.length > shown && (
          <button type="button" onClick={() => setShown(shown + 20)}>
            Show more places ({findings.length - shown})
          </button>
        )}
        <p class="prose judgement">
          {status && status !== 'MISSING' ? (
            <>
              <b>{view.review?.by}:</b> {evidence || 'It gave no reason.'}
            </>
          ) : (
            <span class="faint">No reviewer has judged this.</span>
          )}
        </p>
      </div>
    </div>
  );
}
