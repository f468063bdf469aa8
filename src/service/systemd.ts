import { join } from 'node:path';
import { configHome } from '../sandbox/user-folders.ts';
import { type Manager, secretsPath } from './service.ts';

// A unit's quoted strings take JSON's escapes. Besides those, % starts a specifier and, in a command, $ a variable.
const quote = (word: string): string => JSON.stringify(word).replaceAll('%', '%%');
const wordsOf = (line = ''): string[] =>
  (line.match(/"(?:[^"\\]|\\.)*"|\S+/g) ?? []).map((word) =>
    (word.startsWith('"') ? String(JSON.parse(word)) : word).replaceAll('%%', '%'),
  );

export const systemd: Manager = {
  path: (name) => join(configHome(), 'systemd', 'user', `${name}.service`),

  write: (_name, { argv, env }) => `[Unit]
Description=intray agent
StartLimitIntervalSec=0

[Service]
ExecStart=${argv.map((word) => quote(word).replaceAll('$', '$$$$')).join(' ')}
${Object.entries(env)
  .map(([name, value]) => `Environment=${quote(`${name}=${value}`)}`)
  .join('\n')}
EnvironmentFile=-${secretsPath().replaceAll('%', '%%')}
Restart=on-failure
RestartSec=5
# SIGTERM goes to the agent alone, which stops its commands and saves their work.
KillMode=mixed
TimeoutStopSec=60
# A gate that runs out of memory fails; the agent goes on.
OOMPolicy=continue

[Install]
WantedBy=default.target
`,

  read(text) {
    const pairs = [...text.matchAll(/^Environment=(.*)$/gm)].flatMap(([, line]) => wordsOf(line));
    return {
      argv: wordsOf(/^ExecStart=(.*)$/m.exec(text)?.[1]).map((word) => word.replaceAll('$$', '$')),
      env: Object.fromEntries(
        pairs.map((pair) => [pair.slice(0, pair.indexOf('=')), pair.slice(pair.indexOf('=') + 1)]),
      ),
    };
  },

  start: (name) =>
    [['daemon-reload'], ['enable', `${name}.service`], ['restart', `${name}.service`]].map((args) => [
      'systemctl',
      '--user',
      ...args,
    ]),
  stop: (name) => [['systemctl', '--user', 'disable', '--now', `${name}.service`]],
  advice: 'To keep it running while you are logged out, turn on lingering: loginctl enable-linger',
};
