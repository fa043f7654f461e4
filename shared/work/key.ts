import * as z from 'zod';
import { digestOf } from '../cluster/canonical-json.ts';
import { isPathSegment } from '../cluster/resources.ts';

const segment = z.string().max(253).refine(isPathSegment);

export const keySchema = z.object({ controller: segment, namespace: segment, name: segment });

/** What a pass is about. */
export type Key = z.infer<typeof keySchema>;

export const keyText = ({ controller, namespace, name }: Key): string => `${controller}/${namespace}/${name}`;

export function keyFromText(text: string): Key | undefined {
  const [controller, namespace, name] = text.split('/');
  return keySchema.safeParse({ controller, namespace, name }).data;
}

/** SQS takes 128 printable characters, and a Kubernetes name alone can be longer. */
export function groupIdOf(key: Key): string {
  const text = keyText(key);
  return /^[!-~]{1,128}$/.test(text) ? text : digestOf(text);
}
