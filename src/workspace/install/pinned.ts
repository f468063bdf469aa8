import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Choice, chooseVersions } from '../../ecosystems/pins/choose.ts';
import type { Repo } from '../../git/repo.ts';
import { makeFolder, statOf } from '../../system/files.ts';
import { digest, shellQuote } from '../../system/text.ts';
import { inheritedFor } from '../sandboxing/view.ts';
import { surveyProject } from '../survey/project.ts';

/** The installed versions that fit a commit's pins best. */
export async function choosePinned(repo: Repo, commit: string): Promise<Choice[]> {
  const { pins } = await surveyProject(repo, commit);
  return pins.length > 0 ? chooseVersions(pins, inheritedFor({ repo }, [], false).PATH ?? '') : [];
}

/** The folders that go first on PATH. A program that comes without its folder gets a script in the lease. */
export function pinnedFolders(lease: string, choices: readonly Choice[]): string[] {
  const programs = choices.flatMap((choice) => Object.entries(choice.programs ?? {}));
  // Node's folder goes last, since it may hold another version of a pinned package manager.
  const folders = choices.flatMap(({ bin }) => bin ?? []).toReversed();
  if (programs.length === 0) return folders;
  const scripts = makeFolder(join(lease, 'pinned', digest(programs)));
  for (const [name, command] of programs) {
    const [file, text] = [join(scripts, name), `#!/bin/sh\nexec ${command.map(shellQuote).join(' ')} "$@"\n`];
    if (!statOf(file)?.size) writeFileSync(file, text, { mode: 0o755 });
  }
  return [scripts, ...folders];
}
