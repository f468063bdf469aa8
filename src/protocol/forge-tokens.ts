import { Fault } from '../system/errors.ts';
import type { Config } from './config.ts';
import { deliveryOf } from './settings.ts';

export const TOKEN_VARIABLES = { github: 'GITHUB_TOKEN', gitea: 'GITEA_TOKEN' };

/** The variables that may hold the token that pull requests are opened with. Without a `type`, the remote decides. */
export function deliveryTokens(config: Config): string[] {
  return Object.keys(config.repos)
    .map((path) => deliveryOf(path, config))
    .filter(({ deliver }) => deliver === 'pull_request')
    .flatMap(({ forge: { token_env, type } }) => token_env ?? (type ? TOKEN_VARIABLES[type] : usualTokens()));
}

/** Refuses a config that would hand a forge's token to a task's commands. */
export function checkForgeTokens(config: Config): void {
  const tokens = [...deliveryTokens(config), ...namedTokens(config)];
  for (const key of ['pass_env', 'setup_env'] as const) {
    const name = config[key].find((each) => tokens.includes(each));
    if (!name) continue;
    throw new Fault(
      'invalid',
      `${key}: ${name} is a forge's token, which no task may see. Keep that token in another variable, and name it in forge.token_env`,
    );
  }
}

/** The environment for a model's own program, which runs outside the sandbox. */
export function withoutForgeTokens(env: NodeJS.ProcessEnv, config: Config): NodeJS.ProcessEnv {
  const tokens = [...usualTokens(), ...namedTokens(config)].filter((name) => !config.pass_env.includes(name));
  return Object.fromEntries(Object.entries(env).filter(([name]) => !tokens.includes(name)));
}

function usualTokens(): string[] {
  return Object.values(TOKEN_VARIABLES);
}

function namedTokens({ repos }: Config): string[] {
  return Object.values(repos).flatMap(({ forge }) => forge?.token_env ?? []);
}
