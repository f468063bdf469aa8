import { existsSync, realpathSync } from 'node:fs';
import { unescape } from 'node:querystring';
import { foldKey } from '../../protocol/reading/lenient.ts';
import { type Markdown, taskOf } from '../../protocol/reading/markdown.ts';
import { invalidTask } from '../../protocol/task.ts';
import { expandPath, isWithin } from '../../system/files.ts';

type Fields = Record<string, unknown>;

const IMAGE = /\.(png|jpe?g|gif|webp|svg)$/i;

/** The task of a Markdown file that lies in `folder`, with absolute paths and its images attached, as are `more`. */
export async function markdownTask(markdown: Markdown, folder: string, more: string[] = []): Promise<Fields> {
  const task = withAttached(withPathsFrom(folder, taskOf(markdown), ['repo', 'attachments']), more);
  if (!/!\[|<img\s/i.test(markdown.body)) return task;
  const { findImages } = await import('../../protocol/reading/markdown-tree.ts');
  return withImages(task, findImages(markdown.body), folder);
}

/** Makes the relative paths in these fields count from `folder`. What is not a path is left for the schema to refuse. */
export function withPathsFrom(folder: string, task: Fields, fields: string[]): Fields {
  const expand = (path: unknown): unknown => {
    if (Array.isArray(path)) return path.map(expand);
    const text = typeof path === 'string' || typeof path === 'number' ? String(path).trim() : '';
    return text ? expandPath(text, folder) : path;
  };
  return Object.fromEntries(
    Object.entries(task).map(([key, value]) => [key, fields.includes(foldKey(key)) ? expand(value) : value]),
  );
}

/** Attaches the images that are local files. The text may be pasted, so it reaches only images, and only in `folder`. */
export function withImages(task: Fields, addresses: string[], folder: string): Fields {
  const paths = addresses
    .map((address) => address.replace(/^file:\/\/(?=\/)/i, ''))
    .filter((address) => !/^([a-z][a-z\d+.-]+:|\/\/)/i.test(address))
    .filter((address) => IMAGE.test(address.replace(/[?#].*/, '')))
    .map((address) => {
      const literal = expandPath(address, folder);
      return existsSync(literal)
        ? literal
        : expandPath(unescape(address.replace(/[?#].*/, '')).replaceAll('\\', '/'), folder);
    })
    .filter((path) => IMAGE.test(path));
  const named = [task[attachmentsKey(task)]].flat();
  for (const path of paths.filter((it) => !named.includes(it) && existsSync(it))) {
    const real = realpathSync(path);
    if (isWithin(real, realpathSync(folder)) && IMAGE.test(real)) continue;
    throw invalidTask(
      `The text shows ${real}, which is not an image in ${folder}. To send it to the model, name ${path} in attachments. To only mention it, put it in backticks`,
    );
  }
  return withAttached(task, paths);
}

function withAttached(task: Fields, paths: string[]): Fields {
  if (paths.length === 0) return task;
  const key = attachmentsKey(task);
  return { ...task, [key]: [...new Set([task[key] || [], paths].flat())] };
}

function attachmentsKey(task: Fields): string {
  return Object.keys(task).find((name) => foldKey(name) === 'attachments') ?? 'attachments';
}
