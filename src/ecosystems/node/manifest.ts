import { posix } from 'node:path';
import { isObject } from '../../protocol/reading/lenient.ts';
import { parseOwn } from '../../system/files.ts';
import type { Sources } from '../sources.ts';

export const LIFECYCLE_SCRIPTS = ['preinstall', 'install', 'postinstall', 'prepare'];
export const DEPENDENCY_FIELDS = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies'];

/** A package.json. */
export type Manifest = Record<string, unknown>;

export function readManifest(text: string): Manifest {
  const value = parseOwn(text);
  return isObject(value) ? value : {};
}

/** The string members of a manifest's field. */
export function textsOf(field: unknown): Record<string, string> {
  return Object.fromEntries(
    Object.entries(isObject(field) ? field : {}).filter(
      (entry): entry is [string, string] => typeof entry[1] === 'string',
    ),
  );
}

export function manifestAt(sources: Sources, folder: string): Manifest {
  return readManifest(sources.text(posix.join(folder, 'package.json')));
}

export function scriptsAt(sources: Sources, folder: string): Record<string, string> {
  return textsOf(manifestAt(sources, folder).scripts);
}
