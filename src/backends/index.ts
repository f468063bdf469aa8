import { writeFileSync } from 'node:fs';
import type { Backend } from '../protocol/config.ts';
import { SCHEMA_VERSION } from '../protocol/format.ts';
import { readCache, writeJson } from '../system/files.ts';
import type { Answer, Turn } from './backend.ts';
import { askCodex, recallCodex } from './codex/codex.ts';
import { askCommand } from './command/command.ts';

/** Asks a backend. The prompt is on disk before it is sent, and the answer before it is used. */
export async function ask(backend: Backend, turn: Turn): Promise<Answer> {
  writeFileSync(`${turn.files}prompt.md`, turn.prompt);
  if (backend.type === 'codex') return askCodex(backend, turn);
  const answer = await (backend.type === 'command'
    ? askCommand(backend, turn)
    : (await import('./openai/openai.ts')).askOpenAi(backend, turn));
  writeJson(`${turn.files}answer.json`, { schema_version: SCHEMA_VERSION, ...answer });
  return answer;
}

/** The answer to a turn that an earlier agent finished and did not live to use. */
export async function recall(files: string): Promise<Answer | undefined> {
  return readCache<Answer>(`${files}answer.json`) ?? (await recallCodex(files));
}
