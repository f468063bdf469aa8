import { join } from 'node:path';
import { inConfig, inData, inHome, userFolder } from '../../sandbox/user-folders.ts';
import { harmlessLines, harmlessToml, settingsFilesAt } from '../../sandbox/user-settings.ts';
import { isWithin } from '../../system/files.ts';
import type { ToolEnvironment } from '../ecosystem.ts';

const uvPythons = (): string => process.env.UV_PYTHON_INSTALL_DIR ?? inData('uv/python');

export const environment: ToolEnvironment = {
  harmless: /^(PIP_CERT|PYENV_\w+)$/,
  registries:
    /^(pip_\w+|poetry_(http_basic|repositories|certificates|requests)_\w+|uv_(\w*index\w*|find_links|no_index|native_tls|http_\w+|python\w*))$/i,

  variables: ({ writable, isOnline }) => ({
    // Bytecode written beside a package would count as an edit to the install.
    PYTHONDONTWRITEBYTECODE: '1',
    PIP_CACHE_DIR: join(writable, 'pip'),
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    UV_CACHE_DIR: join(writable, 'uv'),
    UV_PYTHON_INSTALL_DIR: uvPythons(),
    POETRY_CACHE_DIR: join(writable, 'poetry'),
    POETRY_VIRTUALENVS_IN_PROJECT: 'true',
    POETRY_NO_INTERACTION: '1',
    // No keyring can be reached from the sandbox.
    POETRY_KEYRING_ENABLED: 'false',
    UV_LINK_MODE: 'copy',
    ...(isOnline ? { UV_COMPILE_BYTECODE: '1' } : { UV_NO_SYNC: '1' }),
  }),

  toolFolders: () => [userFolder('PYENV_ROOT', '.pyenv'), uvPythons(), inData('uv/tools'), inHome('.python-version')],

  isProjectBin: (folder) => !!process.env.VIRTUAL_ENV && isWithin(folder, process.env.VIRTUAL_ENV),

  settingsFiles: () => [
    ...settingsFilesAt(harmlessLines, inHome('.pip/pip.conf'), inConfig('pip/pip.conf'), process.env.PIP_CONFIG_FILE),
    ...settingsFilesAt(harmlessToml, inConfig('uv/uv.toml'), inConfig('pypoetry/config.toml')),
    ...settingsFilesAt(undefined, inConfig('pypoetry/auth.toml')),
  ],
};
