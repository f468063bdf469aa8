import { baseOf, type Facts, type State } from '../protocol/state.ts';
import type { EventOf, TaskEvent } from './events.ts';

const FACTS = [
  'base_pinned',
  'gates_settled',
  'attempt_begun',
  'thread_started',
  'thread_lost',
  'command_started',
  'activity',
  'tokens_used',
  'paths_hidden',
  'change_read',
  'published',
  'job_offered',
  'job_heard',
  'job_ended',
] as const;
const MOST_HIDDEN_PATHS = 10;

/** An event that adds to what is known, and moves the task nowhere. Any other is a transition, and goes into the history. */
export type Fact = EventOf<(typeof FACTS)[number]>;

export function isFact(event: TaskEvent): event is Fact {
  return FACTS.some((type) => type === event.type);
}

export function withFact(state: State, fact: Fact): State {
  const { job } = state;
  switch (fact.type) {
    case 'base_pinned':
      return amend(state, 'work', { base: fact.base });
    case 'gates_settled':
      return amend(state, 'work', { base: { ...baseOf(state), not_run: undefined, ...fact.gates } });
    case 'attempt_begun': {
      // A change to the config can bring in another backend, to which the thread means nothing.
      const { backend = fact.backend, thread_id } = state.executor;
      const thread = backend === fact.backend ? thread_id : null;
      return amend(state, 'executor', { has_begun: true, backend: fact.backend, thread_id: thread });
    }
    case 'thread_started':
      return amend(state, 'executor', { thread_id: fact.thread });
    case 'thread_lost':
      return amend(state, 'executor', { thread_id: null });
    case 'command_started':
      if (state.state !== 'running') return state;
      return { ...state, command: { name: fact.name, pid: fact.pid }, activity: `Running ${fact.name}` };
    case 'activity':
      return { ...state, activity: fact.words };
    case 'tokens_used':
      return { ...state, usage: { ...state.usage, [fact.key]: fact.tokens } };
    case 'paths_hidden': {
      const paths = new Set([...state.executor.hidden_paths, ...fact.paths]);
      return amend(state, 'executor', { hidden_paths: [...paths].slice(0, MOST_HIDDEN_PATHS) });
    }
    case 'change_read':
      return amend(state, 'work', { change: fact.change });
    case 'published': {
      const { branch, former_branches = [] } = state.work;
      const former = [...former_branches, branch?.name ?? fact.name].filter((name) => name !== fact.name);
      return amend(state, 'work', {
        branch: { name: fact.name, commit: fact.commit },
        ...(former.length > 0 && { former_branches: former }),
      });
    }
    case 'job_offered': {
      const offered = { id: fact.id, heard: 0, replies: state.lead.replies.length };
      return { ...state, job: offered, worker: null, activity: 'Waiting for a worker' };
    }
    case 'job_heard':
      return { ...state, worker: fact.worker, job: job && { ...job, heard: job.heard + 1 } };
    case 'job_ended':
      return { ...state, job: null };
  }
}

/** The state with some fields of one of its parts replaced. */
export function amend<S extends Facts, Part extends 'work' | 'executor' | 'lead'>(
  state: S,
  part: Part,
  fields: Partial<Facts[Part]>,
): S {
  return { ...state, [part]: { ...state[part], ...fields } };
}
