import type { Install } from '../ecosystem.ts';

export const install: Install = {
  manifests: /(^|\/)go\.(mod|work)$/,
  lockfiles: /(^|\/)go\.(work\.)?sum$/,
  unreachable: /dial tcp/i,
};
