import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Access } from '../../sandbox/access.ts';
import { claudeHome } from '../../sandbox/user-folders.ts';
import { readText } from '../../system/files.ts';
import { imageFormatOf } from '../../system/images.ts';
import { paragraphs, section } from '../../system/text.ts';
import { readInstructions } from '../../workspace/start/instructions.ts';
import type { Turn } from '../backend.ts';

const INSTRUCTION_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'];

/**
 * Takes the place of Claude Code's own, which describes tools that are off. The project's instructions come from the
 * user's own commit and go as text, because Claude Code would follow their imports and links outside the sandbox.
 */
export async function systemPrompt({ workspace, base, role }: Turn, { cwd, mode }: Access): Promise<string> {
  const texts: string[] = [];
  for (const name of INSTRUCTION_FILES) texts.push(...(await readInstructions(workspace.repo, base.trusted, [name])));
  return paragraphs(
    'You are a software engineer who works unattended. Nobody can answer a question before your turn ends.',
    `The project is in ${cwd}. Your tools start there, whatever other working directory you are told of.`,
    mode === 'read-only' && 'You can read the project, and cannot change it.',
    role === 'review' && 'Whatever you change there is thrown away.',
    'Read the code before you change or judge it, and follow its conventions. Give your answer with the StructuredOutput tool.',
    section("The user's instructions", readText(join(claudeHome(), 'CLAUDE.md'))),
    section("The project's instructions", paragraphs(...new Set(texts))),
    texts.length > 0 &&
      'Where these name a file as @path, read it. A folder may have a CLAUDE.md or AGENTS.md of its own.',
  );
}

/** The turn's line of input. `client_composed` has Claude Code take the text as it is, with no @path or /command. */
export function userMessage({ prompt, images }: Turn): string {
  const pictures = images.map((path) => {
    const bytes = readFileSync(path);
    return {
      type: 'image',
      source: { type: 'base64', media_type: imageFormatOf(bytes)?.type, data: bytes.toString('base64') },
    };
  });
  const content = [...pictures, { type: 'text', text: prompt.toWellFormed() }];
  return `${JSON.stringify({ type: 'user', client_composed: true, message: { role: 'user', content } })}\n`;
}
