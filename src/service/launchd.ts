import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Manager, secretsPath } from './service.ts';

const escape = (text: string): string => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const textsIn = (xml = ''): string[] =>
  [...xml.matchAll(/<(key|string)>([^<]*)</g)].map(([, , text = '']) =>
    text.replace(/&#(\d+);/g, (_, code: string) => String.fromCharCode(Number(code))),
  );
const domain = (): string => `gui/${process.getuid?.()}`;
/** launchd has no environment file of its own. */
const loadingSecrets = (): string[] => ['/bin/sh', '-c', 'set -a; [ ! -f "$0" ] || . "$0"; exec "$@"', secretsPath()];

export const launchd: Manager = {
  path: (name) => join(homedir(), 'Library', 'LaunchAgents', `${name}.plist`),

  write: (name, { argv, env }) => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>${name}</string>
  <key>ProgramArguments</key>
  <array>
${[...loadingSecrets(), ...argv].map((word) => `    <string>${escape(word)}</string>`).join('\n')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
${Object.entries(env)
  .map(([key, value]) => `    <key>${key}</key><string>${escape(value)}</string>`)
  .join('\n')}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>60</integer>
</dict>
</plist>
`,

  read(text) {
    const pairs = textsIn(/EnvironmentVariables<\/key>([^]*?)<\/dict>/.exec(text)?.[1]);
    return {
      argv: textsIn(/<array>([^]*?)<\/array>/.exec(text)?.[1]).slice(loadingSecrets().length),
      env: Object.fromEntries(pairs.flatMap((key, index) => (index % 2 === 0 ? [[key, pairs[index + 1] ?? '']] : []))),
    };
  },

  start: (name) => [['launchctl', 'bootstrap', domain(), launchd.path(name)]],
  stop: (name) => [['launchctl', 'bootout', `${domain()}/${name}`]],
  advice: 'It runs while you are logged in and the Mac is awake.',
};
