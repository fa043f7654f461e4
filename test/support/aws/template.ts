import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { addReadyStack } from '../../../infra/aws/ready-stack.ts';
import { EMULATED_REGION } from '../../../infra/local/emulators.ts';

export const ACCOUNT = '000000000000';
export const arnOf = (service: string, resource: string) =>
  `arn:aws:${service}:${EMULATED_REGION}:${ACCOUNT}:${resource}`;

const PSEUDO = { 'AWS::Partition': 'aws', 'AWS::Region': EMULATED_REGION, 'AWS::AccountId': ACCOUNT };

/** What Ref and GetAtt Arn give once deployed. Each resource is named after its logical id. */
function identityOf(id: string, { Type, Properties }) {
  const queue = Properties?.FifoQueue ? `${id}.fifo` : id;
  const known = {
    'AWS::SQS::Queue': { ref: `http://127.0.0.1/${ACCOUNT}/${queue}`, arn: arnOf('sqs', queue) },
    'AWS::DynamoDB::Table': { ref: id, arn: arnOf('dynamodb', `table/${id}`) },
    'AWS::Events::EventBus': { ref: id, arn: arnOf('events', `event-bus/${id}`) },
  };
  return known[Type] ?? { ref: id, arn: id };
}

/** The template's resources of one type, each as its properties with `id`, `ref` and `arn`, and no intrinsic left. */
export function resourcesIn({ Resources }) {
  const identity = (id: string) => identityOf(id, Resources[id]);
  const resolve = (value) => {
    if (Array.isArray(value)) return value.map(resolve);
    if (value === null || typeof value !== 'object') return value;
    if (value.Ref) return PSEUDO[value.Ref] ?? identity(value.Ref).ref;
    if (value['Fn::GetAtt']) return identity(value['Fn::GetAtt'][0]).arn;
    if (value['Fn::Join']) return resolve(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, resolve(inner)]));
  };
  return (type: string) =>
    Object.keys(Resources)
      .filter((id) => Resources[id].Type === `AWS::${type}`)
      .map((id) => ({ id, ...identity(id), ...resolve(Resources[id].Properties) }));
}

export type Resources = ReturnType<typeof resourcesIn>;

/** `WindlassImagePushFunction1A2B3C4D` gives `ImagePush`. */
export const shortNameOf = (logicalId: string) => /^Windlass(\w+?)(Function|Role)/.exec(logicalId)[1];

/** Synthesises the repository's app as `cdk synth -c ...` does. */
export function synthesise(context: Record<string, string>) {
  const app = new App({ context });
  const { stackName } = addReadyStack(app);
  const assembly = app.synth();
  const { template, templateFullPath } = assembly.getStackByName(stackName);
  const assets = JSON.parse(readFileSync(join(assembly.directory, `${stackName}.assets.json`), 'utf8'));
  return {
    stackName,
    template,
    templateFile: templateFullPath,
    all: resourcesIn(template),
    /** The folder that would be zipped and uploaded as the function's code. */
    codeOf: ({ Code }) => join(assembly.directory, assets.files[Code.S3Key.replace('.zip', '')].source.path),
  };
}
