import { findHome } from '../../client/home.ts';
import { type Undone, type UndoOptions, undoTask } from '../../client/undo.ts';
import { plain, plural } from '../../system/text.ts';
import { type Common, present } from '../output.ts';

export async function undo(options: Common & UndoOptions, id: string): Promise<void> {
  const undone = await undoTask(findHome(options.home), id, options);
  present(options, undone, () => describeUndone(undone).join('\n'));
}

function describeUndone({ files, left, gone, moved, already_undone, backup, patch }: Undone): string[] {
  const nothing = already_undone ? 'This task was already undone.' : 'There is nothing to undo.';
  return [
    ...(files.length + left.length === 0 ? [nothing] : []),
    ...listUnder(`${patch ? 'Restored' : 'Would restore'} ${plural(files.length, 'file')}:`, files),
    ...listUnder(
      'Left alone, since the executor never named them and the edits may be yours (--all restores them):',
      left,
    ),
    ...listUnder('Gone, and not restored, since no snapshot holds ignored files:', gone),
    ...listUnder('Left alone, since they were moved from an ignored path and may be your only copy:', moved),
    ...(backup ? [`The files that were replaced or removed are in ${backup}`] : []),
    ...(patch ? [`To take this back, run \`git apply -R\` on ${patch}`] : []),
  ];
}

function listUnder(heading: string, paths: string[]): string[] {
  return paths.length > 0 ? [heading, ...paths.map((path) => `  ${plain(path)}`)] : [];
}
