/*
 * Why an operation went wrong. A result alone seldom tells: it matters who gave it, how far the
 * caller had come, and what the target had been through. Where the trace fits two causes, both
 * are named.
 */
#pragma once

#include "analysis/findings/rule.h"

#define CAUSES_MAX 32

/* Each adds the cause and its remedy, and returns a number below CAUSES_MAX for that cause. */
unsigned explain_failure(const struct operation *operation, struct finding *finding);
unsigned explain_unfinished(const struct operation *operation, struct finding *finding);

/* Each returns the number of the operation's cause, and words nothing. */
unsigned failure_cause(const struct operation *operation);
unsigned unfinished_cause(const struct operation *operation);

/* Each returns one word for the cause with that number, or NULL past the last cause. */
const char *failure_cause_name(unsigned number);
const char *unfinished_cause_name(unsigned number);

/* Names the process that was locked or checkpointed when the operation began. There must be one. */
void say_suspended_peer(const struct operation *operation, struct finding *finding);

/* Whether the target refused the operation because an earlier restore ran out of GPU memory. */
bool refused_after_oom(const struct operation *operation);

/* Causes and remedies for custom storage. The first is false, and adds nothing, if none fits. */
bool explain_custom_storage_failure(const struct operation *operation, struct finding *finding);
unsigned explain_custom_storage_unfinished(const struct operation *operation,
                                           struct finding *finding);
