import { findHome } from '../../client/home.ts';
import { type Undone, type UndoOptions, undoTask } from '../../client/undo.ts';
import { plain, plural } from '../../system/text.ts';
import { type Common, present } from '../output.ts';

export async function undo(options: Common & UndoOptions, id: string): Promise<void> {
  const undone = await undoTask(findHome(options.home), id, options);
  present(options, undone, () => describeUndone(undone).join('\n'));
}

function describeUndone({ files, left, patch }: Undone): string[] {
  const lines = [
    ...listUnder(`${patch ? 'Restored' : 'Would restore'} ${plural(files.length, 'file')}:`, files),
    ...listUnder(
      'Left alone, since the executor never named them and the edits may be yours (--all restores them):',
      left,
    ),
    ...(patch ? [`To take this back, run \`git apply -R\` on ${patch}`] : []),
  ];
  return lines.length > 0 ? lines : ['There is nothing to undo.'];
}

function listUnder(heading: string, paths: string[]): string[] {
  return paths.length > 0 ? [heading, ...paths.map((path) => `  ${plain(path)}`)] : [];
}
