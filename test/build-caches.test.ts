import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { INSTANT_CODEX, simple, test, writing } from './support/world.ts';

// A gate runs the model's code. If what that writes into a compiler's cache outlived the commit, a repair or a later
// task could pass on objects that were never compiled from its source.
test(
  "only the user's own commit fills the build cache, and each commit starts from a copy",
  { timeout: 300_000 },
  async ({ quick }) => {
    quick.configure({ codex_bin: INSTANT_CODEX, workspaces_dir: quick.path('workspaces') });
    const repo = quick.repo();
    const setup = ['mkdir -p "$GOCACHE/a" "$GOCACHE/b" && cd "$GOCACHE" && echo good > a/x && echo else > b/x'];
    const clean =
      'cd "$GOCACHE" && [ "$(cat a/x b/x | xargs)" = "good else" ] && [ "$(ls | xargs)" = "a b testexpire.txt" ]';
    const run = async (id, more) => {
      const { verdict, reason } = await quick.run(id, simple(repo, { setup, max_repairs: 0, ...more }));
      return reason?.message ?? verdict;
    };
    const poisons = {
      edits: 'cp -p a/x "$TMP/was" && echo evil > a/x && touch -r "$TMP/was" a/x && echo evil > new',
      swaps: 'mv a c && mv b a && mv c b && mkdir d && chmod 0 d && ln -sf /etc/hosts testexpire.txt',
    };
    for (const [id, poison] of Object.entries(poisons)) {
      const prompt = `run: ${writing({ [`${id}.sh`]: `cd "$GOCACHE" && ${poison}` })}`;
      expect(await run(id, { prompt, gates: [`(${clean}) && sh ${id}.sh`] })).toBe('PASS');
    }
    expect(await run('later', { gates: [clean] })).toBe('PASS');

    // A new workspace starts warm without the setup, and a snapshot that has lost a file only makes a start cold.
    const [kept] = fs.globSync(quick.path('workspaces/*/kept-builds'));
    const dropCopy = () => fs.rmSync(join(kept, '../1/builds'), { recursive: true });
    dropCopy();
    expect(await run('new', { setup: [], gates: [clean] })).toBe('PASS');
    dropCopy();
    fs.truncateSync(fs.globSync(join(kept, 'objects/*'))[0], 1);
    expect(await run('cold', { setup: [], gates: ['[ ! -e "$GOCACHE" ]'] })).toBe('PASS');
  },
);
