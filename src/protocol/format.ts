/** The versions of the stored formats: of `state.json`, and of every other file. */
export const STATE_VERSION = 2;
export const SCHEMA_VERSION = 1;

export const LIMITS = {
  fileBytes: 16 * 1024 * 1024,
  frontMatterBytes: 64 * 1024,
  tasks: 10_000,
  values: 250_000,
  depth: 64,
  characters: 900_000,
};
