import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import type { SecretLintRuleContext, SecretLintSourceCode } from '@secretlint/types';
import { isPlaceholder, type KnownSecret, passwordIn } from '../../sandbox/known-secrets.ts';

/** Only the scanners. The preset's one filter is what obeys `secretlint-disable` comments. */
const SCANNERS = rules.filter(({ meta }) => meta.type === 'scanner');
/** Common keys that the preset has no rule for. */
const OTHER_KEYS = {
  'Stripe live key': /\b[sr]k_live_[A-Za-z\d]{24,200}/g,
  'Google API key': /\bAIza[\w-]{35}(?![\w-])/g,
};
/** The address of a server on this machine, in a container network, or under a name that is kept for examples. */
const LOCAL_ADDRESS = /@([\w-]+|127\.0\.0\.1|([\w.-]+\.)?(example(\.\w+)?|test|invalid|localhost))(?![\w.-])/;

/**
 * Runs secretlint's recommended rules on a text. It calls them itself because the profiler in `@secretlint/core` keeps
 * a record of every call for as long as the process lives.
 */
export async function matchRules(path: string, content: string): Promise<KnownSecret[]> {
  const found: KnownSecret[] = [];
  const context: SecretLintRuleContext = {
    sharedOptions: {},
    ignore: () => {},
    createTranslator: (messages) => (id, data) => ({
      messageId: String(id),
      // Without its data a message cannot hold the secret. It reads "found <kind>: ".
      message: /^found ([^:(]+)/.exec(messages[id]?.en({}) ?? '')?.[1] ?? 'credential',
      data,
    }),
    report: ({ message: { messageId, message, data } }) => {
      // The matched text is in the data, under a name in capitals. Some rules report a range that does not cover it.
      const value = Object.entries(data as Record<string, string>).find(([name]) => /^[A-Z_]+$/.test(name))?.[1];
      if (value && messageId !== 'AWSAccountID') found.push({ kind: message, value });
    },
  };
  // With no extension given, no rule opens the file on disk.
  const source = { content, filePath: path, ext: '' } as SecretLintSourceCode;
  for (const rule of SCANNERS) await rule.create(context, { enableIDScanRule: true }).file?.(source);
  for (const [kind, pattern] of Object.entries(OTHER_KEYS)) {
    for (const [value] of content.matchAll(pattern)) found.push({ kind, value });
  }
  return found.flatMap(({ kind, value }) => {
    if (!/:\/\/[^/]*@/.test(value)) return kind === 'private key' || !isPlaceholder(value) ? { kind, value } : [];
    const password = passwordIn(value);
    return password && !LOCAL_ADDRESS.test(value) ? { kind, value: password } : [];
  });
}
