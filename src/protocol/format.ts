/** The version of every stored file's format. */
export const SCHEMA_VERSION = 1;

export const LIMITS = {
  fileBytes: 16 * 1024 * 1024,
  tasks: 10_000,
  values: 250_000,
  depth: 64,
  characters: 900_000,
};
