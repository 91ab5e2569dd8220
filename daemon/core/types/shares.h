/* Shares of the budget that hosts need to know as well as the planner. */
#ifndef STREAMD_CORE_SHARES_H
#define STREAMD_CORE_SHARES_H

/* What always-resident assets can hold. */
#define RULES_SHARE 0.85

#endif
