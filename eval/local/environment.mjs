import fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'smol-toml';

/** An environment in which Codex has no login, and talks only to the server at `url`. */
export function localEnvironment(root, { url, model = 'local', context }) {
  const config = {
    model,
    model_provider: 'local',
    model_providers: { local: { name: 'local', base_url: url, wire_api: 'responses' } },
    model_context_window: context,
    model_instructions_file: fileURLToPath(new URL('instructions.md', import.meta.url)),
    include_permissions_instructions: false,
    include_environment_context: false,
    tool_output_token_limit: Math.round(context / 16),
    agents: { enabled: false },
    skills: { include_instructions: false },
    features: { goals: false, view_image: false, sleep_tool: false, plugins: false, remote_plugin: false, apps: false },
    web_search: 'disabled',
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    feedback: { enabled: false },
    otel: { exporter: 'none', metrics_exporter: 'none' },
  };
  const [HOME, CODEX_HOME] = [join(root, 'user'), join(root, 'codex')];
  for (const folder of [HOME, CODEX_HOME]) fs.mkdirSync(folder);
  fs.writeFileSync(join(CODEX_HOME, 'config.toml'), stringify(config));
  fs.writeFileSync(join(HOME, '.gitconfig'), '[user]\nname = Eval\nemail = eval@example.com\n');
  return {
    PATH: process.env.PATH,
    LANG: 'C.UTF-8',
    HOME,
    CODEX_HOME,
    // Keeps systemd-inhibit from the machine's own bus.
    DBUS_SYSTEM_BUS_ADDRESS: `unix:path=${join(root, 'no-bus')}`,
  };
}
