import { git, type GitPlace, splitNul } from './git.ts';

export interface Listing {
  /** Blob ids by path. */
  files: Map<string, string>;
  /** Submodules' commits by path. */
  submodules: Map<string, string>;
}

export async function listTree(place: GitPlace, commit: string): Promise<Listing> {
  const listing: Listing = { files: new Map(), submodules: new Map() };
  for (const entry of splitNul(await git(place, ['ls-tree', '-r', '-z', '--full-tree', commit]))) {
    const tab = entry.indexOf('\t');
    const id = entry.slice(entry.lastIndexOf(' ', tab) + 1, tab);
    (entry.startsWith('160000') ? listing.submodules : listing.files).set(entry.slice(tab + 1), id);
  }
  // Without .gitmodules such an entry is a nested repository that was committed by accident, and no clone has it.
  if (!listing.files.has('.gitmodules')) listing.submodules.clear();
  return listing;
}
