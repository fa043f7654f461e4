import { EMULATED_REGION, LOOPBACK } from '../../../infra/local/emulators.ts';
import { start } from '../command.ts';
import { eventually } from '../eventually.ts';
import { tool } from '../tools.ts';

export const clientOptions = (endpoint: string) => ({
  endpoint,
  region: EMULATED_REGION,
  credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
});

export async function startMoto(account: string) {
  const { child, output } = start(tool('moto_server'), ['-H', LOOPBACK, '-p', '0'], {
    env: { MOTO_ACCOUNT_ID: account },
  });
  const url = await eventually(() => /Running on (http:[/\d.:]+)/.exec(output.stderr)[1]);
  return { url, stop: () => child.kill() };
}
