import type { Ecosystem } from '../ecosystem.ts';

/** Each of these tools would otherwise download the version that a project asks for. */
export const NO_DOWNLOADS = {
  GOTOOLCHAIN: 'local',
  RUSTUP_AUTO_INSTALL: '0',
  UV_PYTHON_DOWNLOADS: 'never',
  MISE_AUTO_INSTALL: 'false',
  MISE_NOT_FOUND_AUTO_INSTALL: 'false',
  MISE_NO_HOOKS: '1',
};

/** What version managers need, whichever ecosystem they serve. */
export const versionManagers: Omit<Ecosystem, 'name' | 'detection'> = {
  // A shim obeys these files, which can name any program. So setup only ever sees the user's own.
  install: { installerConfig: /(^|\/)(\.tool-versions|\.python-version|\.?mise(\.\w+)?\.toml|\.?mise\/config\.toml)$/ },
  environment: { variables: () => NO_DOWNLOADS },
};
