import { delimiter } from 'node:path';
import type { CommandContext } from '../gates/standalone.ts';
import { namedVariables } from '../protocol/config.ts';
import { deliveryTokens } from '../protocol/forge-tokens.ts';
import type { Environment } from '../sandbox/environment.ts';
import { installedService } from '../service/manager.ts';
import { CERTIFICATES, networkVariables, parseSecrets } from '../service/network.ts';
import { secretsPath } from '../service/service.ts';
import { readText, statOf } from '../system/files.ts';
import { capture } from '../system/process/capture.ts';
import { findProgram } from '../system/process/programs.ts';
import { oneLine } from '../system/text.ts';
import { type Check, failure, ok, warning } from './check.ts';

const REINSTALL = 'Run `intray service install` again, from a shell where it works.';
/** What chooses Claude Code's provider, model and login. */
const CLAUDE_LOGIN = /^(ANTHROPIC_\w+|CLAUDE_CODE_(OAUTH_TOKEN|USE_\w+))$/;

/** A service does not have this shell's environment, so what works here is looked for in its own. */
export async function checkService({ home, config }: CommandContext, programs: readonly string[]): Promise<Check[]> {
  const service = installedService(home);
  if (!service) return [];
  const { argv, env } = service;
  const gone = argv.slice(0, 2).find((path) => !statOf(path));
  if (gone) return [failure('service', `It runs ${gone}, which is gone`, REINSTALL)];

  const wanted = [...new Set([config.codex_bin, 'git', ...programs.filter((name) => findProgram(name))])];
  const missing = wanted.filter((name) => !findProgram(name, env.PATH ?? ''));
  if (missing.length > 0) return [failure('service', `Its PATH has no ${missing.join(', ')}`, REINSTALL)];
  const started = await capture([...argv.slice(0, 2), '--version'], { env, timeoutSeconds: 60 });
  if (started.exitCode !== 0) {
    return [failure('service', `Its command does not start: ${oneLine(started.stderr)}`, REINSTALL)];
  }
  const moved = ['CODEX_HOME', 'CLAUDE_CONFIG_DIR'].find((name) => env[name] !== process.env[name]);
  if (moved) return [warning('service', `It has another ${moved} than this shell, and so another login`, REINSTALL)];

  const given = { ...env, ...parseSecrets(readText(secretsPath()) ?? '') };
  const needed = [
    ...namedVariables(config),
    ...(argv.includes('--fleet') ? ['INTRAY_FLEET'] : []),
    ...['OPENAI_API_KEY', 'CODEX_API_KEY', ...deliveryTokens(config)].filter((name) => process.env[name]),
    ...Object.keys(process.env).filter((name) => CLAUDE_LOGIN.test(name) && process.env[name]),
  ];
  const unset = [...new Set(needed)].filter((name) => !(name in given));
  return [
    unset.length > 0
      ? warning('service', `It does not get ${unset.join(', ')}`, `Add NAME=value lines to ${secretsPath()}.`)
      : ok('service', `Its own environment has ${wanted.join(', ')}`),
    ...checkNetwork(given),
  ];
}

/** Only names are shown, since a proxy's URL may hold a password. */
function checkNetwork(given: Environment): Check[] {
  const { open, secret } = networkVariables();
  const here = { ...open, ...secret };
  const names = Object.keys(here).toSorted();
  const lacking = names.filter((name) => !given[name]);
  if (lacking.length > 0) {
    return [failure('proxy', `The service does not get ${lacking.join(', ')}, which this shell has`, REINSTALL)];
  }
  const gone = Object.entries(given).flatMap(([name, paths]) =>
    CERTIFICATES.test(name) && paths && !paths.split(delimiter).some((path) => statOf(path)) ? name : [],
  );
  if (gone.length > 0) return [failure('proxy', `The service's ${gone.join(', ')} names no file`, REINSTALL)];
  const other = names.filter((name) => given[name] !== here[name]);
  if (other.length > 0) {
    return [warning('proxy', `The service has another ${other.join(', ')} than this shell`, REINSTALL)];
  }
  return names.length > 0 ? [ok('proxy', `The service has this shell's ${names.join(', ')}`)] : [];
}
