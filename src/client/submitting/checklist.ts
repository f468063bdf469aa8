import { nameForPrompt } from '../../protocol/names.ts';
import { foldKey } from '../../protocol/reading/lenient.ts';
import { findItems, type Item } from '../../protocol/reading/markdown-tree.ts';
import type { Home } from '../../store/home.ts';
import { findFolder } from '../../store/intake/locate.ts';
import { withImages } from '../../store/intake/paths.ts';
import { findTask, readTask } from '../../store/tasks/records.ts';
import { Fault } from '../../system/errors.ts';
import { digest, paragraphs } from '../../system/text.ts';
import { type Acceptance, submitTasks } from './submit.ts';

export interface ItemAcceptance extends Acceptance {
  /** The item no longer reads as it did when it was queued. */
  edited: boolean;
}

interface Queued {
  task_id: string;
  folder: string;
  prompt: string;
}

/** Ids that are looked up past the last one that is needed, since an item that is gone can leave a gap. */
const GAPS = 8;
const UNDER = 'In the checklist, this item stands under: ';

/** Gives each unchecked item a task with these `fields`, unless it has one. Its images count from `folder`. */
export async function submitChecklist(
  home: Home,
  body: string,
  fields: Record<string, unknown>,
  folder: string,
): Promise<ItemAcceptance[]> {
  const fixed = Object.keys(fields).find((key) => ['taskid', 'prompt'].includes(foldKey(key)));
  if (fixed) throw new Fault('usage', `${fixed} cannot be set: a task takes its id and its prompt from its item`);
  const items = findItems(body);
  if (items.length === 0) throw new Fault('usage', 'There is no checklist. An item looks like "- [ ] Fix the login"');
  const given = Object.entries(fields).findLast(([key]) => foldKey(key) === 'repo')?.[1];
  const repo = findFolder(typeof given === 'string' ? given : '.', folder);

  const queued = new Map<Item, Queued>();
  const newIds = new Map<Item, string>();
  for (const [title, alike] of Map.groupBy(items, (item) =>
    item.title.normalize('NFC').toLowerCase().replace(/\s+/g, ' '),
  )) {
    // The same title in another repository is another task.
    const idAt = (index: number): string => `${nameForPrompt(title)}-${digest([repo, title, index], 6)}`;
    const [earlier, free]: [Queued[], string[]] = [[], []];
    let gaps = 0;
    for (let index = 0; free.length < alike.length + GAPS; index++) {
      const task_id = idAt(index);
      const found = findTask(home, task_id);
      if (found) earlier.push({ task_id, folder: found, prompt: readTask(home, found).prompt });
      else free.push(task_id);
      if (found) gaps = free.length;
    }
    // Nothing tells a ticked item from its open twin, so it keeps its task, or holds an id empty if it never had one.
    const openPrompts = new Set(alike.filter(({ isTicked }) => !isTicked).map(promptOf));
    const twins = alike.filter((item) => item.isTicked && openPrompts.has(promptOf(item)));
    const others = alike.filter((item) => !twins.includes(item));
    for (const [item, task] of pair([...twins.slice(gaps), ...others], earlier)) queued.set(item, task);
    free.splice(0, twins.filter((item) => !queued.has(item)).length);
    for (const item of alike) if (!item.isTicked && !queued.has(item)) newIds.set(item, free.shift() ?? '');
  }

  const open = items.filter(({ isTicked }) => !isTicked);
  const tasks = open
    .filter((item) => newIds.has(item))
    .map((item) => withImages({ ...fields, task_id: newIds.get(item), prompt: promptOf(item) }, item.images, folder));
  const accepted = tasks.length > 0 ? await submitTasks(home, 'checklist', tasks) : [];
  return open.flatMap((item): ItemAcceptance | ItemAcceptance[] => {
    const task = queued.get(item);
    if (!task) return accepted.splice(0, 1).map((acceptance) => ({ ...acceptance, edited: false }));
    return { task_id: task.task_id, folder: task.folder, repeated: true, edited: !isUnchanged(item, task) };
  });
}

/** Finds the tasks of items that share a title: by their text, then by their place, and by the title if it is unique. */
function pair(items: Item[], earlier: Queued[]): Map<Item, Queued> {
  const pairs = new Map<Item, Queued>();
  const left = [...earlier];
  const isInPlace = (item: Item, { prompt }: Queued): boolean => (prompt.split(UNDER)[1] ?? '') === placeOf(item);
  for (const matches of [isUnchanged, isInPlace, () => items.length === 1]) {
    for (const item of items) {
      const index = pairs.has(item) ? -1 : left.findIndex((task) => matches(item, task));
      for (const task of index < 0 ? [] : left.splice(index, 1)) pairs.set(item, task);
    }
  }
  return pairs;
}

/** Ticking a step under an item is no edit. */
function isUnchanged(item: Item, { prompt }: Queued): boolean {
  const unticked = (text: string): string => text.replace(/\[x\]/gi, '[ ]');
  return unticked(promptOf(item)) === unticked(prompt);
}

function promptOf(item: Item): string {
  return paragraphs(item.text, item.under.length > 0 && UNDER + placeOf(item));
}

function placeOf({ under }: Item): string {
  return under.join(' > ');
}
