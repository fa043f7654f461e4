import { App } from 'aws-cdk-lib';
import { messageOf } from '../../shared/cluster/errors.ts';
import { addReadyStack } from './ready-stack.ts';

try {
  const app = new App({ autoSynth: false });
  addReadyStack(app);
  app.synth();
} catch (error) {
  console.error(`error: ${messageOf(error)}`);
  process.exitCode = 1;
}
