import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { lambdaRuntime } from '../lambda/runtime.ts';
import type { Handler } from '../runtime.ts';
import { wakeHandler } from './handler.ts';

export const handler: Handler<SQSEvent, SQSBatchResponse> = wakeHandler(lambdaRuntime());
