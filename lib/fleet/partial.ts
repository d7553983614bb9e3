/**
 * The key in the app's context by which `runway` asks for a few workloads only, as a list of their names. The guards
 * refuse to plan such a stack as it is: against the whole state, it would destroy every other workload.
 */
export const ONLY_WORKLOADS = 'runway:only';
