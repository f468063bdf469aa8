import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { cachedNote, compact } from '../../../system/figures.ts';
import type { QueueView } from '../../queue/view.ts';
import { call } from '../client.ts';

/** The top bar's part about the queue as a whole. */
export function Status({ queue }: { queue: QueueView }): VNode {
  const isPaused = queue.held || queue.pauses.some(({ backend }) => !backend);
  return (
    <>
      <span class="tokens" title={cachedNote(queue.cached_tokens_today).trim()}>
        {compact(queue.tokens_today)} tokens today
      </span>
      <span class={`agent ${queue.agent_running && !isPaused ? 'good' : 'ask'}`}>
        <i class="dot" /> {queue.agent_running ? (isPaused ? 'Agent paused' : 'Agent running') : 'No agent running'}
      </span>
      {!queue.held && <OrderButton path="pause" label="Pause" />}
    </>
  );
}

/** Sends an order about the queue, and says beside the button why it was refused. */
export function OrderButton({ path, body = {}, label }: { path: string; body?: object; label: string }): VNode {
  const [refusal, setRefusal] = useState('');
  const send = (): void => {
    setRefusal('');
    call(path, body).catch((error: Error) => setRefusal(error.message));
  };
  return (
    <>
      {refusal && <span role="alert">{refusal}</span>}
      <button type="button" onClick={send}>
        {label}
      </button>
    </>
  );
}
