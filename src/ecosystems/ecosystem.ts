import type { GateKind } from '../protocol/options.ts';
import type { Environment } from '../sandbox/environment.ts';
import type { SettingsFile } from '../sandbox/user-settings.ts';
import type { Focus } from './focus.ts';
import type { Format } from './formats.ts';
import type { Language } from './language.ts';
import type { Monorepos } from './monorepo.ts';
import type { Sources } from './sources.ts';

/** All that intray knows about one language and its tools. Each part is a file of the ecosystem's folder. */
export interface Ecosystem {
  name: string;
  detection: Detection;
  install?: Install;
  monorepos?: Monorepos;
  tests?: Language;
  focus?: Focus;
  output?: Output;
  checks?: Checks;
  environment?: ToolEnvironment;
}

/** How to recognise a project, and which commands install and check it. */
export interface Detection {
  /** The names of the files whose text `detect` needs. */
  reads: RegExp;
  /** Its gates count only when no other ecosystem gives a test gate, and only for the kinds that are missing. */
  isFallback?: boolean;
  detect(sources: Sources): Toolchain | undefined;
}

export type DetectedKind = Exclude<GateKind, 'other'>;

/** How one ecosystem installs and checks a project. Install commands run in `root`, gates in the task's folder. */
export interface Toolchain {
  root: string;
  /** Installs the base's dependencies, with the network. Absent when there are none. */
  install?: string;
  /** The same without the packages' own install scripts, for when one of those cannot reach what it downloads. */
  installBare?: string;
  /** Fetches what a changed manifest asks for and updates the lockfile, running none of anyone's scripts. */
  fetch?: string;
  /** In place of `fetch`, where `Install.graft` applies: runs on the trusted commit with the grafted manifests. */
  fetchGrafted?: string;
  /** The install builds the base to learn what it needs. That output is not kept. */
  installsByBuilding?: boolean;
  /** The project's files that `fetch` could load as code. It sees them as they are in the trusted commit. */
  loads?: RegExp;
  /** For an installer whose fetch never removes anything: what is asked for by name, and the command that does. */
  packages?: { names: string[]; remove: string };
  /** Builds what was fetched, offline. */
  build?: string;
  /** The project's own install scripts, which run again, offline, on each commit that is gated. */
  scripts?: string[];
  gates: Partial<Record<DetectedKind, string>>;
  /** Folders to put first on PATH. */
  bin?: string[];
  /** Variables that list folders of the project, such as PYTHONPATH. */
  searchPaths?: Record<string, string[]>;
  /** The programs whose upgrade makes an install stale. */
  runtime: string[];
}

/** The files that an install reads and writes, by their paths from the repository's root, and how it fails. */
export interface Install {
  /** Files that say what to install, that lock it, and that configure the installer. */
  manifests?: RegExp;
  lockfiles?: RegExp;
  installerConfig?: RegExp;
  /** A folder of installer config, which belongs to the package that holds it. */
  configFolder?: string;
  /** The part of a manifest that an install depends on, where that is less than all of it. */
  essence?(path: string, text: string): string;
  /** The names of the packages that a manifest asks for itself, without those that are in the repository. */
  dependencies?: (path: string, text: string) => string[];
  /**
   * For a manifest that can run code: its trusted text with the changed one's dependencies and nothing else of it.
   * `trusted` has the text of each manifest of the trusted commit.
   */
  graft?: (path: string, changed: string, trusted: ReadonlyMap<string, string>) => string | undefined;
  /** What an install makes that is packages, and not output made from the project's source. */
  packages?: RegExp;
  /** Files of installed packages, which a commit must not hold. */
  neverCommitted?: RegExp;
  /** Folders that tools write among the packages as they run. They are removed, and are no sign of an edit. */
  toolCaches?: string[];
  /** How the installer says that a package's own script failed, and that a host could not be reached. */
  scriptFailed?: RegExp;
  unreachable?: RegExp;
}

