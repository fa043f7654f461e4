import { type App, CfnOutput, Stack } from 'aws-cdk-lib';
import { propsFrom, readContext, stackNameOf } from './context.ts';
import { Windlass } from './windlass.ts';

/** The stack that `cdk deploy` makes in this repository, from the app's context. */
export function addReadyStack(app: App): Stack {
  const context = readContext(app.node.getAllContext());
  const stack = new Stack(app, stackNameOf(context), { description: 'Windlass, a rollout controller for Kubernetes' });
  const { manifestsCommand, dashboard } = new Windlass(stack, 'Windlass', propsFrom(stack, context));
  new CfnOutput(stack, 'ApplyManifests', {
    description: "Run this next, as the cluster's admin",
    value: `npx ${manifestsCommand} | kubectl apply -f -`,
  });
  new CfnOutput(stack, 'CheckCluster', {
    description: 'Then check the cluster with this',
    value: `npx ${manifestsCommand.replace('manifests', 'doctor')}`,
  });
  new CfnOutput(stack, 'DashboardName', { description: 'The CloudWatch dashboard', value: dashboard.dashboardName });
  return stack;
}
