import type { Home } from '../store/home.ts';
import { readText } from '../system/files.ts';
import { launchd } from './launchd.ts';
import { type Service, serviceName } from './service.ts';
import { systemd } from './systemd.ts';

export const manager = process.platform === 'darwin' ? launchd : systemd;

export function installedService(home: Home): Service | undefined {
  const text = readText(manager.path(serviceName(home)));
  return text === undefined ? undefined : manager.read(text);
}