/** How to read what its tools print. Each pattern is tried on one line. */
export interface Output {
  formats?: Format[];
  /** What a monorepo's runner puts before each line of one package's output. */
  packagePrefix?: RegExp;
  /** Lines which say that a gate could not run, for want of a tool or of the network. */
  missingTool?: RegExp;
  noNetwork?: RegExp;
  /** Lines that explain a failure, and lines that an excerpt leaves out: passing tests, and the runner's own stack. */
  assertion?: RegExp;
  noise?: RegExp;
  /** Headings that give a test's bare name in their first group: above a failure's details, and above any test's output. */
  failureHeading?: RegExp;
  testHeading?: RegExp;
  /** For a runner whose names leave the file out: the line that gives a failure's file, in its first group. */
  failureFile?: RegExp;
  /** The line after which a runner explains the failures that it has so far only named. */
  detailsStart?: RegExp;
}

/** The programs that check a project, and the files that say how strictly. */
export interface Checks {
  /** The kind of gate that a program makes, where its name does not say. Tried on a call such as "ruff check src". */
  programs?: Partial<Record<DetectedKind, RegExp>>;
  /** The start of a call whose next word is the program, script or subcommand that counts, as "npx " or "cargo ". */
  launcher?: RegExp;
  /** The start of a call whose other words are targets, as "make ". */
  targetRunner?: RegExp;
  /** Whole commands that are known to write nothing that a later gate needs. */
  buildsNothing?: RegExp;
  /** Programs that run the file which is named after them. */
  interpreters?: string[];
  configs?: ConfigFile[];
  /** A manifest with named scripts. `reach` gives the scripts that these commands run, at any depth. */
  scripts?: { file: string; reach(commands: readonly string[], manifest: string): string[] };
  /** Files of commands, such as a Makefile, which a gate runs whenever it calls `program`. `file` is the default one. */
  recipes?: { program: RegExp; file: string; files: RegExp };
}

/** A file that configures a check. Any change to it counts, unless `part` or `compare` says more exactly. */
export interface ConfigFile {
  name: RegExp;
  /** The part that configures checks, as text to compare. */
  part?: (text: string) => string;
  /** The changes to a file that the base has too. `reached` is the text of every command that the gates run. */
  compare?: (before: string, after: string, reached: string) => ConfigChange[];
}

export interface ConfigChange {
  kind: 'config_changed' | 'gate_changed';
  /** Text on the line that changed. */
  near: string;
  message: string;
}

/** What its tools need in the sandbox. */
export interface ToolEnvironment {
  /** The names of the agent's variables that every command gets, and of those that only setup gets. */
  harmless?: RegExp;
  registries?: RegExp;
  /** Variables that only the agent reads, which its service must keep. */
  forAgent?: string[];
  /** The variables that intray sets. */
  variables?(caches: Caches): Environment;
  /** Folders of intray's own programs, to put on PATH. */
  bin?(caches: Caches): string[];
  /** Where the user's tools are installed, apart from what PATH leads to. Commands may read these. */
  toolFolders?(): string[];
  /** Whether a folder on the agent's PATH belongs to some project, and so would test the wrong tree. */
  isProjectBin?(folder: string): boolean;
  /** The user's settings files, which may hold credentials. */
  settingsFiles?(): SettingsFile[];
  buildCache?: BuildCache;
}

/** What makes a tool's cache safe to use on another commit than the one that filled it. */
export interface BuildCache {
  /** Its folder in `Caches.builds`. */
  folder: string;
  /** It compares modification times, and not content. */
  goesByTime?: boolean;
  /** Picks the sources that its keys can miss. A commit that changes one starts without this cache. */
  unseen?: (paths: readonly string[]) => string[];
  /** Where it keeps the results of tests. The path is removed for each commit, or written with `text`. */
  results?: { path: string; text?: () => string };
}

export interface Caches {
  /** The root of the workspace's files. */
  tree: string;
  /** intray's own package caches, which only setup writes. */
  packages: string;
  /** Where a tool that insists on writing its cache may do so: `packages` in setup, and otherwise a temp folder. */
  writable: string;
  /** The temp folder, as the agent and as a command see it. It is emptied after setup. */
  temp: { outside: string; inside: string };
  /** Compiler caches. The model's are apart from the gates'. */
  builds: string;
  /** The same folder, by a path that is the same in every workspace where the sandbox can make it so. */
  buildsAnywhere: string;
  isOnline: boolean;
  isInstalling: boolean;
  /** What the project's toolchains run, and the words of its own setup commands. */
  programs: string[];
}
