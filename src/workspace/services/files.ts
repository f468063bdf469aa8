import { join } from 'node:path';

/** Every chunk of the bundle lies in dist/, beside this one. */
export const LAUNCHER = join(import.meta.dirname, 'launcher.cjs');

/** Where a workspace keeps the command that its model is told of. No sandboxed command can write there. */
export const commandFolder = (lease: string): string => join(lease, 'commands');
