import type { Config } from '../protocol/config.ts';
import type { Home } from '../store/home.ts';
import { lastChangeMs, listOpen, type Marker, markerPath } from '../store/indexes/open-tasks.ts';
import { findDependency } from '../store/intake/series.ts';
import { type Readiness, readinessOf } from '../store/tasks/dependencies.ts';
import { statOf } from '../system/files.ts';
import { type OpenTask, readOpenTask } from './open-task.ts';

/** A change within one tick of the clock may not move a folder's time, so a recent time proves nothing. */
const RECENT_MS = 100;

/** The open tasks as this agent knows them. The files are the truth; this only saves reading them again. */
export class OpenTasks {
  readonly tasks = new Map<string, OpenTask>();
  /** Whether a task with dependencies has come since this was last reset. */
  hasNewEdges = false;
  /** Goes up whenever anything here may have changed. */
  version = 0;
  readonly #home: Home;
  readonly #config: () => Config;
  readonly #folders = new Map<string, string | undefined>();
  readonly #readiness = new Map<string, Readiness>();
  #listedChange: number | undefined;

  constructor(home: Home, config: () => Config) {
    this.#home = home;
    this.#config = config;
  }

  /** Catches up with what other processes have done. */
  refresh(): void {
    const change = lastChangeMs(this.#home);
    if (change === this.#listedChange) return;
    this.#listedChange = Date.now() - change > RECENT_MS ? change : undefined;
    this.version++;
    const newest = new Map<string, Marker>();
    for (const marker of listOpen(this.#home)) {
      if (marker.generation >= (newest.get(marker.folder)?.generation ?? 0)) newest.set(marker.folder, marker);
    }
    for (const folder of this.tasks.keys()) if (!newest.has(folder)) this.tasks.delete(folder);
    for (const marker of newest.values()) {
      // A marker comes just before its folder, so one without a folder is looked at again.
      if (this.tasks.get(marker.folder)?.generation !== marker.generation && !this.#read(marker)) {
        this.#listedChange = undefined;
      }
    }
    this.#readiness.clear();
    for (const [name, folder] of this.#folders) if (!folder || !this.tasks.has(folder)) this.#folders.delete(name);
  }

  /** Reads one task again, after this agent has accepted it or worked on it. */
  update(marker: Marker): void {
    this.version++;
    this.#readiness.delete(marker.folder);
    this.tasks.delete(marker.folder);
    if (statOf(markerPath(this.#home, marker))) this.#read(marker);
  }

  /** Has the next refresh read a task again, whose marker may have changed. */
  forget(folder: string): void {
    this.tasks.delete(folder);
    this.#listedChange = undefined;
  }

  /** The task that a name in `depends_on` means; undefined while there is none. */
  resolve(name: string, dependent: OpenTask): string | undefined {
    const key = dependent.names.includes(name) ? `${name}\0${dependent.folder}` : name;
    if (!this.#folders.has(key)) this.#folders.set(key, findDependency(this.#home, name, dependent.folder));
    return this.#folders.get(key);
  }

  readinessOf(folder: string | undefined): Readiness {
    if (!folder || this.tasks.get(folder)?.need === 'slot') return 'unfinished';
    const readiness = this.#readiness.get(folder) ?? readinessOf(this.#home, folder);
    this.#readiness.set(folder, readiness);
    return readiness;
  }

  #read(marker: Marker): boolean {
    const task = readOpenTask(this.#home, this.#config(), marker);
    if (!task) return false;
    this.tasks.set(task.folder, task);
    for (const name of task.names) this.#folders.delete(name);
    this.hasNewEdges ||= task.dependsOn.length > 0;
    return true;
  }
}
