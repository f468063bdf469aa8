import { isUtf8 } from 'node:buffer';
import type { CallToolResult, McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { imageFormatOf } from '../../system/images.ts';
import { clip, describeExit, plural } from '../../system/text.ts';
import type { Journal } from './journal.ts';
import { type Shell, ToolError } from './shell.ts';

/** As Claude Code names them. */
export const TOOL_NAMES = ['shell', 'read', 'write', 'edit'].map((name) => `mcp__intray__${name}`);

/** Claude Code moves a longer result to a file in its own folder, which no tool can read. */
const LONGEST_RESULT = 30_000;
const LONGEST_LINE = 2000;

const FilePath = z
  .string()
  .regex(/^[^\0]+$/)
  .max(4096)
  .describe("Absolute, or from the project's folder");
const Command = z.object({ command: z.string(), timeout_seconds: z.number().positive().default(600) });
const Read = z.object({
  file_path: FilePath,
  offset: z.int().min(1).default(1).describe('The first line'),
  limit: z.int().min(1).default(2000).describe('How many lines'),
});
const Write = z.object({ file_path: FilePath, content: z.string() });
const Edit = z.object({
  file_path: FilePath,
  old_string: z.string().min(1),
  new_string: z.string(),
  replace_all: z.boolean().default(false),
});

export function addTools(server: McpServer, shell: Shell, journal: Journal): void {
  const description = `Runs a bash script in the project's folder, and returns its output. Use it to search and list files too.
Each call is a new shell: its folder, variables and background processes end with it. So start a server and use it in one call.`;
  server.registerTool('shell', { description, inputSchema: Command }, ({ command, timeout_seconds }) =>
    shell.enqueue(async () => {
      journal.running(command);
      const { exitCode, timedOut, output } = await shell.run(
        journal.brief(command),
        command,
        timeout_seconds,
        LONGEST_RESULT,
      );
      journal.ran(command, output, exitCode === 0);
      return said(exitCode === 0 ? output : `${output}\n[The command ${describeExit(exitCode, timedOut)}]`);
    }),
  );
  server.registerTool(
    'read',
    { description: 'Returns the numbered lines of a text file, or shows an image.', inputSchema: Read },
    (input) => shell.enqueue(async () => show(await shell.read(input.file_path), input)),
  );
  const save = async (path: string, content: string): Promise<CallToolResult> => {
    await shell.write(path, content);
    journal.edited(path);
    return said(`Wrote ${path}`);
  };
  server.registerTool(
    'write',
    { description: 'Creates or replaces a file, and the folders above it.', inputSchema: Write },
    ({ file_path, content }) => shell.enqueue(() => save(file_path, content)),
  );
  server.registerTool(
    'edit',
    { description: 'Replaces exact text in a file. It must occur once, unless replace_all is set.', inputSchema: Edit },
    (input) => shell.enqueue(async () => save(input.file_path, edited(await shell.read(input.file_path), input))),
  );
}

function show(bytes: Buffer, { offset, limit }: z.output<typeof Read>): CallToolResult {
  const mimeType = imageFormatOf(bytes)?.type;
  if (mimeType) return { content: [{ type: 'image', mimeType, data: bytes.toString('base64') }] };
  if (bytes.includes(0)) throw new ToolError('This is neither text nor an image. Use the shell.');
  const lines = bytes
    .toString()
    .replace(/\r?\n$/, '')
    .split(/\r?\n/);
  let [text, next] = ['', offset];
  for (; next < offset + limit && next <= lines.length && text.length < LONGEST_RESULT; next++) {
    text += `${next}\t${clip(lines[next - 1] ?? '', LONGEST_LINE)}\n`;
  }
  return said(next === lines.length + 1 && text ? text : `${text}[The file has ${plural(lines.length, 'line')}]`);
}

function edited(bytes: Buffer, { old_string, new_string, replace_all }: z.output<typeof Edit>): string {
  if (!isUtf8(bytes)) throw new ToolError('The file is not UTF-8, so an edit would damage it. Use the shell.');
  const text = bytes.toString();
  // `read` shows no carriage returns, so the model writes none.
  const isCrlf =
    text.includes('\r\n') && !(old_string.includes('\n') && text.includes(old_string) && /[^\r]\n/.test(text));
  const asSaved = (part: string): string => (isCrlf ? part.replace(/\r?\n/g, '\r\n') : part);
  const parts = text.split(asSaved(old_string));
  if (parts.length === 1) throw new ToolError('old_string is not in the file.');
  if (parts.length > 2 && !replace_all) {
    throw new ToolError(`old_string occurs ${parts.length - 1} times. Give more of its context, or set replace_all.`);
  }
  return parts.join(asSaved(new_string));
}

function said(text: string): CallToolResult {
  return { content: [{ type: 'text', text: text || '[No output]' }] };
}
