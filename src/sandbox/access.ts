import type { Environment } from './environment.ts';

/** The part of the disk that a command sees. Whatever is not named here is not there. */
export interface View {
  /** By real path. The most specific path wins. */
  paths: Record<string, 'read' | 'write' | 'deny'>;
  /** The symbolic links on the way to those paths, and their targets. */
  links: Record<string, string>;
  /** Hidden folders inside open ones, each with the paths in it that can be read all the same. */
  islands: Record<string, string[]>;
  /** Files that are shown in part: the text that a command finds in each. */
  replaced: Record<string, string>;
}

/** In a list of hosts, it matches them all. */
export const ANY_HOST = '*';

/** What a command may touch. */
export interface Access {
  /** `none` is no sandbox at all. */
  mode: 'read-only' | 'workspace-write' | 'none';
  /** The root of the workspace's files, and the folder in it where the command starts. */
  tree: string;
  cwd: string;
  /** The folder behind the command's /tmp. */
  temp: string;
  /** Where the sandbox keeps its own files for this workspace. No command can write there. */
  scratch: string;
  view: View;
  /** False leaves a private loopback; a list adds those hosts to it. */
  network: boolean | string[];
  /** The agent's variables that the command gets. They may be secret, so they never go into an argument. */
  inherited: Environment;
  /** The variables that intray sets, and the folders that go first on PATH. Both may point into the workspace. */
  env: Environment;
  bin: string[];
}
