/** The variables that tell one installation from another in the same account. The construct sets them. */
export const INSTALLATION_ENVIRONMENT = {
  /** Powertools reads it: the `service` of every log line, and the one dimension of every metric. */
  name: 'POWERTOOLS_SERVICE_NAME',
  /** Goes into each notice's `resources`, which is what the construct's rules match on. */
  arn: 'WINDLASS_INSTALLATION_ARN',
} as const;
