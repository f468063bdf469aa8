import { SCHEMA_VERSION } from '../protocol/format.ts';
import { readCache, writeJson } from '../system/files.ts';
import type { Answer, Backend } from './backend.ts';

/** The parts of a backend that has no threads and keeps no record of its own, so that intray stores each answer. */
export function oneShot(ask: Backend['ask']): Omit<Backend, 'showWork'> {
  return {
    keepsThreads: false,
    async ask(turn) {
      const answer = await ask(turn);
      writeJson(`${turn.files}answer.json`, { schema_version: SCHEMA_VERSION, ...answer });
      return answer;
    },
    async recall(files) {
      const answer = readCache<Answer>(`${files}answer.json`);
      return { answer, spent: answer?.usage ? [answer.usage] : [] };
    },
  };
}
