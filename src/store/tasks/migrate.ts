import { STATE_VERSION } from '../../protocol/format.ts';
import { isObject } from '../../protocol/reading/lenient.ts';
import { isReasonCode } from '../../protocol/reasons.ts';
import { paragraphs } from '../../system/text.ts';

type Stored = Record<string, unknown>;

/**
 * Brings a stored state up to the current format, in memory. The file changes only with the task's next write, which is
 * atomic like any other, so there is no half-migrated home for a crash to leave. The caller parses the result.
 */
export function migrateState(stored: Stored): Stored {
  return stored.schema_version === 1 ? fromVersion1(stored) : stored;
}

/** A base as version 1 stored it, also in the history. Its gates were all detected, and so are named for their kind. */
export function migrateBase(base: unknown): unknown {
  if (!isObject(base) || !Array.isArray(base.detected_gates)) return base;
  const kindOf = (name: unknown): string => String(name).replace(/-.*/, '').replace('tsc', 'typecheck');
  return { ...base, detected_gates: base.detected_gates.map((gate: Stored) => ({ kind: kindOf(gate.name), ...gate })) };
}

/** Version 1 was flat. Its documented fields stay where they are; the schema drops the others from the top. */
function fromVersion1(old: Stored): Stored {
  const pick = (...names: string[]): Stored => Object.fromEntries(names.map((name) => [name, old[name]]));
  const { reason, job } = old;
  return {
    ...old,
    schema_version: STATE_VERSION,
    // Any fault's code could become a reason then.
    reason: isObject(reason)
      ? { ...reason, code: knownCode(reason.code), after: reason.after && knownCode(reason.after) }
      : null,
    ...(old.state !== 'running' && { owner: null, command: null }),
    work: { ...pick('plan', 'commits', 'change', 'branch'), base: migrateBase(old.base) },
    evidence: old.result
      ? { ...pick('result', 'output', 'output_problem', 'gates', 'review'), commit: old.evidence_for }
      : null,
    executor: {
      ...pick('thread_id', 'stuck'),
      ...withoutRestoring(old),
      has_begun: old.attempt_began_at !== null,
      hidden_paths: [],
    },
    lead: pick('requests_made', 'approvals', 'notes', 'replies', 'options'),
    // A worker of that version sends what this hub cannot read. No task has -1 replies, so its job is withdrawn.
    job: isObject(job) ? { ...job, replies: -1 } : null,
  };
}

/** Version 1 had a repair of its own for weakened checks. One that is under way goes on as a note from the lead. */
function withoutRestoring({ instruction, repairs }: Stored): Stored {
  const isRestoring = isObject(instruction) && instruction.problem === 'check_changes';
  const text = 'Your work changes the checks. Restore them unless the objective requires it.';
  return {
    instruction: isRestoring
      ? {
          kind: 'reply',
          problem: null,
          text: paragraphs(text, typeof instruction.text === 'string' && instruction.text),
        }
      : instruction,
    repairs: [repairs].flat().map((code) => (code === 'check_changes' ? 'review_failed' : code)),
  };
}

function knownCode(code: unknown): string {
  return isReasonCode(code) ? code : 'internal_error';
}
