import { posix } from 'node:path';
import type { ConfigFile } from '../../ecosystems/ecosystem.ts';
import { gather, isInstallerConfig } from '../../ecosystems/index.ts';
import { wholeFile } from '../../ecosystems/settings-files.ts';
import type { Finding } from '../../protocol/findings.ts';
import { type Edit, findingAt, firstChangedLine, lineWith } from './edits.ts';

const CONFIGS = gather(({ checks }) => checks?.configs);

export function isConfigPath(path: string): boolean {
  return posix.basename(path) === '.intray.json' || isInstallerConfig(path) || configAt(path) !== undefined;
}

/**
 * Finds changes to the configuration of the compiler, the linter, the test runner or the package manager, and to the
 * scripts of a manifest that the `reached` commands run.
 */
export function findChangedConfig(edit: Edit, reached: string): Finding[] {
  const { part = wholeFile, compare } = configAt(edit.path) ?? {};
  if (compare) {
    return (edit.isNew ? [] : compare(edit.before, edit.after, reached)).map(({ kind, near, message }) =>
      findingAt(kind, { file: edit.path, line: lineWith(edit.after, near) }, message),
    );
  }
  if (part(edit.before) === part(edit.after)) return [];
  const how = edit.isNew ? 'added' : edit.isDeleted ? 'deleted' : 'changed';
  return [
    findingAt(
      'config_changed',
      { file: edit.path, line: firstChangedLine(edit) },
      `The configuration of a check was ${how}`,
    ),
  ];
}

function configAt(path: string): ConfigFile | undefined {
  return CONFIGS.find(({ name }) => name.test(posix.basename(path)));
}
