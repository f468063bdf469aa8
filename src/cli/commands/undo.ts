import { findHome } from '../../client/home.ts';
import { type UndoOptions, undoTask } from '../../client/undo.ts';
import { plain, plural } from '../../system/text.ts';
import { type Common, present } from '../output.ts';

export async function undo(options: Common & UndoOptions, id: string): Promise<void> {
  const undone = await undoTask(findHome(options.home), id, options);
  const { files, patch } = undone;
  present(options, undone, () =>
    files.length === 0
      ? 'There is nothing to undo.'
      : [
          `${patch ? 'Restored' : 'Would restore'} ${plural(files.length, 'file')}:`,
          ...files.map((path) => `  ${plain(path)}`),
          ...(patch ? [`To take this back, run \`git apply -R\` on ${patch}`] : []),
        ].join('\n'),
  );
}
