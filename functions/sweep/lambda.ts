import { lambdaRuntime } from '../lambda/runtime.ts';
import type { Handler } from '../runtime.ts';
import { sweepHandler } from './handler.ts';

export const handler: Handler<unknown> = sweepHandler(lambdaRuntime());
