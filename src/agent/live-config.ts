import { statSync } from 'node:fs';
import type { Logger } from 'pino';
import type { Config } from '../protocol/config.ts';
import { CodexSandbox } from '../sandbox/codex/sandbox.ts';
import { loadConfig } from '../store/config.ts';
import type { Home } from '../store/home.ts';
import { messageOf } from '../system/errors.ts';

/** The config as last read without fault, and the sandbox that it names. */
export class LiveConfig {
  config: Config;
  sandbox: CodexSandbox;
  readonly #home: Home;
  #version: string;

  /** Throws if the config is bad from the start, when there is no good one to keep. */
  constructor(home: Home) {
    this.#home = home;
    this.#version = this.#currentVersion();
    this.config = loadConfig(home);
    this.sandbox = new CodexSandbox(this.config);
  }

  reload(log: Logger): void {
    const version = this.#currentVersion();
    if (version === this.#version) return;
    this.#version = version;
    try {
      this.config = loadConfig(this.#home);
      this.sandbox = new CodexSandbox(this.config);
      log.info('Read the config again');
    } catch (error) {
      log.error(`${messageOf(error)}. The last good config stays in use`);
    }
  }

  #currentVersion(): string {
    const stats = statSync(this.#home.config, { throwIfNoEntry: false });
    return `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
  }
}
